// An editor: the official ACP SDK's client on a program's stdio. The SDK passes over what it cannot
// read, so each message is checked against the SDK's schema too.

import * as acp from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";
import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import { BERTH } from "./berth.mjs";
import { readLines } from "./lines.mjs";
import { matches, show } from "./match.mjs";
import { Feed, patiently } from "./wait.mjs";

const { $defs } = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ $defs }, "acp");

function flawIn(method, isResponse, value) {
  const fits = (name) =>
    $defs[name]["x-method"] === method && name.endsWith("Response") === isResponse;
  const name = Object.keys($defs).find(fits);
  if (!name) return `${method} is not ACP`;
  const validate = ajv.getSchema(`acp#/$defs/${name}`);
  return validate(value)
    ? undefined
    : `${name}: ${ajv.errorsText(validate.errors)} in ${show(value)}`;
}

export class Editor {
  /** The `update` of each session/update. */
  updates = new Feed();
  /** Each request for permission or for a form: `{params, signal, reply}`. */
  asks = new Feed();
  #asksTaken = 0;
  #flaws = [];
  #connection;
  #closed;

  /** Starts `program` in the installation, and initializes it. */
  static async start(berth, args, { env, program = BERTH, capabilities = {} }) {
    const editor = new Editor(berth.spawn(args, { env, program }));
    const params = { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: capabilities };
    editor.agent = await editor.request("initialize", params);
    return editor;
  }

  constructor(child) {
    this.child = child;
    this.#closed = once(child, "close");
    const ask = ({ params, signal }) =>
      new Promise((reply) => this.asks.push({ params, signal, reply }));
    const methods = new Map();
    const writable = new WritableStream({
      write(message) {
        if (message.method) methods.set(message.id, message.method);
        child.stdin.write(`${JSON.stringify(message)}\n`);
      },
    });
    const readable = new ReadableStream({
      start: (controller) => {
        child.stdout.on("end", () => controller.error(new Error("the agent ended")));
        readLines(child.stdout, (line) => {
          const message = JSON.parse(line);
          const { id, method, params, result } = message;
          const flaw = result
            ? flawIn(methods.get(id), true, result)
            : method && flawIn(method, false, params);
          if (flaw) this.#flaws.push(flaw);
          controller.enqueue(message);
        });
      },
    });
    this.#connection = acp
      .client({ name: "editor" })
      .onRequest("session/request_permission", ask)
      .onRequest("elicitation/create", ask)
      .onNotification("session/update", ({ params }) => this.updates.push(params.update))
      .connect({ writable, readable });
  }

  request(method, params) {
    return patiently(`the reply to ${method}`, this.#connection.agent.request(method, params));
  }

  prompt(sessionId, text) {
    return this.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  }

  cancel(sessionId) {
    return this.#connection.agent.notify("session/cancel", { sessionId });
  }

  update(pattern) {
    return this.updates.find(show(pattern), (update) => matches(update, pattern));
  }

  /** The text so far of the chunks of `type`. */
  said(type = "agent_message_chunk") {
    const chunks = this.updates.items.filter(({ sessionUpdate }) => sessionUpdate === type);
    return chunks.map(({ content }) => content.text).join("");
  }

  /** Waits for the next ask. `choose(kind)` answers a request for permission. */
  async nextAsk() {
    const index = this.#asksTaken++;
    const ask = await this.asks.find("an ask", (one) => one === this.asks.items[index]);
    const optionOf = (kind) => ask.params.options.find((option) => option.kind === kind).optionId;
    const choose = (kind) =>
      ask.reply({ outcome: { outcome: "selected", optionId: optionOf(kind) } });
    return { ...ask, choose };
  }

  /** Closes the program's input, as an editor that quits does. */
  async close() {
    this.child.stdin.end();
    const [status] = await patiently("the agent to exit", this.#closed);
    assert.deepEqual([status, this.#flaws], [0, []], this.child.output.stderr);
  }
}
