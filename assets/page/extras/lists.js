// Finds the list that a page is about: the siblings of one kind with the most link text, outside its margins.
import { childrenOf, closest, elementsIn, isVisible, matches, squeeze, textOf } from '../dom.js';
import { operations } from '../main.js';
import { NotYet } from '../watch.js';
import { css, locatorFor, quote, within } from './locate.js';
import { kindOf } from './tree.js';

// How a row leads to its item. The empty selector is the row itself.
const ITEM_LINKS = [':is(h1, h2, h3, h4) a[href]', 'a[href]:has(h1, h2, h3, h4)', 'a[href]:not(:has(img))', 'a[href]'];

export function listOf(container, kind, siblings) {
  const linked = selector => siblings.map(row => (selector ? row.querySelector(selector) : row.closest('a[href]'))).filter(Boolean);
  const link = [...ITEM_LINKS, ''].find(selector => new Set(linked(selector).map(each => each.href)).size >= Math.max(2, siblings.length / 2));
  if (link === undefined) return [];
  const titles = linked(link).map(each => squeeze(textOf(each)));
  return [{ container, kind, link, titles, weight: titles.reduce((sum, title) => sum + Math.min(title.length, 80), 0) }];
}

export function listInWords({ container, kind, link, titles }) {
  const [outer, links] = [locatorFor(container), scope => scope.querySelectorAll('a[href]').length];
  const rows = childrenOf(container).filter(child => kindOf(child) === kind);
  const otherLinks = rows.reduce((left, row) => left - links(row) - Number(matches(row, 'a[href]')), links(container));
  const code = { container: outer.code, rows: within(outer, css(`> ${kind}`)).code, title: quote(link), link: quote(`${link}@href`) };
  return { ...code, otherLinks, count: titles.length, first: titles[0] };
}

operations.mainLists = () => {
  const inMargin = element => closest(element, at => matches(at, 'nav, header, footer, aside, [role=navigation]'));
  const containers = elementsIn(document).filter(element => element.childElementCount > 1 && isVisible(element) && !inMargin(element));
  const lists = containers.flatMap(container => [...Map.groupBy(childrenOf(container), kindOf)].flatMap(group => listOf(container, ...group)));
  const likeliest = lists.sort((a, b) => b.weight - a.weight).slice(0, 4);
  return likeliest.length > 0 ? likeliest.map(listInWords) : new NotYet('no list is shown');
};
