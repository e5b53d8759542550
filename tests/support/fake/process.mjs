import { readLines } from "../lines.mjs";
import { deferred, Feed, patiently } from "../wait.mjs";

export const JSON_LINES = { decode: JSON.parse, encode: (frame) => `${JSON.stringify(frame)}\n` };

/** The test's end of one puppet. Each order resolves once the puppet has carried it out. */
export class FakeProcess {
  /** Every frame that berth wrote to this process. */
  frames = new Feed();
  #socket;
  #envelope;
  #wire;
  #orders = new Map();
  #nextOrder = 0;
  #nextRequest = 0;

  /**
   * `envelope` holds the fields that the protocol puts in every frame. `wire` is for a protocol that
   * is not JSON-RPC in lines: it can `decode` a message to that shape, and `encode` one from it.
   */
  constructor(socket, { envelope, wire = JSON_LINES, onHello, onCall }) {
    this.#socket = socket;
    this.#envelope = envelope;
    this.#wire = wire;
    socket.on("error", () => socket.destroy());
    socket.on("close", () => this.#orders.forEach((resolve) => resolve()));
    readLines(socket, (text) => {
      const { hello, line, id, result } = JSON.parse(text);
      if (hello) return onHello(Object.assign(this, hello));
      if (line === undefined) return this.#orders.get(id)(result);
      const frame = wire.decode(line);
      this.frames.push(frame);
      if (frame.method) onCall(frame);
    });
  }

  /** The calls of `method` so far. */
  calls(method) {
    return this.frames.items.filter((frame) => frame.method === method);
  }

  /** The replies so far to the agent's request `id`. */
  replies(id) {
    return this.frames.items.filter((frame) => !frame.method && frame.id === id);
  }

  receives(method) {
    return this.frames.find(`the agent to receive ${method}`, (frame) => frame.method === method);
  }

  /** Writes a string or a Buffer to stdout as it is. */
  write(data) {
    return this.#order("write", Buffer.from(data).toString("base64"));
  }

  /** The line that `send` would write. */
  encode(frame) {
    return this.#wire.encode({ ...this.#envelope, ...frame });
  }

  send(frame) {
    return this.write(this.encode(frame));
  }

  /** Sends a request. `reply()` waits for berth's answer. */
  request(method, params) {
    const id = this.#nextRequest++;
    this.send({ id, method, params });
    const isReply = (frame) => !frame.method && frame.id === id;
    return { id, reply: () => this.frames.find(`the reply to ${method}`, isReply) };
  }

  /** A round trip. After it berth has stored all earlier output, and its own writes have come. */
  sync() {
    return this.request("fake/sync", {}).reply();
  }

  /** Writes that many letters to stdout, with no end of line. */
  fill(bytes) {
    return this.#order("fill", bytes);
  }

  exit(code, stderr = "") {
    this.#order("stderr", stderr);
    return this.#order("exit", code);
  }

  stopReading() {
    return this.#order("stopReading");
  }

  resumeReading() {
    return this.#order("resumeReading");
  }

  /** From now on ignores SIGTERM and the end of its input. */
  beStubborn() {
    return this.#order("beStubborn");
  }

  /** Starts a child in a Unix session of its own, and gives its pid. */
  spawn(script = "exec sleep 600") {
    return this.#order("spawn", script);
  }

  /** Runs a command to its end, and gives `{status, stdout, stderr}`. */
  run(command, env = {}) {
    return this.#order("run", { command, env });
  }

  disconnect() {
    this.#socket.destroy();
  }

  #order(order, argument) {
    if (!this.#socket.writable) return Promise.resolve();
    const id = this.#nextOrder++;
    const { promise, resolve } = deferred();
    this.#orders.set(id, resolve);
    this.#socket.write(`${JSON.stringify({ id, order, argument })}\n`);
    return patiently(`the fake agent to ${order}`, promise);
  }
}
