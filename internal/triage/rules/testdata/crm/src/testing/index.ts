export * from '@playwright/test';
export { ContactsPage } from './contacts.js';
export * from './ids';
