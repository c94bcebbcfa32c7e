// Price checks without a browser, beside Playwright and changedetection.io. docs/performance.md has the method.
import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as rest } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { browserOf, memoryOf, newHome, processesOf, range, serve, throughApi } from './support.js';

const SECONDS = Number(process.env.DURATION ?? 30);
const PRICE = 89.5;
const WORDS = 'oak lamp linen shade brass switch warm light table desk reading corner'.split(' ');
const prose = (seed, count) => range(count).map(at => WORDS[(seed * 7 + at * 5) % WORDS.length]).join(' ');

// A shop's page in the usual proportions: menus, teasers and reviews, with half of its bytes in scripts and styles.
const PAGE = `<!doctype html><html lang=en><meta charset=utf-8><title>Reading lamp | Shop</title>
<style>${range(900).map(n => `.c${n} .part { margin: ${n % 9}px; color: #${String(n).padStart(3, '0')}; display: ${n % 7 ? 'block' : 'flex'} }`).join('\n')}</style>
<script>const state = ${JSON.stringify(range(1100).map(n => ({ id: n, name: prose(n, 6), text: prose(n + 1, 12), stock: n % 5 })))}; const visit = 'TOKEN';</script>
<script type=application/ld+json>{"@type": "Product", "name": "Reading lamp", "offers": {"price": ${PRICE}, "priceCurrency": "USD"}}</script>
<header><nav><ul>${range(450).map(n => `<li class="menu-item c${n}"><a class=part href="/range/${n}">${prose(n, 2)}</a></li>`).join('')}</ul></nav></header>
<main><h1>Reading lamp</h1><p class=price>$${PRICE.toFixed(2)}</p><p>In stock</p><button>Add to cart</button><p>Visit TOKEN</p>
<h2>Reviews</h2>${range(250).map(n => `<article class="review c${n}"><h3>${prose(n, 4)}</h3><div class=part><span>${n % 5 + 1} of 5</span><p>${prose(n, 70)}</p></div></article>`).join('')}
<h2>You may also like</h2><div>${range(120).map(n => `<div class="card c${n}"><a class=part href="/item/${n}"><h3>${prose(n, 3)}</h3></a><span class=price>$${n + 10}.00</span><button>Add to cart</button></div>`).join('')}</div></main>`;
const [head, middle, tail] = PAGE.split('TOKEN').map(part => Buffer.from(part));

let loads = 0;
const site = await serve((_, response) => {
  const token = Buffer.from(String(++loads));
  response.setHeader('content-type', 'text/html').end(Buffer.concat([head, token, middle, token, tail]));
});

// Checks a minute.
async function rateOf(lanes, check) {
  await Promise.all(range(lanes).map(check));
  let done = 0;
  const started = performance.now();
  await Promise.all(range(lanes).map(async lane => { for (; performance.now() < started + SECONDS * 1000; done++) await check(lane); }));
  return Math.round(done * 60_000 / (performance.now() - started));
}

// In milliseconds: the daemon, its readers, and the workers that have ended.
function processorTimes(home, daemon) {
  const ticks = pid => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15).map(tick => tick * 10);
  const isReader = pid => { try { return readFileSync(`/proc/${pid}/cmdline`, 'latin1').includes('__reader'); } catch { return false; } };
  const [own, readers] = [ticks(daemon), processesOf(home).filter(isReader).map(ticks)];
  return [own[0] + own[1], readers.reduce((sum, [user, system]) => sum + user + system, 0), own[2] + own[3]];
}

async function errandRate(lanes, ...flags) {
  const home = newHome();
  for (const lane of range(lanes)) await home.errand('new', '--watch', 'price', '--url', site, '--name', `t${lane}`, '--manual', '--yes', ...flags);
  const run = await throughApi(home);
  let [checks, inBrowser] = [0, 0];
  const check = async lane => {
    const { result, fetched_by } = await run(`t${lane}`);
    if (result?.price !== PRICE) throw new Error(`errand read ${JSON.stringify(result)}`);
    [checks, inBrowser] = [checks + 1, inBrowser + (fetched_by === 'browser')];
  };
  for (let earning = 3; earning > 0; earning--) await Promise.all(range(lanes).map(check));
  [checks, inBrowser] = [0, 0];
  const { pid } = await home.errand('daemon', 'status');
  const before = processorTimes(home, pid);
  const rate = await rateOf(lanes, check);
  const times = processorTimes(home, pid).map((time, part) => ((time - before[part]) / checks).toFixed(1));
  const browser = await browserOf(home.errand);
  await home.close();
  return { rate, times, browser, audits: `${inBrowser} of ${checks}` };
}

async function playwrightRate(executablePath) {
  const browser = await chromium.launch({ executablePath });
  const rate = await rateOf(4, async () => {
    const page = await browser.newPage();
    await page.goto(site);
    if (await page.locator('.price').first().textContent() !== `$${PRICE.toFixed(2)}`) throw new Error('Playwright read another price');
    await page.close();
  });
  await browser.close();
  return rate;
}

// Its plain fetcher with a CSS filter, in its own scheduler. A check counts when the site has been asked.
async function changedetectionRate(program) {
  const { folder, close } = newHome();
  const [data, api] = [join(folder, 'data'), 'http://127.0.0.1:19990/api/v1'];
  mkdirSync(data);
  const headers = { 'x-api-key': 'unused' };
  const application = { api_access_token_enabled: false, fetch_backend: 'html_requests' };
  writeFileSync(join(data, 'url-watches.json'), JSON.stringify({ watching: {}, settings: { application } }));
  const env = { ...process.env, ALLOW_IANA_RESTRICTED_ADDRESSES: 'true', DISABLE_VERSION_CHECK: 'true', MINIMUM_SECONDS_RECHECK_TIME: '1', LOGGER_LEVEL: 'ERROR' };
  const child = spawn(program, ['-h', '127.0.0.1', '-p', '19990', '-d', data], { env, stdio: 'ignore' });
  try {
    for (let tries = 0; !(await fetch(`${api}/watch`, { headers }).catch(() => null))?.ok; tries++) {
      if (tries === 120) throw new Error('changedetection.io did not start');
      await rest(500);
    }
    for (const n of range(200)) {
      const watch = { url: `${site}/${n}`, include_filters: ['main > .price'], time_between_check_use_default: false, time_between_check: { seconds: 1 } };
      const answer = await fetch(`${api}/watch`, { method: 'POST', headers: { ...headers, 'content-type': 'application/json' }, body: JSON.stringify(watch) });
      if (!answer.ok) throw new Error(await answer.text());
    }
    await rest(10_000);
    const before = loads;
    await rest(SECONDS * 1000);
    const watches = Object.values(await (await fetch(`${api}/watch`, { headers })).json());
    if (watches.some(watch => watch.last_error)) throw new Error(`changedetection.io has failed: ${watches.find(watch => watch.last_error).last_error}`);
    return (loads - before) * 60 / SECONDS;
  } finally {
    child.kill('SIGKILL');
    await close();
  }
}

const PARTS = {
  async rate() {
    console.log(`a page of ${Math.round(PAGE.length / 1024)} KB`);
    const { rate, times, browser } = await errandRate(8, '--fetch', 'http');
    console.log(`errand between audits: ${rate} checks a minute; each takes ${times[0]} ms in the daemon, ${times[1]} in a reader and ${times[2]} in a worker`);
    const audited = await errandRate(8);
    console.log(`errand with audits: ${audited.rate} checks a minute, ${audited.audits} in the browser`);
    const rivals = [['Playwright', await playwrightRate(browser)]];
    if (process.env.CHANGEDETECTION) rivals.push(['changedetection.io', await changedetectionRate(process.env.CHANGEDETECTION)]);
    for (const [name, own] of rivals) console.log(`${name}: ${own} checks a minute; errand does ${(rate / own).toFixed(1)}x, and ${(audited.rate / own).toFixed(1)}x with audits`);
  },

  // One round of 1,000 watches that are due every five minutes.
  async memory() {
    const home = newHome();
    await home.errand('config', 'limits.host_gap_seconds', '0');
    const started = performance.now();
    for (const n of range(1000)) {
      await rest(started + n * 300 / Number(process.env.SPEED ?? 1) - performance.now());
      await home.errand('new', '--watch', 'price', '--fetch', 'http', '--url', `${site}/${n}`, '--name', `t${n}`, '--every', `${300 / Number(process.env.SPEED ?? 1)}s`, '--yes');
    }
    let [peak, browsers] = [0, 0];
    const commandOf = pid => { try { return readFileSync(`/proc/${pid}/cmdline`, 'latin1'); } catch { return ''; } };
    for (const before = loads; loads < before + 1000; await rest(500)) {
      const all = processesOf(home);
      [peak, browsers] = [Math.max(peak, memoryOf(all)), Math.max(browsers, all.filter(pid => commandOf(pid).includes('--user-data-dir')).length)];
    }
    const good = (await home.errand('ls')).filter(task => task.last_run?.result?.price === PRICE).length;
    console.log(`1,000 watches: at most ${peak} MB in all, ${browsers} browser processes, ${good} with the right price`);
    await home.close();
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) await PARTS[name]();
