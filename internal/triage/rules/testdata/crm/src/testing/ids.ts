export enum Id {
  Save = 'save-contact',
  Toast = 'toast',
}

export const texts = { saved: 'Contact saved', name: 'Full name' } as const;
