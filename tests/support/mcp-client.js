// The same, for a server on stdio and the official SDK. "changed" waits for the news that the tools have changed.
import { createInterface } from 'node:readline';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: 'test', version: '1' });
const changed = new Promise(resolve => client.setNotificationHandler(ToolListChangedNotificationSchema, resolve));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
for await (const line of createInterface({ input: process.stdin })) {
  const [method, params] = JSON.parse(line);
  console.log(JSON.stringify(await (method === 'changed' ? changed : client[method](params))));
}
await client.close();
