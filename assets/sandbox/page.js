// Pages, and the dialogs, downloads and popups that come from them.
import { Failure, call, currentLine, extension, hold } from './bridge.js';
import { runCallback, sleep, timer } from './globals.js';
import { Locator, Scope, bytesOf, delayOf, inner, perform, pictureOptions, spell, spellCall, text } from './locator.js';
import { mouseOf } from './mouse.js';

const EVENTS = ['dialog', 'popup', 'download', 'response', 'console', 'pageerror'];
// The browser reports these only once a script listens.
const SUBSCRIPTIONS = { response: 'response', console: 'console', pageerror: 'console' };
const tabs = new Map();
const DEFAULT_TIMEOUT = 30_000;

// The hidden half of a page.
class Tab {
  handling = false;
  closed = false;

  constructor(id, url) {
    this.id = id;
    this.url = url;
    this.page = new Page(this);
    this.reset();
    tabs.set(id, this);
  }

  reset() {
    this.listeners = Object.fromEntries([...EVENTS, 'url'].map(event => [event, []]));
    this.handlers = [];
    this.defaultTimeout = this.navigationTimeout = undefined;
  }

  timeout(options, usual) { return Math.max(0, Math.round(options?.timeout ?? usual ?? this.defaultTimeout ?? DEFAULT_TIMEOUT) || 0); }
  hasHandlers() { return this.handlers.length > 0 && !this.handling; }

  ask(operation, step, options, usual) {
    return call({ op: 'tab', tab: this.id, timeout: this.timeout(options, usual), operation }, step);
  }

  async navigate(to, name, shown, options) {
    const operation = { do: 'navigate', to, until: options?.waitUntil ?? 'load' };
    const reply = await this.ask(operation, spellCall(name, shown), options, this.navigationTimeout);
    const readBody = isJson => {
      if (this.url.split('#')[0] !== reply.url) throw new Error("The response's body is gone. Read it before the page navigates.");
      if (isJson) return this.page.json();
      if (/html|xml/.test(reply.headers['content-type'])) throw new Error("A page's own text is read with locators, or with page.readable().");
      return this.page.locator('pre').textContent();
    };
    return reply && responseOf({ statusText: '', method: 'GET', resourceType: 'document', ...reply }, readBody);
  }

  on(event, listener) {
    if (SUBSCRIPTIONS[event]) call({ op: 'subscribe', to: SUBSCRIPTIONS[event] });
    this.listeners[event].push(listener);
  }

  off(event, listener) {
    this.listeners[event] = this.listeners[event].filter(each => each !== listener && each.original !== listener);
  }

  emit(event, value) {
    for (const listener of this.listeners[event]) runCallback(listener, value);
  }

  waitFor(event, accepts, timeout, awaited) {
    const [line, release] = [currentLine(), hold()];
    return new Promise((resolve, reject) => {
      const end = (settle, value) => {
        release();
        this.off(event, listener);
        settle(value);
      };
      const listener = async value => (await accepts(value)) && end(resolve, value);
      this.on(event, listener);
      const late = () => ({ kind: 'wait', wait: 'timed_out', message: `Timeout ${timeout}ms exceeded while waiting for ${awaited()}.` });
      if (timeout) timer(timeout).then(() => end(reject, new Failure(late(), line)));
    });
  }

  async runHandlers() {
    this.handling = true;
    try {
      for (const handler of this.handlers) {
        if (handler.times === 0 || !(await handler.locator.isVisible())) continue;
        handler.times--;
        await handler.callback(handler.locator);
        if (!handler.noWaitAfter) await handler.locator.waitFor({ state: 'hidden' });
      }
    } finally {
      this.handling = false;
    }
  }
}

function responseOf({ url, status, statusText, headers, method, resourceType }, readBody) {
  return {
    url: () => url,
    status: () => status,
    statusText: () => statusText,
    ok: () => status >= 200 && status < 300,
    headers: () => headers,
    request: () => ({ url: () => url, method: () => method, resourceType: () => resourceType }),
    text: async () => readBody(false),
    json: async () => readBody(true),
  };
}

export function urlTest(pattern, base) {
  if (typeof pattern === 'function') return url => pattern(new URL(url));
  if (pattern instanceof RegExp) return url => url.search(pattern) >= 0;
  const absolute = text(pattern, 'An address').startsWith('/') && base ? new URL(base).origin + pattern : pattern;
  const glob = !/[*{]/.test(absolute) && URL.canParse(absolute) ? new URL(absolute).href : absolute;
  const tokens = { '/**/': '/(?:.*/)?', '**': '.*', '*': '[^/]*' };
  const escape = part => part.replace(/[^\w]/g, '\\$&');
  const source = glob.replace(/\/\*\*\/|\*\*|\*|\{[^}]*\}|[^\w]/g, token =>
    tokens[token] ?? (token.length > 1 ? `(?:${token.slice(1, -1).split(',').map(escape).join('|')})` : escape(token)));
  const whole = new RegExp(`^${source}$`);
  return url => whole.test(url);
}

function known(event) {
  if (!EVENTS.includes(event)) throw new TypeError(`There is no event ${spell(event)}; there are ${EVENTS.join(', ')}.`);
  return event;
}

const tabOf = page => inner.get(page).tab;

function shorthand(page, selector, options) {
  const locator = page.locator(selector);
  inner.get(locator).lenient = !options?.strict;
  return locator;
}

export class Page extends Scope {
  constructor(tab) {
    super({ tab, frames: [], steps: [], links: [], spelled: '' });
    const keys = (name, operation, shown) => tab.ask(operation, `keyboard.${spellCall(name, [shown])}`).then(() => {});
    this.keyboard = {
      press: async (key, options) => keys('press', { do: 'press', key: text(key, 'A key'), delay: delayOf(options) }, key),
      type: async (value, options) => keys('type', { do: 'type', text: text(value, 'The text to type'), delay: delayOf(options) }, value),
      insertText: async value => keys('insertText', { do: 'insertText', text: text(value, 'The text to type') }, value),
    };
    this.mouse = mouseOf(tab);
  }

  url() { return tabOf(this).url; }
  isClosed() { return tabOf(this).closed; }
  setDefaultTimeout(ms) { tabOf(this).defaultTimeout = ms; }
  setDefaultNavigationTimeout(ms) { tabOf(this).navigationTimeout = ms; }

  async goto(url, options) {
    const [given, base] = [url instanceof URL ? url.href : text(url, 'An address'), tabOf(this).baseUrl];
    const address = base && !URL.canParse(given) ? new URL(given, base).href : given;
    return tabOf(this).navigate({ url: address }, 'goto', [address], options);
  }

  async reload(options) { return tabOf(this).navigate('reload', 'reload', [], options); }
  async goBack(options) { return tabOf(this).navigate({ history: -1 }, 'goBack', [], options); }
  async goForward(options) { return tabOf(this).navigate({ history: 1 }, 'goForward', [], options); }
  async waitForTimeout(ms) { await sleep(ms, spellCall('waitForTimeout', [ms])); }
  async close() { await tabOf(this).ask({ do: 'close' }, 'close()'); }
  async scroll(pixels) { await tabOf(this).ask({ do: 'scroll', pixels }, spellCall('scroll', [pixels])); }

  async waitForLoadState(state = 'load', options) {
    await tabOf(this).ask({ do: 'load', until: state }, spellCall('waitForLoadState', [state]), options, tabOf(this).navigationTimeout);
  }

  async waitForURL(pattern, options) {
    const [tab, matches, line] = [tabOf(this), urlTest(pattern, tabOf(this).baseUrl), currentLine()];
    const timeout = tab.timeout(options, tab.navigationTimeout);
    if (!matches(tab.url)) await tab.waitFor('url', matches, timeout, () => `the address ${spell(pattern)}; the page is at ${tab.url}`);
    const operation = { do: 'load', until: options?.waitUntil ?? 'load' };
    await call({ op: 'tab', tab: tab.id, timeout, operation }, spellCall('waitForURL', [pattern]), line);
  }

  async waitForSelector(selector, options) {
    await shorthand(this, selector, options).waitFor(options);
    return ['hidden', 'detached'].includes(options?.state) ? null : this.locator(selector).first();
  }

  async waitForResponse(wanted, options) {
    const tab = tabOf(this);
    const fits = typeof wanted === 'function' ? null : urlTest(wanted, tab.baseUrl);
    const awaited = () => `a response${fits ? ` from ${spell(wanted)}` : ''}; only granted hosts and paths are heard`;
    return tab.waitFor('response', fits ? response => fits(response.url()) : wanted, tab.timeout(options), awaited);
  }

  async pause() { await extension.pause(this); }

  async waitForEvent(event, options) {
    const accepts = typeof options === 'function' ? options : (options?.predicate ?? (() => true));
    return tabOf(this).waitFor(known(event), accepts, tabOf(this).timeout(options), () => `a ${event}`);
  }

  on(event, listener) {
    tabOf(this).on(known(event), listener);
    return this;
  }

  off(event, listener) {
    tabOf(this).off(known(event), listener);
    return this;
  }

  once(event, original) {
    const listener = value => this.off(event, listener) && original(value);
    return this.on(event, Object.assign(listener, { original }));
  }

  async addLocatorHandler(locator, callback, { times = Infinity, noWaitAfter = false } = {}) {
    if (!(locator instanceof Locator)) throw new TypeError('addLocatorHandler takes a locator.');
    tabOf(this).handlers.push({ locator, callback, times, noWaitAfter });
  }

  async removeLocatorHandler(locator) {
    tabOf(this).handlers = tabOf(this).handlers.filter(handler => String(handler.locator) !== String(locator));
  }

  async screenshot(options) {
    const operation = { do: 'screenshot', ...pictureOptions(options), fullPage: Boolean(options?.fullPage) };
    return bytesOf(await tabOf(this).ask(operation, 'screenshot()'));
  }

  async pdf({ path, overwrite = false, format = 'Letter', landscape = false, printBackground = false } = {}) {
    return bytesOf(await tabOf(this).ask({ do: 'pdf', file: path ? { path, overwrite } : null, paper: { format, landscape, printBackground } }, 'pdf()'));
  }

  async readable(options) { return options?.article ? useReader(this, 'readable', 'article', [options], {}) : tabOf(this).ask({ do: 'read', what: 'readable' }, 'readable()'); }
  async feed() { return useReader(this, 'feed', 'feed', [], {}); }
  async isUp(url, options) { return tabOf(this).ask({ do: 'isUp', url: text(url, 'An address') }, spellCall('isUp', [url]), options); }

  async dragAndDrop(source, target, options) {
    return shorthand(this, source, options).dragTo(shorthand(this, target, options), options);
  }
}

for (const what of ['title', 'structuredData', 'json', 'product']) {
  Page.prototype[what] = function () { return tabOf(this).ask({ do: 'read', what }, `${what}()`); };
}

for (const name of [
  'click', 'dblclick', 'hover', 'fill', 'type', 'press', 'focus', 'check', 'uncheck', 'setChecked', 'selectOption', 'setInputFiles',
  'textContent', 'innerText', 'innerHTML', 'getAttribute', 'inputValue', 'isChecked', 'isEnabled', 'isDisabled', 'isEditable',
  'isVisible', 'isHidden',
]) {
  Page.prototype[name] = async function (selector, ...values) { return shorthand(this, selector, values.at(-1))[name](...values); };
}

// `scope` is a page or a locator.
async function useReader(scope, name, reader, shown, { timeout, ...options } = {}) {
  const operation = { do: 'reader', reader, options };
  return scope instanceof Page ? tabOf(scope).ask(operation, spellCall(name, shown), { timeout }) : perform(scope, name, shown, operation, { timeout });
}

for (const { prototype } of [Page, Locator]) {
  for (const name of ['offer', 'items', 'newItems', 'lines', 'value']) {
    prototype[name] = function (options) { return useReader(this, name, name, options ? [options] : [], options); };
  }
  prototype.shows = async function (words, options) {
    const pattern = words instanceof RegExp ? words.source : words?.pattern ?? text(words, 'The text').trim().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\s+/g, ' ');
    return useReader(this, 'shows', 'shows', [words], { ...options, pattern });
  };
}

function dialogOf(tab, { type, message, defaultValue }) {
  const answer = async (accept, reply, step) => void (await tab.ask({ do: 'dialog', accept, text: reply }, step));
  return {
    type: () => type,
    message: () => message,
    defaultValue: () => defaultValue,
    accept: async reply => answer(true, text(reply ?? '', 'The answer'), 'dialog.accept()'),
    dismiss: () => answer(false, undefined, 'dialog.dismiss()'),
  };
}

function downloadOf({ id, name, url }) {
  const ask = (want, step) => call({ op: 'download', id, want }, `download.${step}`);
  return {
    suggestedFilename: () => name,
    url: () => url,
    path: () => ask('path', 'path()'),
    text: () => ask('text', 'text()'),
    saveAs: async (path, { overwrite = false } = {}) => ask({ copy: { path: text(path, 'A path'), overwrite } }, spellCall('saveAs', [path])),
  };
}

export const openFirstPage = () => new Tab(0, 'about:blank').page;
export const openTab = async () => new Tab(await call({ op: 'newTab' }), 'about:blank').page;
export const openPages = () => [...tabs.values()].filter(tab => !tab.closed).map(tab => tab.page);

function bodyReader({ id }) {
  return isJson => (id ? call({ op: 'responseBody', id, isJson }) : Promise.reject(new Error('A redirect has no body.')));
}

function emitConsole(tab, { type, text }) {
  if (type !== 'pageerror') return tab.emit('console', { type: () => type, text: () => text, toString: () => text });
  const [, name = 'Error', message] = /^(?:(\w*Error): )?(.*)/.exec(text);
  tab.emit('pageerror', Object.assign(new Error(message), { name, stack: text }));
}

export function pageEvent(event) {
  const tab = tabs.get(event.tab);
  if (!tab) return;
  if (event.kind === 'url') tab.emit('url', (tab.url = event.url));
  else if (event.kind === 'popup') tab.emit('popup', new Tab(event.popup, event.url).page);
  else if (event.kind === 'download') tab.emit('download', downloadOf(event));
  else if (event.kind === 'response') tab.emit('response', responseOf(event, bodyReader(event)));
  else if (event.kind === 'console') emitConsole(tab, event);
  else if (event.kind === 'closed') tab.closed = true;
  else if (tab.listeners.dialog.length > 0) tab.emit('dialog', dialogOf(tab, event));
  else dialogOf(tab, event).dismiss();
}
