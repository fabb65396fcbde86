import { test, expect } from '@playwright/test';
import { addMug, password } from './shop';

test.describe('cart', () => {
  test('adds a mug (1 x $12.50)', { tag: '@smoke' }, async ({ page }) => {
    await addMug(page);
    await expect(page.getByTestId('count')).toHaveText('1');
  });
});

test('lists orders', async ({ request }) => {
  await expect(await request.get('/api/orders', { headers: { 'x-shop': password } })).toBeOK();
});

test('is up', async ({ request }) => {
  await expect(await request.get('/')).toBeOK();
});
