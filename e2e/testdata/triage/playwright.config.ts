import { defineConfig } from '@playwright/test';

const baseURL = `http://127.0.0.1:${process.env.SHOP_PORT}`;

export default defineConfig({
  testDir: './tests',
  timeout: 120_000,
  workers: 1,
  reporter: [['json', { outputFile: 'report.json' }]],
  use: {
    baseURL,
    trace: { mode: 'retain-on-failure', screenshots: false },
    launchOptions: {
      executablePath: '/usr/bin/chromium',
      args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    },
  },
  webServer: { command: 'node server.mjs', url: baseURL },
});
