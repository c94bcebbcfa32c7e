// page.mouse, which goes by the page's coordinates.
import { sleep } from './globals.js';
import { spellCall } from './locator.js';

export function mouseOf(tab) {
  let [at, held] = [{ x: 0, y: 0 }, null];
  const send = (step, spelled) => tab.ask({ do: 'mouse', step }, spelled);

  async function move(x, y, steps, spelled) {
    const from = at;
    at = { x, y };
    for (let done = 1; done <= steps; done++) {
      const along = key => from[key] + ((at[key] - from[key]) * done) / steps;
      await send({ kind: 'move', x: along('x'), y: along('y'), held }, done === 1 ? spelled : null);
    }
  }

  async function use(kind, { button = 'left', clickCount = 1 } = {}, spelled = null) {
    held = kind === 'down' ? button : null;
    await send({ kind, button, clickCount }, spelled);
  }

  async function click(name, x, y, { button, clickCount = 1, delay } = {}) {
    await move(x, y, 1, spellCall(`mouse.${name}`, [x, y]));
    for (let count = 1; count <= clickCount; count++) {
      await use('down', { button, clickCount: count });
      if (delay) await sleep(delay);
      await use('up', { button, clickCount: count });
    }
  }

  return {
    move: (x, y, options) => move(x, y, options?.steps ?? 1, spellCall('mouse.move', [x, y])),
    down: options => use('down', options, 'mouse.down()'),
    up: options => use('up', options, 'mouse.up()'),
    click: (x, y, options) => click('click', x, y, options),
    dblclick: (x, y, options) => click('dblclick', x, y, { ...options, clickCount: 2 }),
    wheel: async (x, y) => void (await tab.ask({ do: 'wheel', x, y }, spellCall('mouse.wheel', [x, y]))),
  };
}
