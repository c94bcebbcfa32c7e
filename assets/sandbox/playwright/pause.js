// page.pause(): a prompt that tries locators on the live page, and goes on a step at a time.
import { call, currentLine, extension } from '../bridge.js';
import { Locator } from '../locator.js';

const HELP = 'Type a locator to try it. Enter takes one step, and c continues.';
const BUILDERS = /^(locator|getBy\w+|frameLocator|contentFrame|filter|first|last|nth|or|and)$/;
const TOKEN = /\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\/(?:[^/\\]|\\.)+\/[a-z]*|-?\d+|[\w$]+|\S)/g;
const SHOWN = 3;

// The sandbox runs no text as code, so the calls that build a locator are read here.
function parseLocator(page, typed) {
  if (!/^(page\.)?(locator|getBy\w+|frameLocator)\(/.test(typed)) return page.locator(typed);
  const tokens = [...typed.matchAll(TOKEN)].map(found => found[1]);
  const takes = token => tokens[0] === token && tokens.shift();
  const unread = () => new SyntaxError(`That is not a locator: it goes wrong at ${tokens[0] ?? 'its end'}.`);
  function listUpTo(end, item) {
    const items = [];
    while (!takes(end)) {
      items.push(item());
      takes(',');
    }
    return items;
  }
  function chain() {
    let scope = page;
    if (takes('page')) takes('.');
    do {
      if (!BUILDERS.test(tokens[0]) || !scope[tokens[0]] || tokens[1] !== '(') throw unread();
      const [name] = tokens.splice(0, 2);
      scope = scope[name](...listUpTo(')', value));
    } while (takes('.'));
    return scope;
  }
  function value() {
    const [token = ''] = tokens;
    if (takes('{')) return Object.fromEntries(listUpTo('}', () => [tokens.splice(0, 2)[0], value()]));
    if (/^['"]./.test(token)) return tokens.shift().slice(1, -1).replace(/\\(.)/g, '$1');
    if (/^\/./.test(token)) return new RegExp(...tokens.shift().match(/^\/(.*)\/(\w*)$/).slice(1));
    return /^(-?\d+|true|false)$/.test(token) ? JSON.parse(tokens.shift()) : chain();
  }
  const locator = chain();
  if (!(locator instanceof Locator)) throw unread();
  return locator;
}

async function tryLocator(page, typed) {
  try {
    const locator = parseLocator(page, typed);
    const texts = await locator.allInnerTexts();
    if (texts.length === 0) await locator.waitFor({ state: 'attached', timeout: 1 });
    const shown = texts.slice(0, SHOWN).map(text => JSON.stringify(text.replace(/\s+/g, ' ').trim().slice(0, 60)));
    return `${locator} matches ${texts.length}: ${shown.join(', ')}${texts.length > SHOWN ? ', …' : ''}`;
  } catch (error) {
    return error.message.replace(/\.waitFor\(.*?exceeded/, '');
  }
}

// Steps that overlap take their turns.
let turn = Promise.resolve();
let isStepping = false;

async function prompt(page, place) {
  extension.beforeStep = null;
  for (let said = ''; ; ) {
    const answer = (await call({ op: 'pause', text: `${place}\n${said || HELP}` }))?.trim() ?? 'c';
    isStepping = ['', 's', 'step'].includes(answer);
    if (isStepping || ['c', 'continue'].includes(answer)) break;
    said = await tryLocator(page, answer);
  }
  if (isStepping) extension.beforeStep = (step, line) => (turn = turn.then(() => isStepping && prompt(page, `Before line ${line}: ${step}`)));
}

extension.pause = page => {
  const line = currentLine();
  return (turn = turn.then(() => prompt(page, `Paused at line ${line}.`)));
};
