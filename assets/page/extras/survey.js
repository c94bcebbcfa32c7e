// Offers the daemon the candidates for an element that a locator has lost, and spells a locator for the one that it picks.
import { childrenOf, elementsIn, isTextless, isVisible, parentOf } from '../dom.js';
import { fingerprintOf, landmarkOf, spacedText } from '../fingerprint.js';
import { operations } from '../main.js';
import { query } from '../query.js';
import { roleOf } from '../roles.js';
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

// Not one under another heading while the old heading is still there, nor one that leaves out old items that are.
function couldStandIn({ element, texts }, all) {
  const shown = new Set(all.map(spacedText));
  const headingStays = all.some(each => roleOf(each) === 'heading' && spacedText(each) === element.heading);
  const stayed = texts.filter(text => text && shown.has(text));
  return ({ members }) => {
    const held = members.map(spacedText);
    return (!headingStays || fingerprintOf(members[0]).heading === element.heading) && stayed.every(text => held.some(each => each.includes(text)));
  };
}

// With `oldList`, the candidates are lists.
operations.survey = (_, scopeSteps, oldList) => {
  const [scope] = query(scopeSteps);
  const all = scope ? elementsIn(scope === document ? document.body : scope).filter(element => !isTextless(element) && isVisible(element)) : [];
  const containers = [scope === document ? document.body : scope, ...all].filter(element => element?.childElementCount > 1);
  surveyed = { scope, candidates: (oldList ? containers.flatMap(listsIn).filter(couldStandIn(oldList, all)) : all).slice(0, MOST_CANDIDATES) };
  return surveyed.candidates.map(each => (oldList ? landmarkOf(each.members) : { element: fingerprintOf(each), count: 1 }));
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
