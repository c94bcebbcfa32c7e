// An MCP server whose one tool has oneOf at the top of its schema, as servers built on a union type do.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const by = (name, type) => ({ properties: { [name]: { type } }, required: [name] });
const find = { name: 'find', inputSchema: { type: 'object', oneOf: [by('id', 'integer'), by('title', 'string')] } };

const server = new Server({ name: 'union', version: '1' }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [find] }));
server.setRequestHandler(CallToolRequestSchema, () => ({ content: [] }));
await server.connect(new StdioServerTransport());
