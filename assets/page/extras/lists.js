// Finds the list that a page is about: the siblings of one kind with the most link text, outside its margins.
import { childrenOf, closest, elementsIn, isVisible, matches, squeeze, textOf } from '../dom.js';
import { operations } from '../main.js';
import { NotYet } from '../watch.js';
import { locatorFor, quote } from './locate.js';
import { kindOf } from './tree.js';

// How a row leads to its item. The empty selector is the row itself.
const ITEM_LINKS = [':is(h1, h2, h3, h4) a[href]', 'a[href]:has(h1, h2, h3, h4)', 'a[href]:not(:has(img))', 'a[href]'];

function listOf(container, kind, siblings) {
  const linked = selector => siblings.map(row => (selector ? row.querySelector(selector) : row.closest('a[href]'))).filter(Boolean);
  const link = [...ITEM_LINKS, ''].find(selector => new Set(linked(selector).map(each => each.href)).size >= Math.max(2, siblings.length / 2));
  if (link === undefined) return [];
  const titles = linked(link).map(each => squeeze(textOf(each)));
  return [{ container, kind, link, titles, weight: titles.reduce((sum, title) => sum + Math.min(title.length, 80), 0) }];
}

operations.mainList = () => {
  const inMargin = element => closest(element, at => matches(at, 'nav, header, footer, aside, [role=navigation]'));
  const containers = elementsIn(document).filter(element => element.childElementCount > 1 && isVisible(element) && !inMargin(element));
  const lists = containers.flatMap(container => [...Map.groupBy(childrenOf(container), kindOf)].flatMap(group => listOf(container, ...group)));
  const [best] = lists.sort((a, b) => b.weight - a.weight);
  if (!best) return new NotYet('no list is shown');
  return { container: locatorFor(best.container).code, rows: quote(`> ${best.kind}`), link: quote(best.link), count: best.titles.length, first: best.titles[0] };
};
