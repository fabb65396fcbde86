const fs = require('fs');
const { test, expect } = require('@playwright/test');
const { BankPage } = require('../support/bank-page');
const S = require('../support/selectors');
const account = require('../data/account.json');
const { money } = require('../src/money');

const SLOW = 8000;
const FEE = '$0.50';
let bank;

test.beforeEach(async ({ page }) => {
  bank = new BankPage(page);
  await page.goto('/transfer');
});

test('sends money', async ({ page }) => {
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  await page.locator(account.payee).selectOption('Ada');
  await bank.send('10');
  await expect(bank.dialog).toBeVisible();
  await bank.press('Confirm');
  await expect(bank.dialog).toBeHidden();
  await expect(bank.spinner).toBeHidden({ timeout: SLOW });
  await expect(page.getByText(S.sent)).toBeVisible();
  await expect(page.locator(S.error)).toHaveCount(0);
  await expect(page.getByTestId('fee')).toHaveText(FEE);
  await bank.expectBalance(account.balance);
  expect(errors).toEqual([]);
});

test('lists the history', async ({ page }) => {
  await page.getByRole('link', { name: 'History', exact: true }).click({ force: true });
  await page.waitForTimeout(1000);
  await expect(bank.rows).toHaveCount(3);
  await expect(bank.row('Ada').locator('.amount')).toHaveText(money(1000));
  await expect.soft(page.getByTestId('period')).toHaveText(/^January \d{4}$/);
  bank.checkOrder(await bank.rows.allTextContents());
  if (await page.getByTestId('overdraft').isVisible()) {
    await expect(page.getByTestId('interest')).toHaveText('12%');
  }
  expect(await page.textContent('#csv')).toBe(fs.readFileSync('data/statement.csv', 'utf8'));
  await expect(page).toHaveScreenshot({ mask: [page.getByTestId('clock')] });
});

for (const amount of ['0', '-1']) {
  test(`refuses ${amount}`, async ({ page }) => {
    await bank.send(amount);
    expect(page.getByRole('alert')).toHaveText('Enter an amount');
  });
}
