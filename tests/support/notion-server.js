// Notion, as far as errand uses it. Routes and parameters are checked against the official SDK's own tables, and sizes
// and pace against the documented limits. /_/ is for the test: it reads and edits as a person would.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Client } from '@notionhq/client';
import endpoints from '@notionhq/client/build/src/api-endpoints.js';

const PAGE_SIZE = 2;
const state = { databases: [], pages: [], faults: [], offline: false, throttled: 0, overloaded: 0, token: 'ntn_token', refresh: null };
let [recent, notBefore] = [[], 0];

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function richText(pieces) {
  if (pieces.length > 100 || pieces.some(piece => piece.text.content.length > 2000)) throw new Refusal(400, 'rich text is too long');
  return pieces.map(piece => ({ ...piece, plain_text: piece.text.content }));
}

const bare = id => id.replaceAll('-', '');
function find(list, id, key = 'id') {
  const found = list.find(each => bare(each[key]) === bare(id) && !each.in_trash);
  if (!found) throw new Refusal(404, 'Could not find it');
  return found;
}

function paged(all, cursor) {
  const from = cursor ? all.findIndex(each => each.id === cursor) : 0;
  const next = all[from + PAGE_SIZE]?.id ?? null;
  return { object: 'list', results: all.slice(from, from + PAGE_SIZE), next_cursor: next, has_more: next !== null };
}

function setProperties(page, properties = {}) {
  const schema = page.source ? find(state.databases, page.source, 'source').properties : { title: { title: {} } };
  for (const [key, value] of Object.entries(properties)) {
    const name = Object.keys(schema).find(each => each === key || (key === 'title' && schema[each].title));
    const [type] = Object.keys(value);
    if (!schema[name]?.[type]) throw new Refusal(400, `${key} is not a property of the type ${type}`);
    page.properties[name] = { type, [type]: richText(value[type]) };
  }
  return page;
}

const shown = database => ({ object: 'database', id: database.id, data_sources: [{ id: database.source, name: database.title }] });
const routes = {
  listBlockChildren: (_, { start_cursor }) => paged(state.databases.filter(each => !each.in_trash).map(({ id, title }) => ({ id, type: 'child_database', child_database: { title } })), start_cursor),
  getDatabase: id => shown(find(state.databases, id)),
  createDatabase(_, { title, initial_data_source: { properties } }) {
    state.databases.push({ id: randomUUID(), source: randomUUID(), title: richText(title)[0].plain_text, properties });
    return shown(state.databases.at(-1));
  },
  queryDataSource: (id, { start_cursor }) => find(state.databases, id, 'source') && paged(state.pages.filter(page => page.source === id && !page.in_trash), start_cursor),
  createPage(_, { parent, properties, markdown }) {
    const id = randomUUID();
    state.pages.push(setProperties({ object: 'page', id, url: `https://www.notion.so/${bare(id)}`, source: parent.data_source_id, markdown, properties: {} }, properties));
    return state.pages.at(-1);
  },
  updatePage: (id, { properties, in_trash }) => Object.assign(setProperties(find(state.pages, id), properties), { in_trash }),
  search: (_, { query }) => paged(state.pages.filter(page => page.properties.title?.title[0].plain_text.includes(query))),
  getPageMarkdown: id => ({ object: 'page_markdown', markdown: find(state.pages, id).markdown, truncated: false }),
  updatePageMarkdown: (id, { insert_content }) => ({ markdown: (find(state.pages, id).markdown += `\n${insert_content.content}`) }),
};

const REDIRECT = 'http://localhost:19989/callback';
function authorize({ client_id, response_type, owner, redirect_uri, state }) {
  const isRight = client_id === 'integration' && response_type === 'code' && owner === 'user' && redirect_uri === REDIRECT;
  return isRight ? `${REDIRECT}?${new URLSearchParams({ code: 'granted', state })}` : '/refused';
}

function issueTokens(request, body) {
  if (request.headers.authorization !== `Basic ${btoa('integration:secret_1')}`) throw new Refusal(401, 'invalid_client');
  if (!Object.keys(body).every(key => endpoints.oauthToken.bodyParams.includes(key))) throw new Refusal(400, 'not in the SDK');
  const isGranted = body.grant_type === 'refresh_token' ? body.refresh_token === state.refresh : body.code === 'granted' && body.redirect_uri === REDIRECT;
  if (!isGranted) throw new Refusal(401, 'invalid_grant');
  Object.assign(state, { token: `ntn_${randomUUID()}`, refresh: `nrt_${randomUUID()}` });
  return { access_token: state.token, refresh_token: state.refresh, token_type: 'bearer', bot_id: randomUUID() };
}

function answer(request, url, body) {
  if (url.pathname === `/v1/${endpoints.oauthToken.path()}`) return issueTokens(request, body);
  if (state.offline) throw new Refusal(503, 'Unavailable');
  if (request.headers.authorization !== `Bearer ${state.token}`) throw new Refusal(401, 'API token is invalid');
  if (request.headers['notion-version'] !== Client.defaultNotionVersion) throw new Refusal(400, 'another version');
  recent = [...recent.filter(at => Date.now() - at < 1000), Date.now()];
  if (recent.length > 4 || Date.now() < notBefore) throw new Refusal(400, 'too fast');
  if (state.throttled-- > 0) {
    notBefore = Date.now() + 900;
    throw new Refusal(429, 'Rate limited');
  }
  if (state.overloaded-- > 0) throw new Refusal(529, 'Service overloaded');
  const id = url.pathname.split('/')[3];
  const name = Object.keys(routes).find(each => endpoints[each].method === request.method.toLowerCase() && `/v1/${endpoints[each].path(new Proxy({}, { get: () => id }))}` === url.pathname);
  const query = Object.fromEntries(url.searchParams);
  const isKnown = (given, kind) => Object.keys(given).every(key => endpoints[name][kind].includes(key));
  if (!name || !isKnown(body, 'bodyParams') || !isKnown(query, 'queryParams')) throw new Refusal(400, `not in the SDK: ${url.pathname}`);
  return routes[name](id, { ...body, ...query });
}

createServer(async (request, response) => {
  const [url, body] = [new URL(request.url, 'http://x'), await json(request).catch(() => ({}))];
  const send = (status, value) => response.writeHead(status, { 'content-type': 'application/json', 'retry-after': '1' }).end(JSON.stringify(value));
  if (url.pathname.startsWith('/_/')) return send(200, Object.assign(state, body));
  if (url.pathname === '/v1/oauth/authorize') return response.writeHead(302, { location: authorize(Object.fromEntries(url.searchParams)) }).end();
  try {
    send(200, answer(request, url, body));
  } catch (error) {
    if ((error.status ?? 400) === 400) state.faults.push(error.message);
    send(error.status ?? 500, { object: 'error', message: error.message });
  }
}).listen(Number(process.argv[2]), '127.0.0.1');
