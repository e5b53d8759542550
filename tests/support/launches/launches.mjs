// Watches a real agent's launches through wrapper.mjs, and holds them at a step: "launching" before
// the agent runs, "replying" before the end of its handshake is passed on, and "ready" after that.

import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readLines } from "../lines.mjs";
import { isAlive } from "../processes.mjs";
import { deferred, patiently } from "../wait.mjs";

const WRAPPER = fileURLToPath(new URL("wrapper.mjs", import.meta.url));
const READY = {
  builtin: '"configOptions"',
  codex: '"result":{"thread"',
  claude: '"claude_code_version"',
  copilot: '"result":{"modelId"',
};

export class Launches {
  /** The pid of each launch so far. */
  pids = [];
  /** The most that ever ran at once. */
  mostAtOnce = 0;
  #holds = new Map();

  static async watch(berth, row) {
    const launches = new Launches();
    const path = join(berth.root, "launches.sock");
    const server = createServer((socket) => launches.#accept(socket)).unref();
    await once(server.listen(path), "listening");
    const command = [process.execPath, WRAPPER, path, READY[row.name], row.label];
    berth.configure(`agents.${row.name}`, { command });
    return launches;
  }

  get live() {
    return this.pids.filter(isAlive);
  }

  /** Holds the next launch that gets to `step`. Gives `{go(), fail(reason)}` once one has. */
  hold(step) {
    const { promise, resolve } = deferred();
    this.#holds.set(step, resolve);
    return patiently(`a launch to be ${step}`, promise);
  }

  #accept(socket) {
    socket.on("error", () => socket.destroy());
    readLines(socket, (line) => {
      const { step, pid } = JSON.parse(line);
      if (step === "launching") this.pids.push(pid);
      this.mostAtOnce = Math.max(this.mostAtOnce, this.live.length);
      const handler = this.#holds.get(step) ?? ((launch) => launch.go());
      this.#holds.delete(step);
      handler({ go: () => socket.write("go"), fail: (reason) => socket.write(reason) });
    });
  }
}
