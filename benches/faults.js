// Kills at random, a full disk and a jumping clock. Each part throws if errand has lost or repeated anything.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as rest } from 'node:timers/promises';
import { newHome, processesOf, serve } from './support.js';

const COUNT = 'const n = context.state.n = (context.state.n ?? 0) + 1; await context.notify(n); return n;';
const KILLS = Number(process.env.KILLS ?? 1000);
const ROWS = 20;
const PAY = "page.setDefaultTimeout(10000); await page.fill('[name=who]', context.inputs.who); await page.click('#pay'); await page.waitForURL('**/pay?*');";
const [delivered, bought, paid] = [new Set(), [], new Map()];
let design = 0;
const site = await serve(async (request, response) => {
  if (request.url === '/hook') delivered.add((await json(request).catch(() => ({}))).body);
  if (request.url.startsWith('/buy')) bought.push(request.url);
  const who = /^\/pay\?who=(.*)/.exec(request.url)?.[1];
  if (who) paid.set(who, (paid.get(who) ?? 0) + 1);
  await rest(30);
  response.setHeader('content-type', 'text/html').end(`<h1>Lamp</h1><p>Price: <b id=cost${design} class=price>$40</b></p><form method=post action=/buy><button>Buy</button></form><form action=/pay><input name=who><input id=pay type=submit></form>`);
});

async function add({ folder, errand }, name, body, ...flags) {
  writeFileSync(join(folder, 'script.js'), `async function run(page, context) { page.setDefaultTimeout(700); await page.goto(context.url); ${body} }`);
  await errand('add', name, '--script', join(folder, 'script.js'), '--url', site, ...flags);
}

// A run that fails is an answer too.
const tolerant = errand => (...args) => errand(...args).catch(error => JSON.parse(error.stdout || '{}'));

async function until(what, holds) {
  for (const end = Date.now() + 150_000; !(await holds()); await rest(500)) assert(Date.now() < end, `gave up waiting for ${what}`);
}

// Adds tasks whose rows each submit a form once, and acts as the user who enables one again when a kill has paused it.
async function payRows(home, goesOn) {
  const [call, file, everyone] = [tolerant(home.errand), join(home.folder, 'rows.csv'), []];
  for (let batch = 0; goesOn(); batch++) {
    const [name, people] = [`rows${batch}`, Array.from({ length: ROWS }, (_, row) => `${batch}-${row}`)];
    writeFileSync(file, ['who', ...people].join('\n'));
    everyone.push(...people);
    await until(name, async () => {
      const task = await call('show', name);
      if (task.error?.kind === 'not_found') await add({ ...home, errand: call }, name, PAY, '--inputs', file, '--every', '1s', '--once-per', 'year');
      if (task.enabled === false) await call('enable', name);
      return task.rests_until;
    });
  }
  return everyone;
}

// A row may be submitted again only after the user was told to check it, or that it had failed.
function assertPaidOnce(everyone, runs) {
  const isKill = error => ['interrupted', 'browser', 'daemon'].includes(error.kind);
  const wasTold = (run, who) =>
    run.notifications.some(({ body }) => body.split('\n').includes(`Check whether this row went through: ${who}`)) ||
    run.rows?.some(({ inputs, error }) => inputs.who === who && error && !isKill(error));
  for (const who of everyone) {
    assert(paid.get(who) >= 1, `${who} was lost`);
    assert(paid.get(who) <= 1 + runs.filter(run => wasTold(run, who)).length, `${who} was repeated`);
  }
}

const PARTS = {
  async kills() {
    const home = newHome();
    const call = tolerant(home.errand);
    for (const setting of [['alerts.per_hour', '1000000'], ['limits.runs_kept', '1000000'], ['limits.host_gap_seconds', '0'], ['desktop', 'false']]) await home.errand('config', ...setting);
    await home.errand('channel', 'add', 'hook', '--webhook', `${site}/hook`);
    await add(home, 'count', COUNT);
    await add(home, 'buy', "await page.click('button'); await page.waitForURL('**/buy'); return 1;", '--every', '1d');
    await add(home, 'mended', "return page.textContent('#cost0');");
    await home.errand('run', 'mended');
    const [acknowledged, kills] = [[], { 'daemon run': 0, 'user-data-dir': 0, '__worker': 0 }];
    const total = () => Object.values(kills).reduce((a, b) => a + b);
    const lanes = ['count', 'buy', 'mended'].map(async name => {
      while (total() < KILLS) {
        const [before, run] = [bought.length, await call('run', name)];
        if (run.id) acknowledged.push(run);
        if (name === 'buy' && run.status === 'ok') assert(bought.length > before);
        if (run.healed) design++;
      }
    });
    const paying = payRows(home, () => total() < KILLS);
    for (design++; total() < KILLS; await rest(Math.random() * 1200)) {
      const kind = Object.keys(kills)[total() % 3];
      const isMeant = pid => { try { const line = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' '); return line.includes(kind) && !line.includes('--type='); } catch { return false; } };
      const victims = processesOf(home).filter(isMeant);
      try { kills[kind] += process.kill(victims[Math.floor(Math.random() * victims.length)], 'SIGKILL'); } catch { /* There is none just now. */ }
    }
    const [everyone] = await Promise.all([paying, ...lanes]);
    const runs = await home.errand('runs', '-n', '1000000');
    const of = name => runs.filter(run => run.task === name);
    for (const run of acknowledged) assert.deepEqual(runs.find(stored => stored.id === run.id), run);
    const counted = of('count').filter(run => run.status === 'ok').map(run => run.result).reverse();
    assert.deepEqual(counted, counted.map((_, at) => at + 1));
    assert.equal((await home.errand('show', 'count')).state.n, counted.length);
    assert(runs.every(run => (run.trigger === 'manual' || run.task.startsWith('rows')) && !['queued', 'running'].includes(run.status)));
    assertPaidOnce(everyone, runs);
    assert(bought.length <= of('buy').filter(run => run.acted).length);
    await until('every alert', () => counted.every(n => delivered.has(String(n))));
    await home.errand('daemon', 'stop');
    await until('every process to end', () => processesOf(home).length === 0);
    const pauses = runs.filter(run => run.task.startsWith('rows') && run.notifications.some(({ body }) => body.includes('paused'))).length;
    const failures = [...new Set(runs.filter(run => run.error).map(run => `${run.status}: ${run.error.kind}`))];
    console.log(`kills: ${total()} amid ${runs.length} runs, ${runs.filter(run => run.healed).length} repairs, ${counted.length} alerts, ${bought.length} actions and ${everyone.length} rows, ${pauses} of whose runs waited for the user (${failures.join(', ')})`);
    await home.close();
  },

  // It mounts a small disk, so run it as root, or under `unshare -rm`.
  async disk() {
    const home = newHome();
    const [data, call] = [home.env.ERRAND_HOME, tolerant(home.errand)];
    mkdirSync(data);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=200m,mode=700', 'tmpfs', data]);
    await add(home, 'count', COUNT);
    let last = await home.errand('run', 'count');
    assert.throws(() => writeFileSync(join(data, 'filler'), Buffer.alloc(200 << 20)), /ENOSPC/);
    let refusal;
    await until('a write to fail', async () => {
      const run = await call('run', 'count');
      if (run.status === 'ok') last = run;
      return (refusal = run.error)?.kind === 'storage';
    });
    rmSync(join(data, 'filler'));
    let run;
    await until('errand to go on by itself', async () => (run = await call('run', 'count')).status === 'ok');
    assert.equal(run.result, last.result + 1);
    console.log(`full disk: "${refusal.message}" With room again, it went on from ${last.result} to ${run.result}.`);
    await home.errand('daemon', 'stop');
    execFileSync('umount', ['--lazy', data]);
    await home.close();
  },

  async clock() {
    const home = newHome();
    const clock = join(home.folder, 'clock');
    const library = readdirSync('/usr/lib').map(folder => `/usr/lib/${folder}/faketime/libfaketimeMT.so.1`).find(existsSync);
    // The browser goes by the real clock.
    writeFileSync(join(home.folder, 'browser'), '#!/bin/sh\nunset LD_PRELOAD\nexec chromium-headless-shell "$@"', { mode: 0o755 });
    Object.assign(home.env, { LD_PRELOAD: library, FAKETIME_TIMESTAMP_FILE: clock, FAKETIME_NO_CACHE: '1', FAKETIME_DONT_FAKE_MONOTONIC: '1', ERRAND_BROWSER: join(home.folder, 'browser') });
    writeFileSync(clock, '+0');
    await add(home, 'count', COUNT, '--every', '1h');
    const good = async () => (await home.errand('runs')).filter(run => run.status === 'ok').length;
    for (const [hours, runs] of [[240, 1], [-240, 1], [-238, 2]]) {
      writeFileSync(clock, `${hours > 0 ? '+' : ''}${hours}h`);
      await rest(65_000);
      assert.equal(await good(), runs, `at ${hours} h`);
    }
    console.log('clock: ten days ahead gave one run, twenty back gave none, and the hourly schedule went on from there');
    await home.close();
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) await PARTS[name]();
