// chromium.launch() and its contexts, over the one browser context that a run has.
import { call, send } from '../bridge.js';
import { inner } from '../locator.js';
import { openPages, openTab } from '../page.js';

// The options of a context that are the task's to set.
const FLAGS = {
  storageState: '--login', httpCredentials: '--http-auth', extraHTTPHeaders: '--header', locale: '--locale',
  timezoneId: '--page-tz', proxy: '--proxy', ignoreHTTPSErrors: '--accept-self-signed',
};
// These make no difference to what a page shows.
const HARMLESS = /^(headless|slowMo|args|channel|executablePath|timeout|devtools|acceptDownloads|viewport|baseURL|record\w+)$/;

// `contexts` counts those that are open. The first page is used again and again, since a failure's evidence is taken from it.
export const shared = { page: null, context: null, contexts: 0, isTaken: false, isStale: false, wasUsed: false };

export function noteUnapplied(options) {
  for (const name of Object.keys({ ...options }).filter(name => !HARMLESS.test(name))) {
    send({ step: `the option ${name} is not applied${FLAGS[name] ? `; give the task ${FLAGS[name]}` : ''}` });
  }
}

export async function clearClosedContext() {
  if (!shared.isStale || shared.contexts > 0) return;
  shared.isStale = false;
  for (const page of openPages()) if (page !== shared.page) await page.close();
  if (shared.page.isClosed()) shared.page = await openTab();
  delete shared.page.close;
  await call({ op: 'clearSiteData', tab: inner.get(shared.page).tab.id });
  await shared.page.goto('about:blank');
  inner.get(shared.page).tab.reset();
}

export function makeContext(options = {}) {
  const settings = { baseUrl: options.baseURL ?? shared.context.url };
  const popupListeners = [];
  let isOpen = true;
  shared.contexts++;
  const adopt = page => {
    const { tab } = inner.get(page);
    Object.assign(tab, settings);
    tab.on('popup', popup => [...popupListeners].forEach(listener => listener(adopt(popup))));
    if (options.viewport) tab.ask({ do: 'viewport', ...options.viewport });
    return page;
  };
  const takeFirstPage = () => {
    shared.isTaken = shared.wasUsed = true;
    return adopt(shared.page);
  };
  const set = key => ms => {
    settings[key] = ms;
    for (const page of openPages()) inner.get(page).tab[key] = ms;
  };
  const onlyPages = event => {
    if (event !== 'page') throw new TypeError("A context has only the event 'page'.");
  };
  const own = {
    newPage: async () => (shared.isTaken ? adopt(await openTab()) : takeFirstPage()),
    pages: () => (shared.isTaken ? openPages() : []),
    setDefaultTimeout: set('defaultTimeout'),
    setDefaultNavigationTimeout: set('navigationTimeout'),
    on(event, listener) {
      onlyPages(event);
      popupListeners.push(listener);
    },
    async waitForEvent(event, waitOptions) {
      onlyPages(event);
      return Promise.any(openPages().map(page => page.waitForEvent('popup', waitOptions))).catch(({ errors }) => Promise.reject(errors[0]));
    },
    async close() {
      if (isOpen && --shared.contexts === 0) Object.assign(shared, { isStale: shared.isTaken, isTaken: false });
      isOpen = false;
    },
  };
  return { context: Object.setPrototypeOf(own, shared.context), adopt, takeFirstPage };
}

export function makeBrowser() {
  const contexts = [];
  async function open(options) {
    noteUnapplied(options);
    await clearClosedContext();
    contexts.push(makeContext(options).context);
    return contexts.at(-1);
  }
  return {
    async newContext(options) {
      if (shared.isTaken) throw new Error('A run has one context at a time. Close the first before you open another, or make two tasks.');
      return open(options);
    },
    async newPage(options) {
      if (shared.isTaken) send({ step: 'the new page shares its cookies with the first' });
      const context = await open(options);
      const page = await context.newPage();
      // Such a page has a context of its own, which ends with it.
      page.close = async () => {
        delete page.close;
        await context.close();
        if (page !== shared.page || shared.isTaken) await page.close();
      };
      return page;
    },
    contexts: () => [...contexts],
    close: async () => void (await Promise.all(contexts.map(context => context.close()))),
  };
}

export const chromium = {
  async launch(options) {
    noteUnapplied(options);
    return makeBrowser();
  },
};
