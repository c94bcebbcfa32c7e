// An MCP server that gives its tools one to a page, gains one when asked, and hangs or dies when asked.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const server = new Server({ name: 'moody', version: '1' }, { capabilities: { tools: { listChanged: true } } });
const tools = {
  pid: () => process.pid,
  'read.env': () => JSON.stringify(process.env),
  hang: () => new Promise(() => {}),
  die: () => process.stderr.write('out of tea', () => process.exit(1)) && new Promise(() => {}),
  async grow() {
    tools.grown = () => 'new';
    await server.sendToolListChanged();
  },
};

server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const [names, at] = [Object.keys(tools), Number(params?.cursor ?? 0)];
  return { tools: [{ name: names[at], inputSchema: { type: 'object' } }], nextCursor: at + 1 < names.length ? String(at + 1) : undefined };
});
server.setRequestHandler(CallToolRequestSchema, async ({ params }) => ({ content: [{ type: 'text', text: String(await tools[params.name]()) }] }));
await server.connect(new StdioServerTransport());
