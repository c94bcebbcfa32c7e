// CSS selectors that pass through open shadow roots and know Playwright's pseudo-classes.
import { Mistake, elementsIn, inDocumentOrder, isTextless, isVisible, matches, parentOf, rootsIn, secretFields, selectAll, textOf } from './dom.js';
import { hasTextNode, ownsText, tester, unquote } from './text.js';

// Calls back with each position that is outside quotes and brackets. It may return a position to go on from.
export function scan(source, atTop) {
  let [depth, quote] = [0, null];
  for (let i = 0; i < source.length; i++) {
    const char = source[i];
    if (char === '\\') i += /^[0-9a-f]{1,6} ?/i.exec(source.slice(i + 1))?.[0].length ?? 1;
    else if (quote) quote = char === quote ? null : quote;
    else if (char === '"' || char === "'") quote = char;
    else if (char === '(' || char === '[') depth++;
    else if (char === ')' || char === ']') depth--;
    else if (depth === 0) i = atTop(i) ?? i;
  }
}

function split(source, separators) {
  const parts = [];
  let from = 0;
  scan(source, i => {
    if (!separators.includes(source[i])) return;
    parts.push(source.slice(from, i), source[i]);
    from = i + 1;
  });
  return [...parts, source.slice(from)];
}

const byCommas = source => split(source, ',').filter((_, i) => i % 2 === 0).map(part => part.trim());

// Each takes its argument's source, and gives a test of an element within a scope.
const PSEUDO = {
  visible: () => element => isVisible(element),
  scope: () => (element, scope) => element === (scope.documentElement ?? scope),
  'has-text': text => (test => element => !isTextless(element) && test(textOf(element)))(tester({ text: unquote(text) })),
  text: text => (test => element => ownsText(element, test))(tester({ text: unquote(text) })),
  'text-is': text => element => hasTextNode(element, unquote(text)),
  'text-matches': args => {
    const [source, flags] = byCommas(args).map(unquote);
    return (test => element => ownsText(element, test))(tester({ source, flags }));
  },
  has: inner => element => queryCss(inner, element).length > 0,
  is: inner => (element, scope) => parse(inner).some(chain => matchesChain(element, chain, chain.length - 1, scope)),
  where: inner => PSEUDO.is(inner),
  not: inner => (element, scope) => !PSEUDO.is(inner)(element, scope),
  'nth-match': args => {
    const parts = byCommas(args);
    return (element, scope) => queryCss(parts.slice(0, -1).join(), scope)[Number(parts.at(-1)) - 1] === element;
  },
};

function parseCompound(source, combinator) {
  const [first, ...rest] = split(source, ':');
  const compound = { native: first, tests: [], combinator, isScope: false };
  for (const piece of rest.filter((_, i) => i % 2 === 1)) {
    const [, name, tail] = /^([\w-]*)(.*)$/s.exec(piece);
    let end = tail.length;
    scan(`${tail} `, i => void (end = Math.min(end, i)));
    // An attribute test may follow the argument directly.
    const call = /^\((.*?)\)((?:\[.*)?)$/s.exec(tail.slice(0, end));
    if (Object.hasOwn(PSEUDO, name)) {
      compound.tests.push(PSEUDO[name](call?.[1].trim() ?? ''));
      compound.isScope ||= name === 'scope';
      compound.native += call ? call[2] + tail.slice(end) : tail;
    } else compound.native += `:${piece}`;
  }
  compound.native ||= '*';
  document.createDocumentFragment().querySelector(compound.native);
  // Frameworks copy what is typed into attributes, where a selector could guess at it.
  if (/value|\\/i.test(compound.native)) {
    const looksAround = compound.native.includes('(');
    compound.tests.push(element => (looksAround ? secretFields.size === 0 : !secretFields.has(element)));
  }
  return compound;
}

function parseChain(source) {
  const chain = [];
  let combinator = ' ';
  for (const part of split(/^[>+~]/.test(source) ? `:scope ${source}` : source, ' \n\t>+~')) {
    if (/^[>+~]$/.test(part)) combinator = part;
    else if (part.trim()) {
      chain.push(parseCompound(part, combinator));
      combinator = ' ';
    }
  }
  if (chain.length === 0 || combinator !== ' ') throw new SyntaxError();
  return chain;
}

const parsed = new Map();

function parse(selector) {
  try {
    if (!parsed.has(selector)) parsed.set(selector, byCommas(selector).map(parseChain));
    return parsed.get(selector);
  } catch {
    throw new Mistake(`'${selector}' is not a valid selector.`);
  }
}

function matchesChain(element, chain, index, scope) {
  const { native, tests, combinator, isScope } = chain[index];
  if ((element === scope && !isScope) || !matches(element, native)) return false;
  if (index > 0) {
    const next = '+~'.includes(combinator) ? at => at.previousElementSibling : at => (at === scope ? null : parentOf(at));
    let at = next(element);
    while (at && !matchesChain(at, chain, index - 1, scope)) at = '>+'.includes(combinator) ? null : next(at);
    if (!at) return false;
  }
  return tests.every(test => test(element, scope));
}

function queryChain(chain, scope) {
  const { native, tests } = chain.at(-1);
  const candidates = chain[0].isScope
    ? [scope.documentElement ?? scope, ...elementsIn('+~'.includes(chain[1]?.combinator) ? (scope.parentNode ?? scope) : scope)]
    : rootsIn(scope).flatMap(root => Array.from(selectAll(root, native)));
  if (chain.length === 1 && tests.length === 0) return candidates;
  return [...new Set(candidates)].filter(element => matchesChain(element, chain, chain.length - 1, scope));
}

// Matches in a scope come before those in its shadow roots, so an early one can be had without looking for any.
export function earlyMatch(selector, scope, index) {
  const [chain, ...others] = parse(selector);
  if (others.length > 0 || chain.some(compound => compound.tests.length > 0)) return undefined;
  // The browser keeps this list current by itself, where a selector walks the whole scope each time.
  const { native } = chain.at(-1);
  const candidates = /^[a-z]+$/.test(native) && scope === document ? scope.getElementsByTagName(native) : selectAll(scope, native);
  if (chain.length === 1) return candidates[index];
  for (let i = 0, left = index; i < candidates.length; i++) {
    if (matchesChain(candidates[i], chain, chain.length - 1, scope) && left-- === 0) return candidates[i];
  }
  return undefined;
}

export function queryCss(selector, scope) {
  const chains = parse(selector);
  return chains.length === 1 ? queryChain(chains[0], scope) : inDocumentOrder(chains.flatMap(chain => queryChain(chain, scope)));
}
