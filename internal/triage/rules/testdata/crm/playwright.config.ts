import { defineConfig } from '@playwright/test';

export default defineConfig({ testDir: './src', testMatch: '**/*.e2e.ts' });
