import { readLines } from "../tests/support/lines.mjs";
import { deferred, patiently } from "../tests/support/wait.mjs";

/** A JSON-RPC client on lines. It keeps nothing, so that it costs the measurements little. */
export class Peer {
  /** Gets each frame that is no reply. */
  onFrame = () => {};
  #output;
  #waiters = new Set();
  #calls = new Map();
  #lastId = 0;

  constructor(input, output = input) {
    this.#output = output;
    readLines(input, (line) => {
      const frame = JSON.parse(line);
      if (!frame.method) return this.#calls.get(frame.id)(frame);
      this.onFrame(frame);
      for (const waiter of this.#waiters) waiter(frame);
    });
  }

  send(frame) {
    this.#output.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
  }

  async call(method, params = {}) {
    const id = ++this.#lastId;
    const reply = deferred();
    this.#calls.set(id, reply.resolve);
    this.send({ id, method, params });
    const { result, error } = await patiently(method, reply.promise);
    this.#calls.delete(id);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result;
  }

  /** The next frame from now on that satisfies `matches`. */
  next(what, matches) {
    const { promise, resolve } = deferred();
    const waiter = (frame) => matches(frame) && resolve(frame);
    this.#waiters.add(waiter);
    return patiently(what, promise).finally(() => this.#waiters.delete(waiter));
  }
}
