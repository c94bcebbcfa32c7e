// What each of expect's matchers tests.
import { Locator, perform, spell } from '../locator.js';
import { urlTest } from '../page.js';

const squeeze = text => text.replace(/\u200b/g, '').replace(/\s+/g, ' ').trim();
const isObject = value => typeof value === 'object' && value !== null;

function comparable(value) {
  if (value instanceof Set || value instanceof Map) return [...value].sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
  return [Date, RegExp, URL, Error].some(kind => value instanceof kind) ? `${value.toJSON?.() ?? value}` : value;
}

// With `isPart`, the actual value may have further fields. With `isStrict`, a field that is undefined counts.
function equals(actual, expected, { isPart, isStrict } = {}) {
  const [a, b] = [actual, expected].map(comparable);
  if (!isObject(a) || !isObject(b)) return Object.is(a, b);
  if (Array.isArray(a) !== Array.isArray(b) || (Array.isArray(a) && a.length !== b.length)) return false;
  const isOnBoth = key => !(isPart || isStrict) || (key in a && key in b);
  return Object.keys(isPart ? b : { ...a, ...b }).every(key => isOnBoth(key) && equals(a[key], b[key], { isPart, isStrict }));
}

// With .not, a wrong argument would make anything pass.
function pattern(value) {
  if (typeof value !== 'string' && !(value instanceof RegExp)) throw new TypeError(`Expected a string or a RegExp, not ${spell(value)}.`);
  return value;
}

function number(value) {
  if (typeof value !== 'number' && typeof value !== 'bigint') throw new TypeError(`Expected a number, not ${spell(value)}.`);
  return value;
}

// Each takes the actual value, and then the matcher's arguments.
export const VALUE_MATCHERS = {
  toBe: Object.is,
  toEqual: (actual, expected) => equals(actual, expected),
  toStrictEqual: (actual, expected) => equals(actual, expected, { isStrict: true }),
  toMatchObject: (actual, expected) => equals(actual, expected, { isPart: true }),
  toBeTruthy: actual => Boolean(actual),
  toBeFalsy: actual => !actual,
  toBeNull: actual => actual === null,
  toBeDefined: actual => actual !== undefined,
  toBeUndefined: actual => actual === undefined,
  toBeNaN: actual => Number.isNaN(actual),
  toBeGreaterThan: (actual, limit) => number(actual) > limit,
  toBeGreaterThanOrEqual: (actual, limit) => number(actual) >= limit,
  toBeLessThan: (actual, limit) => number(actual) < limit,
  toBeLessThanOrEqual: (actual, limit) => number(actual) <= limit,
  toBeCloseTo: (actual, expected, digits = 2) => Math.abs(number(actual) - expected) < 10 ** -digits / 2,
  toContain: (actual, part) => (typeof actual === 'string' ? actual.includes(pattern(part)) : [...actual].includes(part)),
  toContainEqual: (actual, item) => [...actual].some(each => equals(each, item)),
  toHaveLength: (actual, length) => actual.length === length,
  toMatch: (actual, part) => (part instanceof RegExp ? actual.search(part) >= 0 : actual.includes(pattern(part))),
  toHaveProperty(actual, path, ...value) {
    const found = (Array.isArray(path) ? path : path.split(/[.[\]]+/).filter(Boolean)).reduce((inner, key) => inner?.[key], actual);
    return value.length > 0 ? equals(found, value[0]) : found !== undefined;
  },
};

function fitsText(actual, expected, { ignoreCase, isPart, keepsSpace } = {}) {
  if (actual === null) return false;
  if (expected instanceof RegExp) return actual.search(ignoreCase ? new RegExp(expected, `${expected.flags.replace('i', '')}i`) : expected) >= 0;
  const [a, b] = [actual, pattern(expected)].map(text => (keepsSpace ? text : squeeze(text))).map(text => (ignoreCase ? text.toLowerCase() : text));
  return isPart ? a.includes(b) : a === b;
}

// A part of a list is some of its items, in their order.
function fitsList(actual, expected, options) {
  if (!options.isPart) return actual.length === expected.length && expected.every((each, at) => fitsText(actual[at], each, options));
  return actual.reduce((next, text) => next + (next < expected.length && fitsText(text, expected[next], options)), 0) === expected.length;
}

// Without a step, since the log has the expectation once and not each try.
const look = (what, ...args) => (locator, timeout) => {
  if (!(locator instanceof Locator)) throw new TypeError(`This matcher takes a locator, not ${spell(locator)}.`);
  return perform(locator, null, [], { do: 'read', what, args }, { timeout });
};

const ofText = (read, expected, options) => ({ read, options, test: actual => fitsText(actual, expected, options) });
const ofValue = (read, expected, options) => ofText(read, expected, { ...options, keepsSpace: true });
const ofState = (read, options, key) => ({ read, options, test: actual => actual === (options?.[key] ?? true) });

function ofContent(expected, options) {
  const [one, all] = options.useInnerText ? [look('innerText'), look('allInnerTexts')] : [look('property', 'text'), look('allTexts')];
  return Array.isArray(expected) ? { read: all, options, test: actual => fitsList(actual, expected, options) } : ofText(one, expected, options);
}

// Each takes the matcher's arguments. It gives how to read and test, or the states to wait for if it holds and if not.
export const PAGE_MATCHERS = {
  toBeVisible: options => ({ options, states: options?.visible === false ? ['hidden', 'visible'] : ['visible', 'hidden'] }),
  toBeHidden: options => ({ options, states: ['hidden', 'visible'] }),
  toBeAttached: options => ({ options, states: options?.attached === false ? ['detached', 'attached'] : ['attached', 'detached'] }),
  toBeChecked: options => (options?.indeterminate ? ofState(look('property', 'isIndeterminate'), options) : ofState(look('isChecked'), options, 'checked')),
  toBeEnabled: options => ofState(look('isEnabled'), options, 'enabled'),
  toBeDisabled: options => ofState(look('isDisabled'), options),
  toBeEditable: options => ofState(look('isEditable'), options, 'editable'),
  toBeEmpty: options => ofState(look('property', 'isEmpty'), options),
  toBeFocused: options => ofState(look('property', 'isFocused'), options),
  toBeInViewport: options => ({ read: look('property', 'shareInView'), options, test: share => share > 0 && share >= (options?.ratio ?? 0) - 1e-9 }),
  toHaveText: (expected, options) => ofContent(expected, { ...options }),
  toContainText: (expected, options) => ofContent(expected, { ...options, isPart: true }),
  toHaveValue: (expected, options) => ofValue(look('inputValue'), expected, options),
  toHaveValues: (expected, options) => ({ read: look('property', 'values'), options, test: actual => fitsList(actual, expected, { keepsSpace: true }) }),
  toHaveCount: (count, options) => ({ read: look('count'), options, test: actual => actual === number(count) }),
  toHaveId: (expected, options) => ofValue(look('getAttribute', 'id'), expected, options),
  toHaveClass: (expected, options) => ofText(look('property', 'classes'), expected, options),
  toHaveCSS: (name, expected, options) => ofValue(look('property', 'style', name), expected, options),
  toHaveTitle: (expected, options) => ofText(page => page.title(), expected, options),

  toContainClass: (names, options) => ({
    read: look('getAttribute', 'class'),
    options,
    test: actual => squeeze(names).split(' ').every(name => squeeze(actual ?? '').split(' ').includes(name)),
  }),

  toHaveAttribute(name, expected, options) {
    if (typeof expected === 'string' || expected instanceof RegExp) return ofValue(look('getAttribute', name), expected, options);
    return { read: look('getAttribute', name), options: expected, test: actual => actual !== null };
  },

  toHaveURL: (expected, options) => ({
    read: page => page.url(),
    options,
    test: url => (typeof expected === 'function' ? urlTest(expected)(url) : fitsText(url, typeof expected === 'string' ? new URL(expected, url).href : expected, options)),
  }),
};
