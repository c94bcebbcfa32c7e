// Resolves a locator's steps to elements.
import { earlyMatch, queryCss, scan } from './css.js';
import { Mistake, elementsIn, heldElement, inDocumentOrder, isVisible, preview, secretFields, textOf } from './dom.js';
import { descriptionOf, labelsOf, nameOf } from './names.js';
import { STATES, isAriaHidden, roleOf } from './roles.js';
import { hasTextNode, ownsText, tester, unquote } from './text.js';

function patternIn(source, exact) {
  const expression = /^\/(.*)\/([a-z]*)$/s.exec(source);
  return expression ? { source: expression[1], flags: expression[2] } : { text: unquote(source), exact };
}

function roleStep(source) {
  const options = {};
  for (const [, key, value, flag] of source.matchAll(/\[\s*([\w-]+)\s*(?:=\s*("(?:[^"\\]|\\.)*"|'[^']*'|\/.*?\/[a-z]*|[^\]]*?)\s*([is])?\s*)?\]/g)) {
    if (key === 'name') options.name = patternIn(value, flag !== 'i');
    else options[key.replace('-h', 'H')] = value === undefined || value === 'true' || (value !== 'false' && (Number(value) || unquote(value)));
  }
  return { role: source.split('[')[0].trim(), options };
}

function stepOf(part) {
  const [, engine, body] = /^([\w-]+)\s*=\s*(.*)$/s.exec(part) ?? [];
  if (engine === 'css') return { css: body };
  if (engine === 'xpath' || /^\(*\/\/|^\.\./.test(part)) return { xpath: body ?? part };
  if (engine === 'text' || /^["']/.test(part)) return /^["']/.test(body ?? part) ? { textNode: unquote(body ?? part) } : { text: patternIn(body) };
  if (engine === 'nth') return { nth: Number(body) };
  if (engine === 'visible') return { visible: body === 'true' };
  if (engine === 'role') return roleStep(body);
  if (engine === 'id' || engine?.startsWith('data-')) return { attribute: engine, value: { text: unquote(body), exact: true } };
  return { css: part };
}

function stepsOf(selector) {
  // Plain text may hold a lone quote or bracket.
  if (/^text=[^"'/]/.test(selector) || !selector.includes('>>')) {
    const [first, ...rest] = selector.split('>>');
    return [stepOf(first.trim()), ...(rest.length > 0 ? stepsOf(rest.join('>>').trim()) : [])];
  }
  const parts = [];
  let from = 0;
  scan(selector, i => {
    if (!selector.startsWith('>>', i)) return i;
    parts.push(selector.slice(from, i));
    from = i + 2;
    return i + 1;
  });
  return [...parts, selector.slice(from)].map(part => stepOf(part.trim()));
}

function byXpath(path, scope) {
  const copiesSecret = field => field.textContent || field.getAttribute('value');
  if ([...secretFields].some(field => field.isConnected && copiesSecret(field))) {
    throw new Mistake('XPath cannot be used while a field shows a secret in the markup. Use another kind of locator.');
  }
  try {
    const relative = path.startsWith('/') && scope !== document ? `.${path}` : path;
    const found = document.evaluate(relative, scope, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    return Array.from({ length: found.snapshotLength }, (_, i) => found.snapshotItem(i)).filter(node => node.nodeType === Node.ELEMENT_NODE);
  } catch {
    throw new Mistake(`'${path}' is not a valid XPath of elements.`);
  }
}

function roleTest({ role, options }) {
  const states = Object.keys(STATES).filter(state => options[state] !== undefined);
  const named = options.name && tester(options.name);
  const described = options.description && tester(options.description);
  const wanted = role.toLowerCase();
  return element =>
    roleOf(element) === wanted &&
    states.every(state => STATES[state](element) === options[state]) &&
    (options.includeHidden || !isAriaHidden(element)) &&
    (!named || named(nameOf(element))) &&
    (!described || described(descriptionOf(element)));
}

// Gives the function that finds a step's elements under one scope.
function finder(step) {
  if (step.held !== undefined) return () => [heldElement(step.held)].filter(element => element?.isConnected);
  if (step.css !== undefined) return scope => queryCss(step.css, scope);
  if (step.xpath !== undefined) return scope => byXpath(step.xpath, scope);
  if (step.role !== undefined) return (test => scope => elementsIn(scope).filter(test))(roleTest(step));
  const withSelf = scope => (scope === document ? elementsIn(scope) : [scope, ...elementsIn(scope)]);
  if (step.textNode !== undefined) return scope => withSelf(scope).filter(element => hasTextNode(element, step.textNode));
  const test = tester(step.text ?? step.label ?? step.value);
  if (step.text) return scope => withSelf(scope).filter(element => ownsText(element, test));
  if (step.label) return scope => elementsIn(scope).filter(element => labelsOf(element).some(test));
  return scope => elementsIn(scope).filter(element => element.hasAttribute(step.attribute) && test(element.getAttribute(step.attribute)));
}

function advance(found, step, root) {
  if (step.nth !== undefined) return found.slice(step.nth, step.nth + 1 || undefined);
  if (step.visible !== undefined) return found.filter(element => isVisible(element) === step.visible);
  if (step.hasText) return (test => found.filter(element => test(textOf(element)) === !step.not))(tester(step.hasText));
  if (step.has) return found.filter(element => query(step.has, element).length > 0 === !step.not);
  if (step.or) return inDocumentOrder([...found, ...query(step.or, root)]);
  if (step.and) return (others => found.filter(element => others.has(element)))(new Set(query(step.and, root)));
  const find = finder(step);
  return found.length === 1 ? find(found[0]) : [...new Set(found.flatMap(find))];
}

const selectors = new Map();

export function query(locator, root = document) {
  const steps = [];
  for (const step of locator) {
    if (step.selector !== undefined && !selectors.has(step.selector)) selectors.set(step.selector, stepsOf(step.selector));
    steps.push(...(selectors.get(step.selector) ?? [step]));
  }
  let found = [root];
  for (let i = 0; i < steps.length; i++) {
    const early = found.length === 1 && steps[i].css && steps[i + 1]?.nth >= 0 && earlyMatch(steps[i].css, found[0], steps[i + 1].nth);
    found = early ? [early] : advance(found, steps[i], root);
    if (early) i++;
  }
  return found;
}

// The one element that a target means, or undefined.
export function single({ steps, strict }) {
  const found = query(steps);
  if (strict && found.length > 1) {
    const some = found.slice(0, 3).map(preview).join(', ') + (found.length > 3 ? ', …' : '');
    throw new Mistake(`The locator matches ${found.length} elements where one is needed: ${some}. Narrow it, or use first().`);
  }
  return found[0];
}
