const path = require('path');
const { devices } = require('@playwright/test');

module.exports = {
  testDir: path.join(__dirname, 'e2e'),
  globalSetup: './support/global-setup.js',
  timeout: 20000,
  reporter: 'list',
  use: { baseURL: 'http://127.0.0.1:4000', trace: 'off' },
  projects: [{ name: 'chromium', use: { ...devices['Desktop Chrome'] } }],
};
