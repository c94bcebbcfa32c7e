// QuickJS has no locale data. Collation is native; numbers and dates are formatted by the browser.
import { callNow } from './bridge.js';

let defaults = {};

export function setLocale(locale, timeZone) {
  defaults = { locale: locale ?? 'en-US', timeZone: timeZone ?? undefined };
}

function format(style, value, locales, options) {
  const settings = style === 'number' ? { ...options } : { timeZone: defaults.timeZone, ...options };
  return callNow({ op: 'format', args: [style, String(Number(value)), locales ?? defaults.locale, settings] });
}

function compare(a, b, locales, { numeric = false, sensitivity = 'variant' } = {}) {
  const locale = [locales].flat()[0] ?? defaults.locale;
  return native.compare(String(a).toWellFormed(), String(b).toWellFormed(), String(locale), Boolean(numeric), sensitivity);
}

function define(prototype, name, value) {
  Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
}

define(String.prototype, 'localeCompare', function (other, locales, options) { return compare(this, other, locales, options); });
for (const [{ prototype }, name, style] of [
  [Number, 'toLocaleString', 'number'],
  [BigInt, 'toLocaleString', 'number'],
  [Date, 'toLocaleString', 'moment'],
  [Date, 'toLocaleDateString', 'date'],
  [Date, 'toLocaleTimeString', 'time'],
]) {
  define(prototype, name, function (locales, options) { return format(style, this, locales, options); });
}

globalThis.Intl = {
  Collator: function (locales, options) { return { compare: (a, b) => compare(a, b, locales, options) }; },
  NumberFormat: function (locales, options) { return { format: value => format('number', value, locales, options) }; },
  DateTimeFormat: function (locales, options) { return { format: (value = Date.now()) => format('any', value, locales, options) }; },
};
