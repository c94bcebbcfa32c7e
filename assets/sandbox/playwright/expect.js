// expect(): assertions on values, and on pages and locators, which are tried again until they hold.
import { Failure, currentLine, send } from '../bridge.js';
import { inspect, sleep } from '../globals.js';
import { Locator, perform, spell, spellCall } from '../locator.js';
import { Page } from '../page.js';
import { PAGE_MATCHERS, VALUE_MATCHERS } from './matchers.js';

const EXPECT_TIMEOUT = 5000;
const INTERVALS = [20, 50, 100, 100, 250];

// Those of expect.soft, which fail the run only at its end.
export const softFailures = [];
// Those that have not ended yet, which a test may have forgotten to await.
export const underWay = new Set();

// `attempt` takes the time that is left, and gives null once it holds, or else the error to end with.
async function retry(options, usual, attempt) {
  const deadline = Date.now() + ((options?.timeout ?? usual) || 2 ** 31);
  for (let tries = 0; ; tries++) {
    const error = await attempt(Math.max(1, deadline - Date.now()));
    if (!error) return;
    if (Date.now() >= deadline) throw error;
    const intervals = options?.intervals ?? INTERVALS;
    await sleep(Math.min(intervals[tries] ?? intervals.at(-1), deadline - Date.now()));
  }
}

function spellSubject(subject) {
  if (subject instanceof Page) return 'page';
  return subject instanceof Locator ? String(subject) : '…';
}

function expectation(subject, { message, isSoft, poll }, isNegated = false) {
  const matchers = {};
  const define = (name, run) => {
    matchers[name] = (...values) => {
      const [line, step] = [currentLine(), `expect(${spellSubject(subject)}).${isNegated ? 'not.' : ''}${spellCall(name, values)}`];
      const lead = `${message ? `${message}: ` : ''}${step}`;
      const unmet = actual => new Failure({ kind: 'script', message: `${lead} failed: it was ${(typeof actual === 'string' ? spell(actual) : inspect(actual)).slice(0, 1000)}.` }, line);
      const report = error => {
        if (!isSoft) throw error;
        softFailures.push(error);
      };
      try {
        const ending = run({ values, unmet, step, lead, line })?.catch(report).finally(() => underWay.delete(ending));
        if (ending) underWay.add(ending);
        return ending;
      } catch (error) {
        return report(error);
      }
    };
  };

  for (const [name, test] of Object.entries(VALUE_MATCHERS)) {
    define(name, ({ values, unmet }) => {
      const errorIn = actual => (test(actual, ...values) === isNegated ? unmet(actual) : null);
      if (poll) return retry(poll, EXPECT_TIMEOUT, async () => errorIn(await subject()));
      if (subject instanceof Promise) throw new TypeError('expect() was given a promise. Put await before it.');
      const error = errorIn(subject);
      if (error) throw error;
    });
  }

  for (const [name, describe] of Object.entries(PAGE_MATCHERS)) {
    define(name, async ({ values, unmet, step, lead, line }) => {
      const { options, states, read, test } = describe(...values);
      send({ step });
      try {
        if (states) {
          const operation = { do: 'read', what: 'waitFor', args: [states[Number(isNegated)]] };
          return void (await perform(subject, null, [], operation, { timeout: options?.timeout ?? EXPECT_TIMEOUT }));
        }
        await retry(options, EXPECT_TIMEOUT, async left => {
          const actual = await read(subject, left);
          return test(actual) === isNegated ? unmet(actual) : null;
        });
      } catch (error) {
        // It is the script's failure and not an element's, since mending would make an expectation hold that does not.
        throw error.fault?.kind === 'element' ? new Failure({ kind: 'script', message: `${lead}: ${error.message}` }, line) : error;
      }
    });
  }

  const errorOf = async () => {
    try {
      await subject();
      return null;
    } catch (error) {
      return error;
    }
  };
  if (isNegated) return matchers;
  define('toPass', ({ values: [options] }) => retry(options, 30_000, errorOf));
  return Object.defineProperty(matchers, 'not', { get: () => expectation(subject, { message, isSoft, poll }, true) });
}

const messageIn = options => (typeof options === 'string' ? options : options?.message);

export const expect = (subject, options) => expectation(subject, { message: messageIn(options) });
expect.soft = (subject, options) => expectation(subject, { message: messageIn(options), isSoft: true });
expect.poll = (subject, options) => expectation(subject, { message: messageIn(options), poll: { ...options } });
