// A client of `berth app-server`. What the `codex` dialect sends is checked against the schema that
// the pinned Codex generates.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import Ajv from "ajv";
import { readLines } from "./lines.mjs";
import { matches, show } from "./match.mjs";
import { CODEX } from "./real-agents.mjs";
import { Feed } from "./wait.mjs";

let codexSchema;

function loadSchema() {
  const home = fs.mkdtempSync(join(tmpdir(), "berth-schema-"));
  const program = fileURLToPath(new URL(`../node_modules/${CODEX.program}`, import.meta.url));
  const args = ["app-server", "generate-json-schema", "--experimental", "--out", home];
  execFileSync(program, args, { env: { HOME: home }, stdio: "pipe" });
  const schema = JSON.parse(fs.readFileSync(join(home, "codex_app_server_protocol.schemas.json")));
  fs.rmSync(home, { recursive: true });
  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
  return { definitions: schema.definitions, ajv: ajv.addSchema(schema, "codex") };
}

/** Where the schema has the parameters of `method`, which must be one of `family`. */
function paramsOf(family, method) {
  const { definitions } = (codexSchema ??= loadSchema());
  const entry = definitions[family].oneOf.find((one) => one.properties.method.enum[0] === method);
  assert.ok(entry, `Codex has no ${family} ${method}`);
  const { params } = entry.properties;
  return params.$ref ?? params.anyOf?.[0].$ref;
}

function assertValid(pointer, value) {
  const validate = codexSchema.ajv.getSchema(`codex${pointer}`);
  assert.ok(validate(value), `${pointer}: ${show(validate.errors)} in ${show(value)}`);
}

export class AppClient {
  messages = new Feed();
  #methods = new Map();
  #output;

  /** On the stdio of a bridge of its own, which is its `child`. */
  static spawn(berth, agent, ...options) {
    const child = berth.spawn(["app-server", "--agent", agent.name, ...options]);
    return Object.assign(new AppClient(child.stdout, child.stdin), { child });
  }

  static async connect(path) {
    const socket = connect(path);
    await once(socket, "connect");
    return new AppClient(socket, socket);
  }

  constructor(input, output) {
    this.#output = output;
    readLines(input, (line) => this.messages.push(JSON.parse(line)));
  }

  write(message) {
    this.#output.write(`${typeof message === "string" ? message : JSON.stringify(message)}\n`);
  }

  /** Gives the whole response. */
  request(method, params) {
    const id = this.#methods.size + 1;
    this.#methods.set(id, method);
    this.write({ id, method, params });
    return this.gets({ id });
  }

  async call(method, params) {
    const { result, error } = await this.request(method, params);
    assert.equal(error, undefined);
    return result;
  }

  /** Initializes, starts a thread and gives its id. */
  async begin(params = {}, capabilities = undefined) {
    await this.call("initialize", { capabilities });
    return (await this.call("thread/start", params)).thread.id;
  }

  /** Starts a turn and gives its id. */
  async send(threadId, text) {
    return (await this.call("turn/start", { threadId, input: [{ text }] })).turn.id;
  }

  /** The first message, past or future, that matches. */
  gets(pattern) {
    return this.messages.find(show(pattern), (message) => matches(message, pattern));
  }

  told(method, params = {}) {
    return this.gets({ method, params });
  }

  /** The messages' methods, with "reply to METHOD" for a response. */
  get order() {
    return this.messages.items.map((one) => one.method ?? `reply to ${this.#methods.get(one.id)}`);
  }

  assertFitsCodex() {
    for (const { id, method, params, result } of this.messages.items) {
      if (method) {
        assertValid(paramsOf(id ? "ServerRequest" : "ServerNotification", method), params);
      } else if (result) {
        const asked = this.#methods.get(id);
        const pointer = paramsOf("ClientRequest", asked)?.replace(/Params$/, "Response");
        assertValid(pointer ?? "#/definitions/v2/ConfigRequirementsReadResponse", result);
      }
    }
  }

  async close() {
    this.#output.end();
    if (this.child) assert.equal((await this.child.done()).status, 0);
  }
}
