// Drives a relay with an off-the-shelf client: each line of stdin is [method, params], and gets one line of JSON.
import { createInterface } from 'node:readline';
import CDP from 'chrome-remote-interface';

const client = await CDP({ target: process.argv[2], local: true });
client.on('disconnect', () => process.exit());
await client.Page.enable();
for await (const line of createInterface({ input: process.stdin })) {
  const [method, params, awaited] = JSON.parse(line);
  const event = awaited && new Promise(resolve => client.once(awaited, resolve));
  const reply = await client.send(method, params).catch(error => ({ error: error.message }));
  await event;
  console.log(JSON.stringify(reply));
}
await client.close();
