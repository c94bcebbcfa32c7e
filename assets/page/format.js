// Formats a number or a date for the sandbox, which has no locale data. It runs in a blank page of errand's own.
globalThis.format = (style, value, locales, options) => {
  const date = new Date(Number(value));
  if (style === 'number') return Number(value).toLocaleString(locales, options);
  if (style === 'date') return date.toLocaleDateString(locales, options);
  if (style === 'time') return date.toLocaleTimeString(locales, options);
  return style === 'moment' ? date.toLocaleString(locales, options) : new Intl.DateTimeFormat(locales, options).format(date);
};
