// One installation of berth in a scratch folder. The daemon starts on the first call.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Client, readJournal } from "./client.mjs";
import { FakeAgent } from "./fake/agent.mjs";
import { checkJournal } from "./invariants.mjs";
import { ModelServer } from "./model/server.mjs";
import { BIN, REPOSITORY } from "./paths.mjs";
import { commandLine, ended, kill, processesUnder, signal } from "./processes.mjs";
import { installAgent } from "./real-agents.mjs";
import { Schema } from "./schema.mjs";
import { Session } from "./session.mjs";
import { eventually, Feed, patiently } from "./wait.mjs";

export { BIN, REPOSITORY };
export const BERTH = join(BIN, "berth");

let loadedSchema;

export function schema() {
  return (loadedSchema ??= new Schema(JSON.parse(execFileSync(BERTH, ["schema"], { env: {} }))));
}

function toml(value) {
  if (typeof value !== "object" || Array.isArray(value)) return JSON.stringify(value);
  const fields = Object.entries(value).map(([key, field]) => `${key} = ${toml(field)}`);
  return `{ ${fields.join(", ")} }`;
}

export class Berth {
  /** Every event, live, from a subscription that is renewed on each new connection. */
  events = new Feed();
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "berth-")));
  /** BERTH_HOME. */
  home = this.folder("state");
  /** The sessions' working folder. */
  cwd = this.folder("work");
  /** The whole environment of commands, and of fake agents. */
  env = { BERTH_HOME: this.home, HOME: this.folder("home"), PATH: "/usr/bin:/bin" };
  #connection = null;
  #resources = [];
  #violations = [];

  folder(name) {
    const path = join(this.root, name);
    fs.mkdirSync(path, { recursive: true, mode: 0o700 });
    return path;
  }

  /** A path under BERTH_HOME. */
  file(name) {
    return join(this.home, name);
  }

  /** Appends a table to config.toml. */
  configure(table, fields) {
    const lines = Object.entries(fields).map(([key, value]) => `${key} = ${toml(value)}\n`);
    fs.appendFileSync(this.file("config.toml"), `[${table}]\n${lines.join("")}\n`);
  }

  /** Registers a fake agent. `config` adds to its `[agents]` entry. */
  async fake(protocol, { name = `fake-${protocol}`, ...config } = {}) {
    const fake = new FakeAgent(name, protocol, join(this.root, `${name}.sock`));
    this.#resources.push(fake);
    await fake.listening;
    this.configure(`agents.${name}`, { protocol, command: fake.command, ...config });
    return fake;
  }

  /** Sets up a row of REAL_AGENTS with a model server of its own: `{name, env, model, key}`. */
  async real(row) {
    const model = await ModelServer.start(row.tools);
    this.#resources.push(model);
    const key = "dummy-key-of-the-session";
    const env = installAgent(row, { home: this.folder(row.label), url: model.url, key });
    return { name: row.name, env, model, key };
  }

  /** Creates a session on what `fake` or `real` gave. */
  async create({ name, env = this.env }, params) {
    const all = { agent: name, cwd: this.cwd, env, ...params };
    return new Session(this, await this.call("session/create", all));
  }

  /** Like `create`, but by `berth new` with `options`. */
  async createByCli({ name, env }, ...options) {
    const { status, stdout, stderr } = await this.cli(["new", name, "--json", ...options], { env });
    assert.equal(status, 0, stderr);
    return new Session(this, JSON.parse(stdout));
  }

  /** A handle on a session that exists, by its number, name or id. */
  async session(session) {
    return new Session(this, await this.call("session/get", { session }));
  }

  /**
   * Starts `berth ARGS`. Gives the child with `output` (its stdout and stderr so far),
   * `prints(text)`, and `done()` for `{status, signal, stdout, stderr}`.
   */
  spawn(args, { env, program = BERTH } = {}) {
    const child = spawn(program, args, { cwd: this.cwd, env: { ...this.env, ...env } });
    const output = { stdout: "", stderr: "" };
    const chunks = new Feed();
    for (const name of Object.keys(output)) {
      child[name].setEncoding("utf8").on("data", (chunk) => {
        output[name] += chunk;
        chunks.push(chunk);
      });
    }
    child.stdin.on("error", () => child.stdin.destroy());
    const closed = once(child, "close").then(([status, signal]) => ({ status, signal, ...output }));
    const label = [basename(program), ...args].join(" ");
    const printed = (text) => output.stdout.includes(text) || output.stderr.includes(text);
    return Object.assign(child, {
      output,
      prints: (text) => chunks.find(`${label} to print ${text}`, () => printed(text)),
      done: () => patiently(`${label} to exit`, closed),
    });
  }

  /** Runs `berth ARGS` to its end. */
  cli(args, { input, ...options } = {}) {
    const child = this.spawn(args, options);
    child.stdin.end(input);
    return child.done();
  }

  /** Runs `berth ARGS --json`, which must succeed, and gives what it printed. */
  async json(args, options) {
    const { status, stdout, stderr } = await this.cli([...args, "--json"], options);
    assert.equal(status, 0, stderr);
    return JSON.parse(stdout);
  }

  /** A new connection, with no subscription, to a daemon that is running. */
  async client(events) {
    const onViolation = (violation) => this.#violations.push(violation);
    const options = { schema: schema(), onViolation, events };
    const client = await Client.connect(this.file("berthd.sock"), options);
    this.#resources.push(client);
    return client;
  }

  /** The harness's own connection. Starts the daemon if there is none. */
  async connect() {
    const connection = (this.#connection ??= this.#open());
    const client = await connection.catch((error) => {
      this.#connection = null;
      throw error;
    });
    if (client.socket.writable) return client;
    if (this.#connection === connection) this.#connection = null;
    return this.connect();
  }

  /** Drops the harness's connection until the next call or wait. */
  async disconnect() {
    const connection = this.#connection;
    this.#connection = null;
    (await connection)?.close();
  }

  async call(method, params) {
    return (await this.connect()).call(method, params);
  }

  /** Reads the whole journal, or one session's part. */
  journal(filter) {
    return readJournal(this, filter);
  }

  async daemonPid() {
    return (await this.call("hello")).pid;
  }

  /** The pids of this installation's processes of `program`. */
  pidsOf(program) {
    const runs = (pid) => basename(commandLine(pid).split(" ")[0]) === program;
    return processesUnder(this.root).filter(runs);
  }

  /** `kill -9`. Keepers start the daemon again; failing that, the next call does. */
  async killDaemon() {
    const pid = await this.daemonPid();
    await this.disconnect();
    kill(pid);
    await ended(pid);
  }

  /** Stops the daemon. It stays away until the next call, wait or command. */
  async stopDaemon() {
    const pid = await this.daemonPid();
    await this.call("daemon/stop");
    await this.disconnect();
    await ended(pid);
  }

  /** `kill -9`, with the marker that keeps the daemon away until the next call, wait or command. */
  async killDaemonAndKeepAway() {
    await this.connect();
    fs.writeFileSync(this.file("stopped"), "");
    await this.killDaemon();
  }

  /** Kills the daemon, the keepers and the agents, and lets none of them see another's end. */
  async reboot() {
    await this.disconnect();
    processesUnder(this.root).forEach((pid) => signal(pid, "SIGSTOP"));
    await this.#killAll();
  }

  log() {
    const path = this.file("berthd.log");
    return fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "";
  }

  /** Closes everything as a user would, and checks what must hold after any test. */
  async verify() {
    if (fs.existsSync(this.file("journal.db"))) {
      await this.disconnect();
      const { sessions } = await this.call("session/list");
      await Promise.all(sessions.map(({ id }) => this.call("session/close", { session: id })));
      const journal = await this.journal();
      checkJournal(journal);
      await this.#checkSubscriberSaw(journal);
      await this.stopDaemon();
    }
    const left = () => processesUnder(this.root).map(commandLine);
    await eventually("the last process to end", () => left().length === 0, 10_000).catch(() =>
      assert.fail(`processes were left behind:\n${left().join("\n")}`),
    );
    assert.doesNotMatch(this.log(), /Sanitizer|runtime error:/);
    if (this.#violations.length > 0) throw this.#violations[0];
  }

  /** Ends whatever this installation still runs, and removes it. */
  async destroy() {
    fs.writeFileSync(this.file("stopped"), "");
    await this.#killAll();
    for (const resource of this.#resources) await resource.close();
    fs.rmSync(this.root, { recursive: true, force: true });
  }

  #killAll() {
    return eventually("the scratch installation to end", () => {
      const pids = processesUnder(this.root);
      pids.forEach(kill);
      return pids.length === 0;
    });
  }

  async #open() {
    const { status, stderr } = await this.cli(["daemon", "start"]);
    assert.equal(status, 0, `the daemon did not start: ${stderr}`);
    const client = await this.client(this.events);
    await client.call("event/subscribe", { after: this.events.items.at(-1)?.seq ?? 0 });
    return client;
  }

  /** What was seen is what is stored, through every crash. Only erased sessions may differ. */
  async #checkSubscriberSaw(journal) {
    if (journal.length === 0) return;
    await this.events.find("the last event", ({ seq }) => seq === journal.at(-1).seq);
    const kept = new Set(journal.filter((e) => e.type !== "session.deleted").map((e) => e.session));
    const ofKept = (events) => events.filter((event) => kept.has(event.session));
    assert.deepEqual(ofKept(this.events.items), ofKept(journal));
  }
}
