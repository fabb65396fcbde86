const { expect } = require('@playwright/test');
const S = require('./selectors');

class BankPage {
  balanceSelector = '[data-testid="balance"]';
  currency = 'USD';

  constructor(page) {
    this.page = page;
    this.spinner = page.getByTestId('spinner');
    this.dialog = page.getByTestId('confirm-dialog');
  }

  get rows() {
    return this.page.locator('table.history tr.entry');
  }

  row(payee) {
    return this.rows.filter({ hasText: payee });
  }

  async press(label) {
    await this.page.getByRole('button', { name: label }).click();
  }

  async send(amount) {
    await this.page.fill(S.amount, amount);
    await this.page.click(S.send);
  }

  async expectBalance(text) {
    await expect(this.page.locator(this.balanceSelector)).toHaveText(text);
    await expect(this.page.getByTestId('currency')).toHaveText(this.currency);
  }

  checkOrder(list) {
    expect(list).toEqual([...list].sort());
  }
}

module.exports = { BankPage };
