// Runs a file that has no function to call: its tests, or else whatever it starts, until nothing is left to wait for.
import { extension } from '../bridge.js';
import { chromium, shared } from './browser.js';
import { expect, softFailures } from './expect.js';
import { hasTests, runTests, test } from './runner.js';

const printed = [];
let printedError;

extension.onConsole = (level, line, values) => {
  if (level === 'log' || level === 'info' || level === 'table') printed.push(line);
  else if (level === 'error') printedError = values.find(value => value instanceof Error) ?? printedError ?? line;
};

// What it has printed is its result, as a cron job's mail is.
function output(exitCode) {
  const hasOnlyFailed = printed.length === 0 && printedError instanceof Error;
  if (exitCode || hasOnlyFailed) throw printedError ?? new Error(`The script exited with code ${exitCode}. ${printed.at(-1) ?? ''}`.trim());
  return printed.length > 0 ? printed.join('\n') : null;
}

// `end` takes a function that gives the result or throws.
extension.prepare = (page, context, end) => {
  Object.assign(shared, { page, context });
  const process = {
    exitCode: 0,
    exit(code = process.exitCode) {
      end(() => output(code));
      throw new Error('The script has exited.');
    },
  };
  extension.beforeEnd = () => {
    if (softFailures.length > 0) throw softFailures[0];
  };
  extension.runFile = async () => {
    if (hasTests()) await runTests();
    else await new Promise(resolve => (extension.onIdle = resolve));
    const result = output(process.exitCode);
    if (!shared.wasUsed) throw new Error('The file opened no page. Call its main function, or make that its default export.');
    return result;
  };
  return { require: () => ({ chromium, test, expect }), process, expect, context };
};
