export const title = (name: string): string => 'Contact ' + name;
