// What the benchmarks share: a site on loopback, and errand with a home of its own.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const PROGRAM = process.env.ERRAND ?? 'target/release/errand';
export const range = count => [...Array(count).keys()];
export const median = values => values.toSorted((a, b) => a - b)[values.length >> 1];

// Gives its address. It does not keep the process alive.
export async function serve(handler) {
  const server = createServer(handler).unref();
  await new Promise(listening => server.listen(0, '127.0.0.1', listening));
  return `http://127.0.0.1:${server.address().port}`;
}

export function newHome(variables = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'errand-bench-'));
  const env = { ...process.env, ERRAND_HOME: join(folder, 'home'), ...variables };
  const errand = async (...args) => JSON.parse((await promisify(execFile)(PROGRAM, [...args, '--json'], { env, maxBuffer: 1 << 28 })).stdout);
  const close = async () => {
    await errand('daemon', 'stop');
    rmSync(folder, { recursive: true });
  };
  return { folder, env, errand, close };
}

// The binary that errand uses, so that Playwright can use it too.
export const browserOf = async errand => / at ([^;]+)/.exec((await errand('doctor')).checks.find(check => check.name === 'browser').detail)[1];

// All that run for a home: the daemon and the browser by their variables, and then their descendants.
export function processesOf({ env }) {
  const read = (pid, file) => { try { return readFileSync(`/proc/${pid}/${file}`, 'latin1'); } catch { return ''; } };
  const all = readdirSync('/proc').map(Number).filter(pid => pid && read(pid, 'cmdline'));
  const found = new Set(all.filter(pid => (read(pid, 'environ') + read(pid, 'cmdline')).includes(env.ERRAND_HOME)));
  const parents = all.map(pid => [pid, Number(/^PPid:\s+(\d+)/m.exec(read(pid, 'status'))?.[1])]);
  for (const parent of found) parents.filter(([, own]) => own === parent).forEach(([pid]) => found.add(pid));
  return [...found];
}

// In MB, as the sum of each process's proportional share.
export function memoryOf(processes) {
  const share = pid => { try { return Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]); } catch { return 0; } };
  return Math.round(processes.reduce((sum, pid) => sum + share(pid), 0) / 1024);
}

// Gives a function that runs a task, with no process to start each time.
export async function throughApi(home) {
  const { url, token } = await home.errand('remote', 'enable', '--port', '19989');
  return async name => (await fetch(`${url}/tasks/${name}/runs`, { method: 'POST', headers: { authorization: `Bearer ${token}` } })).json();
}
