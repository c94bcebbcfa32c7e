// Times whole runs of errand beside Playwright, turn by turn, on the same browser. docs/performance.md has the method.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as rest } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { chromium } from 'playwright-core';
import { browserOf, median, newHome, serve } from './support.js';

const ROUNDS = Number(process.argv[2] ?? 11);
const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join('');

const PAGES = {
  '/product': () => '<title>Lamp</title><h1>Lamp</h1><main></main><script src=/draw.js></script>',
  '/draw.js': () => 'document.querySelector("main").innerHTML = "<b id=cost>€40</b><p>Ships today</p>"',
  '/form': () => `<output>0</output>${repeat(10, n => `<div><label>Guest ${n} <input></label><label><input type=checkbox> Meal ${n}</label>
    <button onclick="document.querySelector('output').value++">Add ${n}</button></div>`)}`,
  '/list': () => `<ol>${repeat(300, n => `<li><a href=/part/${n}>Part ${n}</a> <span class=stock>${n}</span>`)}</ol>`,
  '/chapter': number => `<h1>${number}</h1><a href="?${Number(number) + 1}">Onward</a>`,
};

const CASES = {
  'check a page': ['/product', async page => [await page.title(), await page.locator('#cost').textContent(), await page.getByText('Ships today').isVisible()]],
  'thirty actions': ['/form', async page => {
    for (let n = 0; n < 10; n++) {
      await page.getByLabel(`Guest ${n}`).fill('Ada');
      await page.getByLabel(`Meal ${n}`).check();
      await page.getByRole('button', { name: `Add ${n}` }).click();
    }
    return page.textContent('output');
  }],
  'read 300 rows, one by one': ['/list', async page => {
    const parts = [];
    for (const row of await page.locator('li').all()) parts.push([await row.locator('a').getAttribute('href'), await row.locator('.stock').textContent()]);
    return parts;
  }],
  'follow ten links': ['/chapter?0', async page => {
    let read = '';
    for (let n = 1; n <= 10; n++) {
      await page.getByRole('link', { name: 'Onward' }).click();
      await page.waitForURL(`**/chapter?${n}`);
      read += await page.textContent('h1');
    }
    return read;
  }],
};

const site = await serve((request, response) => {
  const [path, query] = request.url.split('?');
  const isScript = path.endsWith('.js');
  response.writeHead(PAGES[path] ? 200 : 404, { 'content-type': `text/${isScript ? 'javascript' : 'html'}; charset=utf-8` });
  response.end((isScript ? '' : '<!doctype html>') + (PAGES[path]?.(query) ?? ''));
});
const { folder, errand, close } = newHome();

async function timed(work) {
  // The other side's clean-up must not land in this side's time.
  await rest(400);
  const started = performance.now();
  return { result: await work(), ms: performance.now() - started };
}

async function inPlaywright(browser, url, steps) {
  const page = await browser.newPage();
  await page.goto(url);
  const result = await steps(page);
  setTimeout(() => page.close(), 10);
  return result;
}

try {
  const browser = await chromium.launch({ executablePath: await browserOf(errand) });
  console.log(`${browser.version()}\n\n| Run | errand | Playwright | Ratio |\n|---|---|---|---|`);
  for (const [name, [path, steps]] of Object.entries(CASES)) {
    const [url, script] = [site + path, join(folder, 'script.js')];
    writeFileSync(script, `async function run(page, context) { await page.goto(context.url); return (${steps})(page); }`);
    const task = path.replace(/\W/g, '');
    await errand('add', task, '--script', script, '--url', url);
    const rounds = [];
    // In its first three runs a task is compared with plain HTTP.
    for (let round = -2; round <= ROUNDS; round++) {
      const ours = await timed(async () => (await errand('run', task)).result);
      const theirs = await timed(() => inPlaywright(browser, url, steps));
      if (!isDeepStrictEqual(ours.result, theirs.result)) throw new Error(`${name}: the results differ`);
      if (round > 0) rounds.push([ours.ms, theirs.ms, theirs.ms / ours.ms]);
    }
    const [ours, theirs, ratio] = [0, 1, 2].map(column => median(rounds.map(round => round[column])));
    console.log(`| ${name} | ${ours.toFixed(0)} ms | ${theirs.toFixed(0)} ms | ${ratio.toFixed(1)}x |`);
  }
  await rest(100);
  await browser.close();
} finally {
  await close();
}
