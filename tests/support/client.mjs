import { once } from "node:events";
import { connect } from "node:net";
import { readLines } from "./lines.mjs";
import { deferred, Feed, patiently } from "./wait.mjs";

export class ApiError extends Error {
  constructor({ code, message, data }) {
    super(message);
    Object.assign(this, { code, ...data });
  }
}

/** One connection to the daemon. Whatever breaks `schema`, if given, is passed to `onViolation`. */
export class Client {
  /** Replies that answer no `call`, such as those to text written straight to `socket`. */
  strays = new Feed();
  #pending = new Map();
  #nextId = 1;

  static async connect(path, options) {
    const socket = connect(path);
    await once(socket, "connect");
    return new Client(socket, options);
  }

  constructor(socket, { schema, onViolation, events = new Feed() }) {
    Object.assign(this, { socket, schema, onViolation, events });
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      for (const { reject, method } of this.#pending.values()) {
        reject(new Error(`the daemon hung up during ${method}`));
      }
    });
    readLines(socket, (line) => this.#receive(JSON.parse(line)));
  }

  /** Gives the result, or rejects with an ApiError. */
  call(method, params = {}) {
    const id = `call-${this.#nextId++}`;
    const reply = deferred();
    this.#pending.set(id, { ...reply, method, params });
    this.socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    return patiently(`the reply to ${method}`, reply.promise);
  }

  close() {
    this.socket.destroy();
  }

  #receive(frame) {
    if (frame.method === "event") {
      this.#check(() => this.schema?.checkEvent(frame.params.event));
      return this.events.push(frame.params.event);
    }
    if (frame.error) this.#check(() => this.schema?.checkError(frame.error));
    const call = this.#pending.get(frame.id);
    if (!call) return this.strays.push(frame);
    this.#pending.delete(frame.id);
    if (frame.error) return call.reject(new ApiError(frame.error));
    this.#check(() => this.schema?.checkCall(call.method, call.params, frame.result));
    call.resolve(frame.result);
  }

  #check(check) {
    try {
      check();
    } catch (violation) {
      this.onViolation(violation);
    }
  }
}

/** Every event that `filter` lets through, by the `call` of `caller`. */
export async function readJournal(caller, filter) {
  const events = [];
  for (let more = true; more;) {
    const after = events.at(-1)?.seq ?? 0;
    const page = await caller.call("event/read", { ...filter, after, limit: 5000 });
    events.push(...page.events);
    more = page.more;
  }
  return events;
}
