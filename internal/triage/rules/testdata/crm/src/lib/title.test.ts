import { expect, test } from 'vitest';
import { title } from './title';

test('title', () => expect(title('Ada')).toBe('Contact Ada'));
