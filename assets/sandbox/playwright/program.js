// Runs a file that has no function to call: its tests, or else whatever it starts, until nothing is left to wait for.
import { extension } from '../bridge.js';
import { chromium, shared } from './browser.js';
import { expect, softFailures } from './expect.js';
import { hasTests, runTests, test } from './runner.js';

const printed = [];
let printedError, lastComplaint;

// An error counts until something else is printed. Words count as one if they quote a step's failure.
extension.onConsole = (level, line, values) => {
  const { lastFailure } = extension;
  if (level === 'error') {
    const quoted = lastFailure && line.includes(lastFailure.message) ? lastFailure : null;
    printedError = values.find(value => value instanceof Error) ?? quoted ?? printedError;
    lastComplaint = line;
  } else if (['log', 'info', 'table', 'dir'].includes(level)) {
    printed.push(line);
    printedError = null;
  }
};

// What it has printed is its result, as a cron job's mail is.
function output(exitCode) {
  if (printedError) throw printedError;
  if (exitCode) throw new Error(`The script exited with code ${exitCode}. ${lastComplaint ?? printed.at(-1) ?? ''}`.trim());
  return printed.length > 0 ? printed.join('\n') : null;
}

// `end` takes a function that gives the result or throws.
extension.prepare = (page, context, hasEntry, end) => {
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
  // A file whose function errand calls is not the main module, or it would call that itself too.
  const module = {};
  const require = Object.assign(() => ({ chromium, test, expect }), { main: hasEntry ? null : module });
  return { require, module, process, expect, context };
};
