// RSS, Atom and JSON Feed, however the browser has chosen to show them.
import { Mistake, squeeze } from '../dom.js';
import { operations } from '../main.js';

const FEED_ROOTS = ['rss', 'feed', 'RDF'];

function xmlItem(item) {
  const parts = name => [...item.children].filter(child => child.localName === name);
  const text = (...names) => squeeze(names.flatMap(parts).find(part => part.textContent.trim())?.textContent ?? '');
  const alternate = parts('link').find(link => link.hasAttribute('href') && (link.getAttribute('rel') ?? 'alternate') === 'alternate');
  const link = alternate?.getAttribute('href') ?? text('link');
  return { id: text('guid', 'id'), title: text('title'), link, date: text('pubDate', 'published', 'updated', 'date') };
}

function feedItems() {
  const source = document.querySelector('body > pre')?.textContent.trim() ?? '';
  if (source.startsWith('{')) {
    const { version, items } = JSON.parse(source);
    if (!String(version).includes('jsonfeed')) return null;
    return items.map(item => ({ id: String(item.id ?? ''), title: item.title ?? '', link: item.url ?? '', date: item.date_published ?? '' }));
  }
  const parsed = source && new DOMParser().parseFromString(source, 'text/xml');
  if (parsed && parsed.querySelector('parsererror')) return null;
  const root = (parsed || document).documentElement;
  const feed = [root, document.querySelector('#webkit-xml-viewer-source-xml > *')].find(each => FEED_ROOTS.includes(each?.localName));
  return feed ? Array.from(feed.querySelectorAll('item, entry'), xmlItem) : null;
}

operations.feed = () => {
  const items = feedItems();
  if (!items) throw new Mistake('The page is not a feed.');
  return items.map(item => {
    const link = (item.link && URL.parse(item.link, location.href)?.href) || null;
    return { ...item, id: item.id || link || item.title, link };
  });
};
