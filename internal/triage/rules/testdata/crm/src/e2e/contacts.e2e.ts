import { test, expect, ContactsPage } from '@testing/index';
import { title } from '../lib/title';

test('creates a contact', async ({ page, browser }) => {
  const other = await browser.newPage();
  const contacts = new ContactsPage(page);
  await contacts.create('Ada');
  await contacts.verify();
  await expect(page).toHaveTitle(title('Ada'));
  await expect(other.getByTestId('latest')).toHaveText('Ada');
});
