import { setTimeout as delay } from "node:timers/promises";
import { ApiError, Client } from "../support/client.mjs";
import { eventually, Feed, patiently } from "../support/wait.mjs";

/** A client that outlasts daemons: it reconnects, repeats its calls, and follows every event. */
export class Link {
  events = new Feed();
  /** How many calls were cut off by a daemon's end, and how many refused as `not_stored`. */
  counts = { cut: 0, notStored: 0 };
  /** Called when a call with an `opId` has just been written. */
  onChange = null;
  #path;
  #connection = null;
  #last = null;

  constructor(path) {
    this.#path = path;
  }

  /** The connection, with the daemon's `pid`. It waits for a daemon, and starts none. */
  async connect() {
    const connection = (this.#connection ??= eventually("a daemon", () => this.#open()));
    const client = await connection;
    if (!client.socket.destroyed) return client;
    if (this.#connection === connection) this.#connection = null;
    return this.connect();
  }

  /** Drops the connection, and with it the replies and events that it has not read. */
  drop() {
    this.#last?.close();
  }

  /** Gives the result, or the refusal as `{refused: kind}`. `onDoubt` hears of each other try. */
  call(method, params, onDoubt) {
    return patiently(`${method} ${JSON.stringify(params)}`, this.#call(method, params, onDoubt));
  }

  async #call(method, params, onDoubt) {
    for (;;) {
      const reply = (await this.connect()).call(method, params);
      if (params?.opId) this.onChange?.();
      try {
        return await reply;
      } catch (error) {
        if (error instanceof ApiError && error.kind !== "not_stored") {
          return { refused: error.kind, why: error.message };
        }
        if (params?.opId) this.counts[error.kind ? "notStored" : "cut"]++;
        onDoubt?.();
        if (error.kind) await delay(100);
      }
    }
  }

  async #open() {
    const client = await Client.connect(this.#path, { events: this.events }).catch(() => null);
    if (!client) return null;
    this.#last = client;
    try {
      client.pid = (await client.call("hello")).pid;
      await client.call("event/subscribe", { after: this.events.items.at(-1)?.seq ?? 0 });
      return client;
    } catch (error) {
      if (error instanceof ApiError) throw error;
      return null;
    }
  }
}
