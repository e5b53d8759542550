// A fake agent. berth launches a puppet process, and the test plays the agent through it:
//
//   const sent = await session.send("Hello");
//   const turn = await fake.nextTurn();
//   turn.say("Hi");
//   turn.end();
//
// So nothing happens until the test says so. Calls that are not turns, such as the handshake and
// interrupts, get a well-behaved answer unless the test takes them over with `handle` or `hold`.
// A protocol is a class like those in acp.mjs and codex.mjs, whose turns share their methods.

import { once } from "node:events";
import { createServer } from "node:net";
import { fileURLToPath } from "node:url";
import { deferred, Feed, patiently } from "../wait.mjs";
import { Acp } from "./acp.mjs";
import { Claude } from "./claude.mjs";
import { Codex } from "./codex.mjs";
import { Copilot } from "./copilot.mjs";
import { FakeProcess } from "./process.mjs";

export const DIALECTS = { acp: Acp, codex: Codex, claude: Claude, copilot: Copilot };
const PUPPET = fileURLToPath(new URL("puppet.mjs", import.meta.url));

/** The dialects that can play every part. The others play only what their real agents cannot. */
export const PROTOCOLS = ["acp", "codex"];

export class FakeAgent {
  /** A FakeProcess per launch. */
  processes = new Feed();
  turns = new Feed();
  /** What the agent has on disk: each conversation's prompts, by its id. */
  conversations = new Map();
  #handlers = new Map();
  #script = null;
  #server = createServer((socket) => this.#accept(socket));

  constructor(name, protocol, socketPath) {
    this.name = name;
    this.protocol = protocol;
    this.command = [process.execPath, PUPPET, socketPath];
    /** The protocol's names for `start`, `resume`, `prompt` and `interrupt`. */
    this.methods = DIALECTS[protocol].methods;
    this.listening = once(this.#server.listen(socketPath), "listening");
  }

  /** The newest process. */
  get process() {
    return this.processes.items.at(-1);
  }

  /** The text of every turn that any of its processes was given. */
  get prompts() {
    return this.turns.items.map((turn) => turn.text);
  }

  nextTurn() {
    return this.turns.next("the agent to get a message");
  }

  /** Plays `script(turn)` for each turn from now on. */
  onTurn(script) {
    this.#script = script;
  }

  /** Answers each message from now on with "echo: " and its text. */
  echo() {
    this.onTurn((turn) => {
      turn.say(`echo: ${turn.text}`);
      turn.end();
    });
  }

  /**
   * Takes over a method, or with no handler gives it back. The handler gets `params`, `process`,
   * `reply(result)`, `refuse(message, code)`, and `proceed()` for the usual behaviour.
   */
  handle(method, handler) {
    this.#handlers.set(method, handler);
  }

  ignore(method) {
    this.handle(method, () => {});
  }

  /** Leaves the next call of `method` to the test: `arrived()` gives what a handler would get. */
  hold(method) {
    const { promise, resolve } = deferred();
    this.handle(method, (call) => {
      this.handle(method, null);
      resolve(call);
    });
    return { arrived: () => patiently(`the agent to receive ${method}`, promise) };
  }

  /** For the dialects: a message has started `turn`. */
  begin(turn) {
    this.conversations.get(turn.conversation).push(turn.text);
    this.turns.push(turn);
    this.#script?.(turn);
  }

  close() {
    this.processes.items.forEach((process) => process.disconnect());
    this.#server.close();
  }

  #accept(socket) {
    const Dialect = DIALECTS[this.protocol];
    const process = new FakeProcess(socket, {
      envelope: Dialect.envelope,
      wire: Dialect.wire,
      onHello: () => this.processes.push(process),
      onCall: (frame) => this.#dispatch(process, frame),
    });
    process.dialect = new Dialect(this, process);
  }

  #dispatch(process, { id, method, params }) {
    const answer = (fields) => id !== undefined && process.send({ id, ...fields });
    const call = {
      process,
      params,
      reply: (result) => answer({ result }),
      refuse: (message, code = -32600) => answer({ error: { code, message } }),
      proceed: () => process.dialect.serve(method, call),
    };
    (this.#handlers.get(method) ?? call.proceed)(call);
  }
}
