// What scripts would otherwise use evaluate for: structured data, the main text, and JSON.
import { Mistake, childrenOf, drawnChildren, matches, secretFields, selectAll, squeeze, styleOf } from '../dom.js';
import { operations } from '../main.js';
import { readOperations } from '../reads.js';
import { roleOf } from '../roles.js';

function jsonLdItems(script) {
  try {
    // Sites leave raw line breaks in strings, and wrap the whole in comments.
    const source = script.textContent.replace(/^\s*(<!--|(\/\/|\/\*)?\s*<!\[CDATA\[(\s*\*\/)?)|(-->|(\/\/|\/\*)?\s*\]\]>(\s*\*\/)?|;)\s*$/g, '');
    return [JSON.parse(source.replace(/[\n\r\t]/g, ' '))].flat().flatMap(item => item['@graph'] ?? item);
  } catch {
    return [];
  }
}

function microdataItem(scope) {
  const item = { '@type': scope.getAttribute('itemtype')?.split('/').at(-1) };
  for (const element of selectAll(scope, '[itemprop]')) {
    if (element.parentElement.closest('[itemscope]') !== scope || secretFields.has(element)) continue;
    const plain = element.getAttribute('content') ?? element.href ?? element.src ?? element.getAttribute('datetime') ?? element.getAttribute('value');
    const value = element.hasAttribute('itemscope') ? microdataItem(element) : (plain ?? squeeze(element.textContent));
    for (const key of squeeze(element.getAttribute('itemprop')).split(' ')) item[key] = Object.hasOwn(item, key) ? [item[key], value].flat() : value;
  }
  return item;
}

operations.structuredData = () => {
  const tags = [...document.querySelectorAll('meta[content]')].map(tag => [tag.getAttribute('property') ?? tag.name, tag.content]);
  return {
    jsonLd: [...document.querySelectorAll('script[type="application/ld+json" i]')].flatMap(jsonLdItems),
    microdata: Array.from(document.querySelectorAll('[itemscope]:not([itemprop])'), microdataItem),
    openGraph: Object.fromEntries(tags.filter(([key]) => /^(og|product|article):/.test(key)).reverse()),
  };
};

// Pages also describe the products that they recommend. The page's own is the one that its heading or title names.
operations.product = () => {
  const wordsOf = text => String(text ?? '').toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const named = wordsOf(document.querySelector('h1')?.textContent || document.title);
  const fit = ({ name }) => (words => (words.length && named.length ? (2 * words.filter(word => named.includes(word)).length) / (words.length + named.length) : 0.5))(wordsOf(name));
  const { jsonLd, microdata } = operations.structuredData();
  const [own] = [...jsonLd, ...microdata].filter(item => item?.offers && fit(item) >= 0.4).sort((a, b) => fit(b) - fit(a));
  const offerOf = offer => ({ price: Number(offer?.price) || null, currency: offer?.priceCurrency ?? null, availability: offer?.availability ?? null });
  return own ? { name: own.name ?? null, offers: [own.offers].flat().map(offerOf) } : null;
};

operations.json =  () => {
  try {
    return JSON.parse((document.querySelector('body > pre') ?? document.body).textContent);
  } catch {
    throw new Mistake(`The page is ${document.contentType}, not JSON.`);
  }
};

function markdownTable(table) {
  const rows = Array.from(table.rows, row => `| ${Array.from(row.cells, cell => squeeze(markdownIn(cell)).replaceAll('|', '\\|')).join(' | ')} |`);
  return rows.toSpliced(1, 0, `|${' --- |'.repeat(table.rows[0]?.cells.length)}`).join('\n');
}

// Stands for a space that tidying must leave, as in code or a nested list.
const KEPT_SPACE = '\u0001';
const tidy = text => text.replace(/ *\n */g, '\n').replace(/ +/g, ' ').replace(/\n{3,}/g, '\n\n').trim();
const markdownIn = element => drawnChildren(element).map(markdownOf).join('');

function markdownOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeType === Node.TEXT_NODE ? node.data.replace(/\s+/g, ' ') : '';
  const [tag, style] = [node.localName, styleOf(node)];
  const aside = ['navigation', 'banner', 'contentinfo', 'complementary', 'search', 'dialog'].includes(roleOf(node));
  if (aside || style.display === 'none' || style.visibility !== 'visible' || secretFields.has(node)) return '';
  if (matches(node, 'script, style, noscript, select, textarea, button, svg, iframe')) return '';
  if (tag === 'br') return '\n';
  if (tag === 'img') return node.alt ? `![${squeeze(node.alt)}](${node.src.startsWith('data:') ? '' : node.src})` : '';
  if (tag === 'pre') return `\n\n\`\`\`\n${node.innerText.trimEnd().replaceAll(' ', KEPT_SPACE)}\n\`\`\`\n\n`;
  if (tag === 'table' && !node.querySelector('table')) return `\n\n${markdownTable(node)}\n\n`;
  const inside = markdownIn(node);
  const wrap = (before, after) => inside.replace(/\S(.*\S)?/s, text => before + squeeze(text) + after);
  if (tag === 'a' && /^https?:/.test(node.href)) return wrap('[', `](${node.href})`);
  const mark = { strong: '**', b: '**', em: '*', i: '*', code: '`', del: '~~', s: '~~' }[tag];
  if (mark) return wrap(mark, mark);
  if (/^h[1-6]$/.test(tag)) return `\n\n${'#'.repeat(Number(tag[1]))} ${squeeze(inside)}\n\n`;
  if (tag === 'blockquote') return `\n\n${tidy(inside).replace(/^/gm, '> ')}\n\n`;
  if (tag === 'li') {
    const bullet = node.parentElement?.localName === 'ol' ? `${childrenOf(node.parentElement).indexOf(node) + 1}.` : '-';
    return `\n${bullet} ${tidy(inside).replace(/\n+/g, `\n${KEPT_SPACE.repeat(bullet.length + 1)}`)}`;
  }
  return /^(inline|contents)/.test(style.display) ? inside : `\n\n${inside}\n\n`;
}

operations.readable = () => {
  const only = selector => (readOperations.count({ steps: [{ selector }] }) === 1 ? document.querySelector(selector) : null);
  const main = only('main, [role=main]') ?? only('article') ?? document.body;
  return main ? tidy(markdownIn(main)).replaceAll(KEPT_SPACE, ' ') : '';
};

// Adds the given items to this origin's local storage, and gives all that it holds.
operations.localStorage = (_, items) => {
  for (const [key, value] of Object.entries(items)) localStorage.setItem(key, value);
  return Object.fromEntries(Object.entries(localStorage));
};
