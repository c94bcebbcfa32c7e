// As mcp-client.js, but it speaks only the protocol of 2026-07-28, where changes come by subscriptions/listen.
import { createInterface } from 'node:readline';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
const changed = new Promise(resolve => client.setNotificationHandler('notifications/tools/list_changed', resolve));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listen({ toolsListChanged: true });
for await (const line of createInterface({ input: process.stdin })) {
  const [method, params] = JSON.parse(line);
  console.log(JSON.stringify(await (method === 'changed' ? changed : client[method](params))));
}
await client.close();
