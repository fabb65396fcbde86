import { expect, type Page } from '@playwright/test';

export const password = 'plum-and-pear';

export async function addMug(page: Page): Promise<void> {
  await page.goto('/');
  const button = page.getByTestId('add-to-cart');
  // The page is whole once it has loaded, so a short wait is enough on any machine.
  await expect(button).toBeAttached({ timeout: 2000 });
  await button.click();
}
