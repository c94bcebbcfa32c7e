// Times a job of four independent nodes, side by side and in turn. docs/performance.md has the method.
import { json } from 'node:stream/consumers';
import { setTimeout as rest } from 'node:timers/promises';
import { median, newHome, serve } from './support.js';

const [ROUNDS, LATENCY_MS, PAGES] = [3, 1000, 10];
const call = (name, args) => ({ index: 0, id: name, type: 'function', function: { name, arguments: JSON.stringify(args) } });

function nextCall({ messages }) {
  const shop = messages[1].content.match(/^Read shop (\d)/)?.[1];
  const page = Number(messages.at(-1).content.match?.(/^url: .*page=(\d+)/m)?.[1] ?? 0);
  if (shop && page < PAGES) return call('page_goto', { url: `${site}/?shop=${shop}&page=${page + 1}` });
  if (shop || messages.some(message => message.role === 'tool')) return call('finish', { answer: 'Read.', complete: true });
  return call('spawn', { nodes: [1, 2, 3, 4].map(n => ({ id: `n${n}`, title: `Shop ${n}`, goal: `Read shop ${n}`, dependsOn: [] })) });
}

const site = await serve(async (request, response) => {
  if (request.method === 'GET') return response.setHeader('content-type', 'text/html').end(`<h1>${request.url}</h1>`);
  const [asked] = await Promise.all([json(request), rest(LATENCY_MS)]);
  const choice = { index: 0, delta: { tool_calls: [nextCall(asked)] }, finish_reason: 'tool_calls' };
  response.setHeader('content-type', 'text/event-stream').end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
});

const { errand, close } = newHome({ ERRAND_MODEL: 'bench', ERRAND_BASE_URL: `${site}/v1` });
await errand('config', 'agent.memory', 'false');
const seconds = { 4: [], 1: [] };
for (let round = 0; round < ROUNDS; round++) {
  for (const [agents, times] of Object.entries(seconds)) {
    await errand('config', 'limits.parallel_agents', agents);
    const started = performance.now();
    const job = await errand('do', 'Compare the shops', '--mode', 'swarm', '--allow', '127.0.0.1');
    if (job.nodes.filter(node => node.state === 'ok').length !== 4) throw new Error(JSON.stringify(job));
    times.push((performance.now() - started) / 1000);
  }
}
await close();
const [together, inTurn] = [median(seconds[4]), median(seconds[1])];
console.log(`four nodes: ${together.toFixed(1)} s side by side, ${inTurn.toFixed(1)} s in turn, ${(inTurn / together).toFixed(2)}x`);
