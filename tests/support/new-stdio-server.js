// An MCP server on stdio that speaks only the protocol of 2026-07-28.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

serveStdio(() => {
  const server = new McpServer({ name: 'clock', version: '1' });
  server.registerTool('time', {}, () => ({ content: [{ type: 'text', text: 'teatime' }] }));
  return server;
}, { legacy: 'reject' });
