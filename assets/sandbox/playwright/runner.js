// test() and its hooks. The tests of a file run in order, each in a fresh context, and the first that fails ends the run.
import { send } from '../bridge.js';
import { openTab } from '../page.js';
import { clearClosedContext, makeBrowser, makeContext, noteUnapplied, shared } from './browser.js';
import { expect, softFailures, underWay } from './expect.js';

const SKIPPED = Symbol('skipped');
const newSuite = (parent, mode) => ({ parent, mode, members: [], options: {}, beforeAll: [], afterAll: [], beforeEach: [], afterEach: [] });
const root = newSuite(null);
let suite = root;
let isRunning = false;
let hasOnly = false;

const lineage = own => (own ? [...lineage(own.parent), own] : []);

function declare(mode) {
  return (title, ...rest) => {
    hasOnly ||= mode === 'only';
    suite.members.push({ title, body: rest.at(-1), mode });
  };
}

function describe(mode) {
  return (...values) => {
    hasOnly ||= mode === 'only';
    suite.members.push((suite = newSuite(suite, mode)));
    values.at(-1)();
    suite = suite.parent;
  };
}

// It declares a test that is skipped, or skips the present test or group on a condition.
function skip(...values) {
  const [condition = true] = values;
  if (typeof condition === 'string') return declare('skip')(...values);
  if (!(typeof condition === 'function' ? condition({ browserName: 'chromium' }) : condition)) return;
  if (isRunning) throw SKIPPED;
  suite.mode = 'skip';
}

const ignore = () => {};
const hook = name => (...values) => void suite[name].push(values.at(-1));

export const test = Object.assign(declare(), {
  only: declare('only'),
  skip,
  fixme: skip,
  describe: Object.assign(describe(), { only: describe('only'), skip: describe('skip'), serial: describe(), parallel: describe(), configure: ignore }),
  beforeAll: hook('beforeAll'),
  afterAll: hook('afterAll'),
  beforeEach: hook('beforeEach'),
  afterEach: hook('afterEach'),
  setTimeout: ignore,
  slow: ignore,
  expect,
  use(options) {
    noteUnapplied(options);
    Object.assign(suite.options, options);
  },
  async step(title, body) {
    send({ step: `step: ${title}` });
    return body();
  },
});

// A context or a page is made when a test asks for it.
function fixturesOf(own, sparePage) {
  const options = Object.assign({}, ...lineage(own).map(each => each.options));
  let made, page;
  const open = () => (made ??= makeContext(options));
  const fixtures = {
    get context() { return open().context; },
    get page() { return (page ??= sparePage ? open().adopt(sparePage) : open().takeFirstPage()); },
    browser: makeBrowser(),
    browserName: 'chromium',
    baseURL: options.baseURL ?? shared.context.url,
  };
  return { fixtures, close: () => made?.context.close() };
}

async function runTest(own, { title, body }) {
  send({ step: `test: ${title}` });
  await clearClosedContext();
  // The first page may be one that beforeAll has opened.
  const sparePage = shared.isTaken ? await openTab() : null;
  const [{ fixtures, close }, info, errors] = [fixturesOf(own, sparePage), { title, status: 'passed', expectedStatus: 'passed', retry: 0, setTimeout: ignore }, []];
  const attempt = async steps => {
    try {
      for (const step of steps) await step(fixtures, info);
    } catch (error) {
      info.status = error === SKIPPED ? 'skipped' : 'failed';
      if (error !== SKIPPED) errors.push(error);
    }
  };
  await attempt([...lineage(own).flatMap(each => each.beforeEach), body, () => Promise.all(underWay)]);
  for (const after of lineage(own).reverse().flatMap(each => each.afterEach)) await attempt([after]);
  await sparePage?.close();
  await close();
  if (errors.length + softFailures.length > 0) throw errors[0] ?? softFailures[0];
}

const holdsOnly = own => own.members?.some(member => member.mode === 'only' || holdsOnly(member));

function isChosen(member, parent) {
  if (member.mode === 'skip') return false;
  if (member.members) return member.members.some(inner => isChosen(inner, member));
  // An only inside another narrows it.
  return !hasOnly || member.mode === 'only' || lineage(parent).some(each => each.mode === 'only' && !holdsOnly(each));
}

async function runSuite(own) {
  await clearClosedContext();
  const { fixtures } = fixturesOf(own);
  try {
    for (const before of own.beforeAll) await before(fixtures);
    for (const member of own.members.filter(each => isChosen(each, own))) await (member.members ? runSuite(member) : runTest(own, member));
  } catch (error) {
    if (error !== SKIPPED) throw error;
  } finally {
    for (const after of own.afterAll) await after(fixtures);
  }
}

export const hasTests = () => root.members.length > 0;

export async function runTests() {
  if (!isChosen(root, null)) throw new Error('Every test in the file is skipped.');
  isRunning = true;
  await runSuite(root);
}
