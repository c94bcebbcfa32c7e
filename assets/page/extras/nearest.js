// For a locator that matches nothing, the elements that it most nearly matches.
import { childrenOf, elementsIn, isTextless, isVisible, squeeze, textOf } from '../dom.js';
import { operations } from '../main.js';
import { nameOf } from '../names.js';
import { query } from '../query.js';
import { roleOf } from '../roles.js';
import { CONTROLS, locatorFor } from './locate.js';

const MOST_SEARCHED = 4000;
const LEAST_LIKENESS = 0.45;

function letterPairs(text) {
  const plain = ` ${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ').trim()} `;
  return new Set(Array.from({ length: plain.length - 1 }, (_, at) => plain.slice(at, at + 2)));
}

// What a step looks for, in words. Of a selector, its last part says most.
function soughtBy(step) {
  const pattern = step.options?.name ?? step.text ?? step.label ?? step.value ?? step.hasText;
  return pattern?.text ?? pattern?.source ?? step.selector?.replace(/^text=|^.*[\s>](?=[#.[a-z][^"']*$)/, '') ?? '';
}

function wordsOn(element, step) {
  const role = roleOf(element);
  const name = CONTROLS.has(role) || role === 'heading' || role === step.role ? nameOf(element) : '';
  if (step.role || step.label) return [name];
  const text = childrenOf(element).length === 0 ? squeeze(textOf(element)) : '';
  const attributes = (step.selector ? ['id', 'name', 'data-testid'] : [step.attribute]).map(each => each && element.getAttribute(each));
  return [name, text, ...attributes, ...(step.selector ? element.classList : [])];
}

operations.nearest = ({ steps }) => {
  const step = steps.find((_, at) => query(steps.slice(0, at + 1)).length === 0);
  if (!step) return [];
  const sought = letterPairs(soughtBy(step));
  const likeness = words => (pairs => (2 * pairs.intersection(sought).size) / (pairs.size + sought.size))(letterPairs(words));
  const scoreOf = element =>
    Math.max(0, ...wordsOn(element, step).filter(words => words && words.length < 100).map(likeness)) +
    (step.role && roleOf(element) === step.role ? LEAST_LIKENESS : 0);
  const scored = elementsIn(document).slice(0, MOST_SEARCHED).filter(element => !isTextless(element)).map(element => ({ element, score: scoreOf(element) }));
  const best = scored.filter(({ element, score }) => score >= LEAST_LIKENESS && isVisible(element)).sort((a, b) => b.score - a.score);
  return [...new Set(best.slice(0, 3).map(({ element }) => locatorFor(element).code))];
};
