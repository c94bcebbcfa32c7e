// Finds the price of the product that a page is about, among struck-out and neighbouring ones.
import { childrenOf, closest, elementsIn, isVisible, matches, parentOf, shownText, squeeze, styleOf, textOf } from '../dom.js';
import { operations } from '../main.js';
import { NotYet } from '../watch.js';
import { locatorFor } from './locate.js';
import { isStruck } from './tree.js';

const CURRENCY = String.raw`\p{Sc}|\b(?:USD|EUR|GBP|CHF|SEK|NOK|DKK|PLN|CZK|CAD|AUD|JPY|INR|kr|Rs|Rp|RM|TL|Ft|lei)(?![a-z])|zł|Kč|руб|грн|円|元|원`;
const AMOUNT = new RegExp(String.raw`(?:${CURRENCY})\.?\s?\d[\d.,]*|\d[\d.,]*[,.–-]*\s?(?:${CURRENCY.replace('\\b', '')})`, 'u');
const PRICE_WORD = /price|preis|prix|precio|prezzo|prijs|pris|cena|amount/i;
const NOT_THE_PRICE = /(^|[^a-z])(old|was|before|regular|list|compare|rrp|msrp|uvp|original|save|savings?|off|discount|shipping|delivery|versand|livraison|postage|fee|cart|basket|over|month|instal?lments?|unit|per|coupon|warranty)([^a-z]|$)/i;
const ELSEWHERE = /related|recommend|similar|also|upsell|cross-?sell|carousel|recently|minicart|sidebar/i;
const BUYS = /add to (cart|basket|bag)|buy|order now|warenkorb|kaufen|panier|comprar|carrito|carrello|kjøp|köp/i;

const marks = element => ['id', 'class', 'itemprop', 'data-testid'].map(name => element.getAttribute(name) ?? '').join(' ').replace(/([a-z])([A-Z])/g, '$1 $2');
const showsAmount = element => textOf(element).length < 400 && AMOUNT.test(squeeze(textOf(element)));
const lineage = element => (element ? [element, ...lineage(parentOf(element))] : []);
const stepsBetween = (a, b) => lineage(a).findIndex(at => lineage(b).includes(at));

// The words just before the amount, which say what it is.
function leadOf(element) {
  const own = squeeze(textOf(element));
  const before = squeeze(element.previousSibling?.textContent ?? '');
  return `${AMOUNT.test(before) || before.length > 30 ? '' : before} ${own.length < 80 ? own : ''}`;
}

function score(element, heading, buyButton) {
  const near = lineage(element).slice(0, 3);
  const inside = test => Boolean(closest(element, at => at !== document.body && !at.contains(heading) && test(at)));
  const size = parseFloat(styleOf(element).fontSize) / parseFloat(styleOf(document.body).fontSize);
  const signs = [
    [4, element.closest('[itemprop=price]')],
    [3, near.some(at => PRICE_WORD.test(marks(at))) || PRICE_WORD.test(leadOf(element))],
    [1, near.some(at => at.localName === 'ins' || /sale|current|now|final|special/i.test(marks(at)))],
    [1, element.closest('main, [role=main]')],
    [Math.min(3, (size - 1) * 3), true],
    [2, heading && stepsBetween(heading, element) <= 2 && heading.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING],
    [1, buyButton && stepsBetween(buyButton, element) <= 2],
    [-5, NOT_THE_PRICE.test(leadOf(element)) || near.slice(0, 2).some(at => !at.contains(heading) && NOT_THE_PRICE.test(marks(at)))],
    [-6, inside(at => matches(at, 'header, footer, nav, aside') || ELSEWHERE.test(marks(at)))],
    [-3, inside(at => matches(at, 'a[href], li, option'))],
    [-2, squeeze(textOf(element)).length > 40],
  ];
  return signs.reduce((sum, [weight, holds]) => sum + (holds ? weight : 0), 0);
}

// A sale wraps the price in new tags, so the script reads the box around it, less what is struck out.
function boxAround(element) {
  let box = element;
  const alone = at => childrenOf(at).every(child => child === box || matches(child, 'del, s, strike') || !/\d/.test(child.textContent));
  const sameAmount = at => alone(at) && ![...at.childNodes].some(node => node.nodeType === Node.TEXT_NODE && /\d/.test(node.data));
  for (const at of lineage(element).slice(1, 4)) {
    const worthIt = box.closest('ins') || box.localName === 'bdi' || at.classList.contains('price');
    if (!worthIt || !sameAmount(at) || squeeze(textOf(at)).length > 80) break;
    box = at;
  }
  return box;
}

// The amounts on the page, likeliest first.
operations.prices = () => {
  const all = document.body ? elementsIn(document.body).filter(isVisible) : [];
  const heading = all.find(element => element.localName === 'h1');
  const buyButton = all.find(element => matches(element, 'button, input[type=submit]') && BUYS.test(textOf(element)));
  const bareNumber = element => PRICE_WORD.test(marks(element)) && /^\d[\d.,\s–-]*$/.test(squeeze(textOf(element)));
  const smallest = element => showsAmount(element) && !childrenOf(element).some(child => showsAmount(child) && isVisible(child) && !isStruck(child));
  const live = element => !closest(element, isStruck) && AMOUNT.test([...element.childNodes].filter(node => !node.matches?.('del, s, strike')).map(node => node.textContent).join(''));
  const amounts = all.filter(element => (smallest(element) && live(element)) || (bareNumber(element) && !closest(element, isStruck) && !showsAmount(parentOf(element))));
  const ranked = amounts.slice(0, 300).map(element => ({ element, score: score(element, heading, buyButton) })).sort((a, b) => b.score - a.score);
  const found = ranked.filter(each => each.score >= 0).slice(0, 5).map(({ element, score: points }) => ({
    text: squeeze(shownText(element)),
    locator: locatorFor(boxAround(element)).code,
    score: points,
  }));
  return found.length > 0 ? found : new NotYet('no price is shown');
};
