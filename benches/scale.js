// An idle daemon, a large store, the rate of page checks, and a long row of runs. docs/performance.md has the method.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as rest } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { PROGRAM, browserOf, median, memoryOf, newHome, processesOf, range, serve, throughApi } from './support.js';

const PAGE = '<!doctype html><title>Lamp</title><h1>Lamp</h1><main></main><script>document.querySelector("main").innerHTML = "<b id=cost>40</b>"</script>';
const site = await serve((_, response) => response.setHeader('content-type', 'text/html').end(PAGE));
const check = async page => Number(await page.locator('#cost').textContent());
const field = (file, name) => Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(readFileSync(file, 'utf8'))?.[1] ?? 0);
const megabytes = path => Math.round(parseInt(execFileSync('du', ['-sk', path])) / 1024);

async function addTask({ folder, errand }, name, ...flags) {
  writeFileSync(join(folder, 'check.js'), `async function run(page, context) { await page.goto(context.url); return (${check})(page); }`);
  await errand('add', name, '--script', join(folder, 'check.js'), '--url', site, ...flags);
}

function milliseconds(env, ...command) {
  const started = performance.now();
  const { status, stderr } = spawnSync(command[0], command.slice(1), { env, stdio: ['ignore', 'ignore', 'pipe'] });
  if (status !== 0) throw new Error(String(stderr));
  return performance.now() - started;
}

async function untilOutput(env, program, ...args) {
  await rest(500);
  const [started, child] = [performance.now(), spawn(program, args, { env })];
  const ended = once(child, 'exit');
  await once(child.stdout, 'data');
  const taken = performance.now() - started;
  if ((await ended)[0] !== 0) throw new Error(`${program} has failed`);
  return taken;
}

// One real task and its run, multiplied in a backup.
async function filledHome(tasks, runsEach) {
  const home = newHome();
  const [backup, unpacked] = [join(home.folder, 'backup'), join(home.folder, 'unpacked')];
  await addTask(home, 'task', '--every', '30d');
  const run = await home.errand('run', 'task');
  await home.errand('backup', backup);
  mkdirSync(unpacked);
  execFileSync('tar', ['xzf', backup, '-C', unpacked]);
  const lines = readFileSync(join(unpacked, 'records'), 'utf8').trimEnd().split('\n');
  const id = number => (0x1000000000 + number).toString(16).padStart(12, '0');
  writeFileSync(join(unpacked, 'records'), '');
  // The copies of two batches of one log would be out of order, so only the first is kept.
  const firstLog = lines.find(line => line.startsWith('log/'));
  for (const line of lines.filter(each => each === firstLog || !each.startsWith('log/'))) {
    const copies = line.includes(run.id) && !line.startsWith('memory') || line.startsWith('point') ? runsEach : 1;
    const copy = (task, at) => line.replaceAll(run.task_id, id(task)).replaceAll(run.id, id(tasks + task * runsEach + at))
      .replace(/(?<=^name\/|"(?:name|task)":")task/g, `task-${String(task).padStart(5, '0')}`).replace(/(?<=^point\/\w+\/)\d+/, String(at).padStart(20, '0'));
    const isOfTask = line.includes(run.task_id) || line.includes(run.id);
    for (const task of range(isOfTask ? tasks : 1)) appendFileSync(join(unpacked, 'records'), range(copies).map(at => `${copy(task, at)}\n`).join(''));
  }
  execFileSync('tar', ['-I', 'gzip -1', '-cf', backup, '-C', unpacked, 'format', 'records']);
  await home.errand('restore', backup, '--yes');
  return home;
}

async function checking(home) {
  const start = await throughApi(home);
  return async name => {
    const run = await start(name);
    if (run.result !== 40) throw new Error(JSON.stringify(run));
  };
}

// Four at once, for half a minute.
async function rateOf(work, processes) {
  await Promise.all(range(4).map(work));
  let [done, peak] = [0, 0];
  const [end, sampler] = [performance.now() + 30_000, setInterval(() => (peak = Math.max(peak, memoryOf(processes()))), 2000)];
  await Promise.all(range(4).map(async lane => { for (; performance.now() < end; done++) await work(lane); }));
  clearInterval(sampler);
  return `${done * 2} checks a minute, at most ${peak} MB`;
}

const PARTS = {
  async idle() {
    const home = await filledHome(1000, 1);
    await home.errand('runs', 'task-00000');
    const { pid } = await home.errand('daemon', 'status');
    const wakings = () => readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + field(`/proc/${pid}/task/${thread}/status`, 'voluntary_ctxt_switches'), 0);
    await rest(30_000);
    const before = wakings();
    await rest(180_000);
    const [resident, own] = ['VmRSS', 'RssAnon'].map(name => (field(`/proc/${pid}/status`, name) / 1024).toFixed(1));
    console.log(`idle: ${resident} MB resident (${own} its own), ${processesOf(home).length} process, ${((wakings() - before) / 3).toFixed(1)} context switches a minute`);
    await home.close();
  },

  async store() {
    for (const tasks of process.env.TASKS ? [Number(process.env.TASKS)] : [1000, 10_000]) {
      const home = await filledHome(tasks, 100);
      const time = (...args) => milliseconds(home.env, PROGRAM, ...args);
      const start = median(range(5).map(() => (time('daemon', 'stop'), time('show', 'task-00007'))));
      await rest(3000);
      const times = [['ls'], ['ls', '--json'], ['runs', 'task-00007'], ['runs']].map(args => `${args.join(' ')} ${median(range(7).map(() => time(...args))).toFixed(0)} ms`);
      console.log(`${tasks} tasks, ${tasks * 100} runs, ${megabytes(join(home.folder, 'home/store'))} MB: start ${start.toFixed(0)} ms, ${times.join(', ')}`);
      await home.close();
    }
  },

  async rate() {
    const home = newHome();
    const executablePath = await browserOf(home.errand);
    for (const lane of range(4)) await addTask(home, `t${lane}`);
    const run = await checking(home);
    let checks = 0;
    console.log(`errand: ${await rateOf(lane => (checks++, run(`t${lane}`)), () => processesOf(home))}`);
    // In hundredths of a second: the daemon's own two times, and those of the workers that have ended.
    const ticks = readFileSync(`/proc/${(await home.errand('daemon', 'status')).pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15).map(Number);
    const [daemon, worker] = [0, 2].map(at => ((ticks[at] + ticks[at + 1]) * 10 / checks).toFixed(1));
    console.log(`processor time of a check: ${daemon} ms in the daemon, ${worker} ms in its worker`);
    await home.errand('daemon', 'stop');

    const rival = newHome();
    const browser = await chromium.launch({ executablePath, env: rival.env });
    const visit = async () => {
      const page = await browser.newPage();
      await page.goto(site);
      await check(page);
      await page.close();
    };
    console.log(`Playwright: ${await rateOf(visit, () => [process.pid, ...processesOf(rival)])}`);
    await browser.close();
    await Promise.all([home.close(), rival.close()]);
  },

  async cold() {
    const home = newHome();
    await addTask(home, 'task');
    const script = `import { chromium } from 'playwright-core'; const browser = await chromium.launch({ executablePath: ${JSON.stringify(await browserOf(home.errand))} });
      const page = await browser.newPage(); await page.goto('${site}'); console.log(await (${check})(page)); await browser.close();`;
    const rounds = [];
    for (const round of range(8)) {
      await home.errand('daemon', 'stop');
      const ours = await untilOutput(home.env, PROGRAM, 'run', 'task', '--json');
      await home.errand('daemon', 'stop');
      if (round > 0) rounds.push([ours, await untilOutput(home.env, process.execPath, '--input-type=module', '-e', script)]);
    }
    const [ours, theirs] = [0, 1].map(side => median(rounds.map(round => round[side])));
    console.log(`first result: errand ${ours.toFixed(0)} ms, Playwright ${theirs.toFixed(0)} ms, ${(theirs / ours).toFixed(1)}x`);
    await home.close();
  },

  // Runs with long logs, so that the journal turns over several times.
  async retention() {
    const { folder, errand, close } = newHome();
    writeFileSync(join(folder, 'loud.js'), 'function run() { for (let n = 0; n < 1000; n++) console.log(Array.from({ length: 60 }, Math.random).join()); }');
    await errand('add', 'loud', '--script', join(folder, 'loud.js'), '--url', site);
    await errand('config', 'limits.runs_kept', '10');
    const sizes = [];
    for (const done of range(400)) {
      await errand('run', 'loud');
      if (done % 40 === 39) sizes.push(megabytes(join(folder, 'home/store')));
    }
    console.log(`store after each 40 runs of 1 MB: ${sizes.join(', ')} MB`);
    await close();
  },

  async soak() {
    const home = newHome();
    for (const lane of range(4)) await addTask(home, `t${lane}`);
    const [run, { pid }, data] = [await checking(home), await home.errand('daemon', 'status'), join(home.folder, 'home')];
    for (let done = 1000; done <= Number(process.env.RUNS ?? 5000); done += 1000) {
      await Promise.all(range(4).map(async lane => { for (let left = 250; left > 0; left--) await run(`t${lane}`); }));
      await rest(1000);
      const own = each => field(`/proc/${each}/status`, 'RssAnon') / 1024;
      const [all, files] = [processesOf(home), readdirSync(join(data, 'scratch'), { recursive: true }).length];
      console.log(`${done} runs: daemon ${own(pid).toFixed(0)} MB, all ${all.reduce((sum, each) => sum + own(each), 0).toFixed(0)} MB, ${readdirSync(`/proc/${pid}/fd`).length} descriptors, `
        + `${all.length} processes, ${files} temporary files, store ${megabytes(join(data, 'store'))} MB`);
    }
    await home.errand('daemon', 'stop');
    console.log(`then a start takes ${milliseconds(home.env, PROGRAM, 'ls').toFixed(0)} ms`);
    await home.close();
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) await PARTS[name]();
