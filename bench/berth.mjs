// One installation of berth in a scratch folder, whose sessions run the synthetic agent.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { BIN } from "../tests/support/paths.mjs";
import * as proc from "../tests/support/processes.mjs";
import { benchProgram, inScratch, repeat, timeOfProgram } from "./measure.mjs";
import { Peer } from "./peer.mjs";

const CLI = join(BIN, "berth");

class Client extends Peer {
  constructor(socket) {
    super(socket);
    this.socket = socket.on("error", () => socket.destroy());
  }

  /** `listener` gets the text and the session's id. */
  onDelta(listener) {
    this.onFrame = ({ params: { event } }) =>
      event.type === "item.delta" && listener(event.data.text, event.session);
  }

  /** Settles once `count` more events of the type have come. */
  events(type, count = 1) {
    return this.next(type, ({ params }) => params.event.type === type && --count === 0);
  }

  /** Runs a turn in each of the sessions at once. It must be subscribed to them. */
  turns(sessions, text) {
    const ended = this.events("turn.ended", sessions.length);
    return Promise.all([ended, this.prompt(sessions, text)]);
  }

  prompt(sessions, text) {
    return Promise.all(sessions.map((session) => this.call("message/send", { session, text })));
  }
}

export class Berth {
  #clients = [];

  constructor(root) {
    this.root = root;
    this.socket = join(root, "berthd.sock");
    this.journal = join(root, "journal.db");
    this.options = { cwd: root, env: { BERTH_HOME: root, HOME: root } };
    const command = JSON.stringify([benchProgram("agent")]);
    const config = `[agents.bench]\nprotocol = "acp"\ncommand = ${command}\n[accounts.bench.other]\n`;
    fs.writeFileSync(join(root, "config.toml"), config);
  }

  run = (...args) => execFileSync(CLI, args, { ...this.options, stdio: "pipe" });
  spawn = (...args) => spawn(CLI, args, this.options);
  time = (...args) => timeOfProgram([CLI, ...args], this.options);

  /** Starts the daemon if need be. */
  async connect() {
    if (this.#clients.length === 0) this.run("ls");
    const socket = connect(this.socket);
    await once(socket, "connect");
    this.#clients.push(new Client(socket));
    return this.#clients.at(-1);
  }

  /** Gives their ids. */
  async create(count) {
    const client = await this.connect();
    const params = { agent: "bench", cwd: this.root, env: { HOME: this.root } };
    return repeat(count, async () => (await client.call("session/create", params)).id);
  }

  #pidsOf = (program) =>
    proc
      .processesUnder(this.root)
      .filter((pid) => proc.commandLine(pid).startsWith(`${join(BIN, program)} `));
  daemon = () => this.#pidsOf("berthd")[0];
  keepers = () => this.#pidsOf("berth-keeper");

  disconnect() {
    for (const client of this.#clients.splice(0)) client.socket.destroy();
  }

  stopDaemon() {
    this.disconnect();
    this.run("daemon", "stop");
  }

  /** While the daemon is stopped. */
  sql = (script) => execFileSync("sqlite3", ["-bail", this.journal], { input: script }).toString();
}

export const withBerth = (work) =>
  inScratch(async (root) => {
    const berth = new Berth(root);
    try {
      return await work(berth);
    } finally {
      berth.stopDaemon();
    }
  });
