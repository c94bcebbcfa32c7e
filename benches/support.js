// What the benchmarks share: a site on loopback, and errand with a home of its own.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const PROGRAM = process.env.ERRAND ?? 'target/release/errand';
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
