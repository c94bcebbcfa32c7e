// Offers the daemon the candidates for an element that a locator has lost, and spells a locator for the one that it picks.
import { childrenOf, elementsIn, isTextless, isVisible, parentOf } from '../dom.js';
import { fingerprintOf, landmarkOf } from '../fingerprint.js';
import { operations } from '../main.js';
import { query } from '../query.js';
import { locatorFor, locatorForRows, selectorOf, within, css } from './locate.js';
import { kindOf } from './tree.js';

const MOST_CANDIDATES = 3000;
const DEEPEST_FIELD = 5;

let surveyed = { scope: null, candidates: [] };

// Rows of one kind, and each thing that most of them hold.
function listsIn(container) {
  const families = [...Map.groupBy(childrenOf(container).filter(isVisible), kindOf).values()].filter(rows => rows.length > 1);
  return families.flatMap(rows => {
    const below = (members, path) => {
      const kinds = path.length < DEEPEST_FIELD ? Map.groupBy(members.flatMap(childrenOf).filter(isVisible), kindOf) : [];
      const shared = [...kinds].filter(([, inner]) => inner.length > 1 && inner.length >= rows.length / 2);
      return [{ rows, path, members }, ...shared.flatMap(([kind, inner]) => below(inner, [...path, kind]))];
    };
    return below(rows, []);
  });
}

operations.countEach = (_, locators) => locators.map(steps => query(steps).length);

operations.survey = (_, scopeSteps, asLists) => {
  const [scope] = query(scopeSteps);
  const all = scope ? elementsIn(scope === document ? document.body : scope).filter(element => !isTextless(element) && isVisible(element)) : [];
  const containers = [scope === document ? document.body : scope, ...all].filter(element => element?.childElementCount > 1);
  surveyed = { scope, candidates: (asLists ? containers.flatMap(listsIn) : all).slice(0, MOST_CANDIDATES) };
  return surveyed.candidates.map(each => (asLists ? landmarkOf(each.members) : { element: fingerprintOf(each), count: 1 }));
};

function locatorOfList({ rows, path }, scope) {
  const inScope = () => {
    const own = css(`> ${kindOf(rows[0])}`);
    return parentOf(rows[0]) === scope ? own : within(locatorFor(parentOf(rows[0]), scope), own);
  };
  const ofRows = scope === document ? locatorForRows(rows) : inScope();
  return path.length > 0 ? within(ofRows, css(`> ${path.join(' > ')}`)) : ofRows;
}

operations.spellCandidate = (_, index, isRead) => {
  const { scope, candidates } = surveyed;
  const chosen = candidates[index];
  const locator = chosen instanceof Element ? locatorFor(chosen, scope, isRead) : locatorOfList(chosen, scope);
  const [selector, meant] = [selectorOf(locator), query(locator.steps, scope)];
  const findsTheSame = () => (found => found.length === meant.length && found[0] === meant[0])(query([{ selector }], scope));
  return { code: locator.code, selector: selector && findsTheSame() ? selector : null };
};
