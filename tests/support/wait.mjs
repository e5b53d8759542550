// Waiting for things to happen. The deadline only turns a hang into a message: no test passes or
// fails by how fast something was.

import { setTimeout as delay } from "node:timers/promises";

const PATIENCE_MS = Number(process.env.BERTH_TEST_PATIENCE_MS ?? 60_000);

/** Settles as `promise` does, or fails naming `what` was awaited. */
export function patiently(what, promise, patienceMs = PATIENCE_MS) {
  const error = new Error(`gave up waiting for ${what}`);
  let timer;
  const deadline = new Promise((_, reject) => {
    timer = setTimeout(reject, patienceMs, error).unref();
  });
  return Promise.race([promise, deadline]).finally(() => clearTimeout(timer));
}

/** Polls until `probe` gives something truthy. For facts that announce nothing, like a pid's end. */
export async function eventually(what, probe, patienceMs = PATIENCE_MS) {
  const error = new Error(`gave up waiting for ${what}`);
  const deadline = performance.now() + patienceMs;
  while (performance.now() < deadline) {
    const value = await probe();
    if (value) return value;
    await delay(10);
  }
  throw error;
}

export function deferred() {
  const handle = {};
  handle.promise = new Promise((resolve, reject) => Object.assign(handle, { resolve, reject }));
  return handle;
}

/** A list that only grows. A wait also sees what was added before it began. */
export class Feed {
  items = [];
  #waiters = new Set();
  #taken = 0;

  push(item) {
    this.items.push(item);
    for (const waiter of this.#waiters) waiter(item);
  }

  /** The first item that satisfies `matches`. */
  async find(what, matches) {
    const index = this.items.findIndex((item) => matches(item));
    if (index >= 0) return this.items[index];
    const { promise, resolve } = deferred();
    const waiter = (item) => matches(item) && resolve(item);
    this.#waiters.add(waiter);
    return patiently(what, promise).finally(() => this.#waiters.delete(waiter));
  }

  /** Each call gives the item after the one that the previous call gave. */
  async next(what) {
    const index = this.#taken++;
    await this.find(what, () => this.items.length > index);
    return this.items[index];
  }
}
