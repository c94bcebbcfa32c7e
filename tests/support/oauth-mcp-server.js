// An MCP server behind the official SDK's authorization server. It speaks only 2026-07-28 ("new") or only the protocols
// before it ("old"). Each refresh token works once. /_/ is for the test: it reads and sets the state.
import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { InvalidGrantError, InvalidTargetError, InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer as OldServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';

const [port, era, registration] = process.argv.slice(2);
const resource = new URL(`http://127.0.0.1:${port}/mcp`);
const state = { access: [], refresh: [], refreshes: 0, lifetime: 3600, refuses: false, isDown: false, tools: ['whoami'], versions: [] };
const own = { client_id: 'own', client_secret: 'own-secret', redirect_uris: ['http://localhost:19989/callback'] };
const [clients, codes] = [new Map([['own', own]]), new Map()];

function issue(asked) {
  if (asked?.href !== resource.href) throw new InvalidTargetError(`Not for ${asked}`);
  const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
  state.access.push(access_token);
  state.refresh.push(refresh_token);
  return { access_token, refresh_token, token_type: 'bearer', expires_in: state.lifetime };
}

const provider = {
  clientsStore: {
    getClient: id => clients.get(id),
    registerClient: registration === 'closed' ? undefined : client => clients.set(client.client_id, client) && client,
  },
  authorize(_, params, response) {
    const [code, back] = [randomUUID(), new URL(params.redirectUri)];
    codes.set(code, params);
    back.search = new URLSearchParams({ ...(state.refuses ? { error: 'access_denied' } : { code }), state: params.state });
    response.redirect(back.href);
  },
  challengeForAuthorizationCode: (_, code) => codes.get(code)?.codeChallenge,
  exchangeAuthorizationCode(_, code, __, redirectUri, asked) {
    if (codes.get(code)?.redirectUri !== redirectUri || !codes.delete(code)) throw new InvalidGrantError('Unknown code');
    return issue(asked);
  },
  async exchangeRefreshToken(_, token, __, asked) {
    state.refreshes++;
    if (state.isDown) throw new Error('Down for maintenance');
    if (!state.refresh.includes(token)) throw new InvalidGrantError(`${token} is revoked`);
    state.refresh = [];
    await setTimeout(300);
    return issue(asked);
  },
  verifyAccessToken(token) {
    if (!state.access.includes(token)) throw new InvalidTokenError('Unknown token');
    return { token, clientId: 'any', scopes: ['notes'], expiresAt: Date.now() / 1000 + 60 };
  },
};

function withTools(server) {
  const answer = () => ({ content: [{ type: 'text', text: `ada, by ${state.access.at(-1)}` }] });
  state.tools.forEach(name => server.registerTool(name, { annotations: { readOnlyHint: true } }, answer));
  return server;
}

const sessions = new Map();
const about = { name: 'notes', version: '1' };
const modern = createMcpHandler(() => withTools(new McpServer(about)), { legacy: 'reject' });
async function serve(request, response) {
  state.versions.push(request.headers['mcp-protocol-version']);
  if (era === 'new') return toNodeHandler(modern)(request, response, request.body);
  let transport = sessions.get(request.headers['mcp-session-id']);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized: id => sessions.set(id, transport) });
    await withTools(new OldServer(about)).connect(transport);
  }
  return transport.handleRequest(request, response, request.body);
}

const app = createMcpExpressApp();
app.use(mcpAuthRouter({ provider, issuerUrl: new URL(resource.origin), resourceServerUrl: resource, scopesSupported: ['notes'] }));
app.all('/mcp', requireBearerAuth({ verifier: provider, resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource) }), serve);
app.post('/_/', (request, response) => {
  response.json(Object.assign(state, request.body));
  if (request.body.tools) modern.notify.toolsChanged();
});
app.listen(Number(port), '127.0.0.1');
