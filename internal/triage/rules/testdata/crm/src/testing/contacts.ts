import { expect, test, type Page } from '@playwright/test';
import { Id, texts } from './ids';

function step(method: (...args: unknown[]) => Promise<void>, context: ClassMethodDecoratorContext) {
  return function (this: unknown, ...args: unknown[]): Promise<void> {
    return test.step(String(context.name), () => method.apply(this, args));
  };
}

abstract class BasePage {
  constructor(protected readonly page: Page) {}

  async verify(): Promise<void> {
    await expect(this.page.getByTestId(Id.Toast)).toHaveText(texts.saved);
  }
}

export class ContactsPage extends BasePage {
  readonly name = this.page.getByLabel(texts.name);

  @step
  async create(name: string): Promise<void> {
    await this.name.fill(name);
    await this.page.getByTestId(Id.Save).click();
  }
}
