// Locators: descriptions of elements, which the page resolves afresh at every use.
import { Failure, call, currentLine } from './bridge.js';

// What scripts must not see or change, by the object that it belongs to.
export const inner = new WeakMap();

export class SecretHandle {
  constructor(secret, totp) { inner.set(this, { secret: String(secret), totp }); }
  toString() { throw new TypeError('A secret can only be given to fill, type or pressSequentially, as it is.'); }
  toJSON() { return this.toString(); }
}

export function spell(value) {
  if (typeof value === 'string') return `'${value.replaceAll('\\', '\\\\').replaceAll("'", "\\'").replaceAll('\n', '\\n')}'`;
  if (value instanceof SecretHandle) return `secret('${inner.get(value).secret}')`;
  if (Array.isArray(value)) return `[${value.map(spell).join(', ')}]`;
  if (typeof value !== 'object' || value === null || value instanceof RegExp || value instanceof Locator) return String(value);
  return `{ ${Object.entries(value).map(([key, part]) => `${key}: ${spell(part)}`).join(', ')} }`;
}

export function spellCall(name, [first, second]) {
  return `${name}(${first === undefined ? '' : spell(first)}${second === undefined ? '' : `, ${spell(second)}`})`;
}

export function text(value, what) {
  if (typeof value !== 'string') throw new TypeError(`${what} must be a string, not ${value === null ? 'null' : typeof value}.`);
  return value;
}

const typed = value => (value instanceof SecretHandle ? inner.get(value) : text(value, 'The text to type'));

function matcher(value, exact) {
  if (value instanceof RegExp) return { source: value.source, flags: value.flags.replace(/[gy]/g, '') };
  return { text: text(value, 'The text to match'), exact: Boolean(exact) };
}

// A place is {tab, frames, steps, spelled, links}: the frames to enter, then the steps to take in the last.
// Its links are the calls that made those steps, each with the number of steps so far; mending goes by them.
function extend(from, steps, name, values) {
  const place = inner.get(from);
  const [code, all] = [spellCall(name, values), place.steps.concat(steps)];
  const spelled = `${place.spelled && `${place.spelled}.`}${code}`;
  return { tab: place.tab, frames: place.frames, steps: all, spelled, links: [...place.links, [code, all.length]] };
}

function stepsOf(locator, host) {
  if (!(locator instanceof Locator)) throw new TypeError('Expected a locator.');
  const { frames, steps, tab } = inner.get(locator);
  const sameFrame = frames.length === 0 || JSON.stringify(frames) === JSON.stringify(inner.get(host).frames);
  if (tab !== inner.get(host).tab || !sameFrame) throw new Error('Locators that are combined must be in the same frame.');
  return steps;
}

function filters(host, { hasText, hasNotText, has, hasNot, visible } = {}) {
  return [
    hasText !== undefined && { hasText: matcher(hasText) },
    hasNotText !== undefined && { hasText: matcher(hasNotText), not: true },
    has && { has: stepsOf(has, host) },
    hasNot && { has: stepsOf(hasNot, host), not: true },
    visible !== undefined && { visible },
  ].filter(Boolean);
}

function byAttribute(scope, attribute, name, value, options) {
  return new Locator(extend(scope, [{ attribute, value: matcher(value, options?.exact) }], name, [value, options]));
}

export class Scope {
  constructor(place) { inner.set(this, place); }

  locator(selector, options) {
    const steps = selector instanceof Locator ? stepsOf(selector, this) : [{ selector: text(selector, 'A selector') }];
    return new Locator(extend(this, options ? steps.concat(filters(this, options)) : steps, 'locator', [selector, options]));
  }

  getByRole(role, options) {
    const [name, description] = [options?.name, options?.description].map(wanted => (wanted === undefined ? undefined : matcher(wanted, options.exact)));
    return new Locator(extend(this, [{ role: text(role, 'A role'), options: { ...options, name, description } }], 'getByRole', [role, options]));
  }

  getByText(value, options) { return new Locator(extend(this, [{ text: matcher(value, options?.exact) }], 'getByText', [value, options])); }
  getByLabel(value, options) { return new Locator(extend(this, [{ label: matcher(value, options?.exact) }], 'getByLabel', [value, options])); }
  getByPlaceholder(value, options) { return byAttribute(this, 'placeholder', 'getByPlaceholder', value, options); }
  getByAltText(value, options) { return byAttribute(this, 'alt', 'getByAltText', value, options); }
  getByTitle(value, options) { return byAttribute(this, 'title', 'getByTitle', value, options); }
  getByTestId(id) { return new Locator(extend(this, [{ attribute: 'data-testid', value: matcher(id, true) }], 'getByTestId', [id])); }
  frameLocator(selector) { return new FrameLocator(extend(this, [{ selector: text(selector, 'A selector') }], 'frameLocator', [selector])); }
}

class FrameLocator extends Scope {
  #owner;

  constructor(owner) {
    super({ ...owner, frames: [...owner.frames, owner.steps], steps: [], links: [] });
    this.#owner = new Scope(owner);
  }

  first() { return new FrameLocator(extend(this.#owner, [{ nth: 0 }], 'first', [])); }
  last() { return new FrameLocator(extend(this.#owner, [{ nth: -1 }], 'last', [])); }
  nth(index) { return new FrameLocator(extend(this.#owner, [{ nth: index }], 'nth', [index])); }
}

function targetOf(locator) {
  const { frames, steps, links, lenient } = inner.get(locator);
  return { frames, steps, links, strict: !lenient };
}

// Hands back to the script now and then while it waits, so that its locator handlers get their turn.
async function withHandlers(tab, request, step, line) {
  const deadline = request.timeout ? Date.now() + request.timeout : Infinity;
  for (let first = true; ; first = false) {
    await tab.runHandlers();
    const left = Math.max(1, deadline - Date.now());
    const last = left <= 200;
    try {
      return await call({ ...request, timeout: deadline === Infinity ? 0 : left, patience: last ? null : 200 }, first || last ? step : null, line);
    } catch (error) {
      if (!(error instanceof Failure && error.fault.wait === 'yielded')) throw error;
    }
  }
}

export function perform(locator, name, shown, operation, options) {
  const { tab, spelled } = inner.get(locator);
  const timeout = tab.timeout(options);
  const request = { op: 'element', tab: tab.id, target: targetOf(locator), timeout, operation };
  const step = name && `${spelled}.${spellCall(name, shown)}`;
  const waits = operation.do !== 'read' || operation.what === 'waitFor';
  return waits && tab.hasHandlers() ? withHandlers(tab, request, step, currentLine()) : call(request, step);
}

const read = (locator, what, args, options) => perform(locator, what, args, { do: 'read', what, args }, options);

export const delayOf = options => Math.max(0, Math.round(options?.delay) || 0);

export function pointerOptions({ button, clickCount, modifiers, position, force, trial, delay, noWaitAfter } = {}) {
  return { button, clickCount, modifiers, position, force, trial, delay: delayOf({ delay }), noWaitAfter };
}

export function pictureOptions({ path, overwrite = false, type } = {}) {
  return { file: path ? { path, overwrite } : null, jpeg: type === 'jpeg' || /\.jpe?g$/i.test(path) };
}

// Node's Buffer, as far as scripts use that of a picture.
export function bytesOf(base64) {
  const toString = encoding => (encoding === 'base64' ? base64 : Uint8Array.prototype.toString.call(bytes));
  const bytes = Object.defineProperty(Uint8Array.fromBase64(base64), 'toString', { value: toString });
  return bytes;
}

const act = (locator, name, shown, operation, options) => perform(locator, name, shown, operation, options).then(() => {});

export class Locator extends Scope {
  toString() { return inner.get(this).spelled; }
  page() { return inner.get(this).tab.page; }
  filter(options) { return new Locator(extend(this, filters(this, options), 'filter', [options])); }
  or(other) { return new Locator(extend(this, [{ or: stepsOf(other, this) }], 'or', [other])); }
  and(other) { return new Locator(extend(this, [{ and: stepsOf(other, this) }], 'and', [other])); }
  first() { return new Locator(extend(this, [{ nth: 0 }], 'first', [])); }
  last() { return new Locator(extend(this, [{ nth: -1 }], 'last', [])); }
  nth(index) { return new Locator(extend(this, [{ nth: Number(index) }], 'nth', [index])); }
  contentFrame() { return new FrameLocator(extend(this, [], 'contentFrame', [])); }
  async all() { return Array.from({ length: await this.count() }, (_, index) => this.nth(index)); }

  async waitFor(options) {
    const state = options?.state ?? 'visible';
    if (!['visible', 'hidden', 'attached', 'detached'].includes(state)) throw new TypeError(`There is no state ${spell(state)}.`);
    await read(this, 'waitFor', [state], options);
  }

  async price(options) { return JSON.parse(native.parsePrice(await read(this, 'price', [], options))); }
  async extract(fields) {
    const selectors = Object.values({ ...fields }).map(field => String(field).trim().replace(/@[\w:-]+$/, ''));
    const parts = selectors.filter(Boolean).map(selector => targetOf(this.nth(0).locator(selector)));
    return perform(this, 'extract', [{ ...fields }], { do: 'read', what: 'extract', args: [{ ...fields }], parts });
  }
  async getAttribute(name, options) { return read(this, 'getAttribute', [text(name, 'An attribute')], options); }
  async click(options) { return act(this, 'click', [], { do: 'click', options: pointerOptions(options) }, options); }
  async dblclick(options) { return act(this, 'dblclick', [], { do: 'click', options: pointerOptions({ ...options, clickCount: 2 }) }, options); }
  async hover(options) { return act(this, 'hover', [], { do: 'hover', options: pointerOptions(options) }, options); }
  async check(options) { return act(this, 'check', [], { do: 'check', checked: true, options: pointerOptions(options) }, options); }
  async uncheck(options) { return act(this, 'uncheck', [], { do: 'check', checked: false, options: pointerOptions(options) }, options); }
  async setChecked(checked, options) { return checked ? this.check(options) : this.uncheck(options); }
  async fill(value, options) { return act(this, 'fill', [value], { do: 'fill', text: typed(value), force: Boolean(options?.force) }, options); }
  async clear(options) { return this.fill('', options); }
  async type(value, options) { return this.pressSequentially(value, options); }
  async pressSequentially(value, options) { return act(this, 'type', [value], { do: 'type', text: typed(value), delay: delayOf(options) }, options); }
  async press(key, options) { return act(this, 'press', [key], { do: 'press', key: text(key, 'A key'), delay: delayOf(options) }, options); }
  async focus(options) { await read(this, 'focus', [], options); }
  async blur(options) { await read(this, 'blur', [], options); }
  async scrollIntoViewIfNeeded(options) { await read(this, 'scrollIntoViewIfNeeded', [], options); }
  async boundingBox(options) { return perform(this, 'boundingBox', [], { do: 'boundingBox' }, options); }
  async screenshot(options) { return bytesOf(await perform(this, 'screenshot', [], { do: 'screenshot', ...pictureOptions(options) }, options)); }
  async setInputFiles(paths, options) { return act(this, 'setInputFiles', [paths], { do: 'upload', paths: [paths].flat() }, options); }

  async selectOption(values, options) {
    const wanted = [values ?? []].flat().map(value => (typeof value === 'string' ? { any: value } : { ...value }));
    return perform(this, 'selectOption', [values], { do: 'select', wanted, force: Boolean(options?.force) }, options);
  }

  async dragTo(target, options) {
    if (!(target instanceof Locator)) throw new TypeError('dragTo takes a locator.');
    const [from, to] = [options?.sourcePosition, options?.targetPosition].map(position => pointerOptions({ ...options, position }));
    return act(this, 'dragTo', [target], { do: 'drag', onto: targetOf(target), from, to }, options);
  }
}

for (const what of [
  'count', 'allTextContents', 'allInnerTexts', 'table', 'textContent', 'innerText', 'innerHTML', 'inputValue',
  'isVisible', 'isHidden', 'isChecked', 'isEnabled', 'isDisabled', 'isEditable',
]) {
  Locator.prototype[what] = function (options) { return read(this, what, [], options); };
}
