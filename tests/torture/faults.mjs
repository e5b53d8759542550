import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { BIN } from "../support/paths.mjs";
import { commandLine, ended, isAlive, kill, procFile } from "../support/processes.mjs";
import { eventually } from "../support/wait.mjs";
import { Random } from "./random.mjs";

/** Replaces each program by a rename, as an installer does. */
export function install(from, into) {
  for (const name of ["berth", "berthd", "berth-keeper"]) {
    fs.copyFileSync(join(from, name), join(into, "new"));
    fs.renameSync(join(into, "new"), join(into, name));
  }
}

const childrenOf = (pid) => procFile(pid, `task/${pid}/children`).split(" ").filter(Boolean);

export class Faults {
  counts = { daemons: 0, keepers: 0, agents: 0, disks: 0, upgrades: 0 };
  /** What was killed of a generation, "keeper" or "agent", by "<session>.<generation>". */
  killed = { keeper: new Set(), agent: new Set() };
  #run;
  #random;
  #serving;

  constructor(run) {
    this.#run = run;
    this.#random = new Random(run.seed, "faults");
  }

  /** An upgrade, and then `kills` of the daemon with the other faults among them. */
  async inflict(kills, onProgress) {
    const times = (count, fault) => Array.from({ length: Math.ceil(count) }, () => fault);
    const faults = this.#random.shuffled([
      ...times(kills - Math.ceil(kills / 50), () => this.#killDaemon()),
      ...times(kills / 50, () => this.#fillDisk()),
      ...times(kills / 10, () => this.#killKeeper()),
      ...times(kills / 10, () => this.#killAgent()),
      ...times(kills / 100 - 1, () => this.#upgrade()),
    ]);
    await this.#upgrade();
    for (const fault of faults) {
      await fault();
      onProgress();
    }
    await this.#daemon();
  }

  /** The pid of the daemon, once one serves. None may end unless it was meant to. */
  async #daemon() {
    const { pid } = await this.#run.link.connect();
    assert.equal(pid, (this.#serving ??= pid), "a daemon ended by itself");
    return pid;
  }

  async #killDaemon() {
    const { berth, link } = this.#run;
    const random = this.#random;
    const [moment, waitMs, spinUs] = [random.below(5), random.below(400), random.below(2000)];
    const spin = (scale) => {
      for (const until = performance.now() + spinUs * scale; performance.now() < until;);
    };
    let pid;
    if (moment === 0 && !this.#serving) {
      // While it starts and recovers.
      pid = await eventually("a daemon to start", () => this.#lockHolder());
      spin(0.005);
      kill(pid);
    } else {
      pid = await this.#daemon();
      await delay(waitMs);
      if (moment > 2) {
        // While it works on a call, whose reply is lost even if it was written.
        await new Promise((resolve) => {
          link.onChange = () => {
            link.onChange = null;
            spin(0.001);
            kill(pid);
            resolve(link.drop());
          };
        });
      } else {
        assert.ok(isAlive(pid), "a daemon ended by itself");
        kill(pid);
      }
    }
    await this.#gone(pid);
    this.counts.daemons++;
    // Or else a keeper starts the next.
    if (!random.oneIn(5)) berth.spawn(["daemon", "start"], { program: this.#run.program });
  }

  #lockHolder() {
    const locks = fs.readFileSync("/proc/locks", "utf8");
    return this.#run.berth.pidsOf("berthd").find((pid) => locks.includes(`WRITE ${pid} `));
  }

  async #gone(pid) {
    await ended(pid);
    this.#serving = null;
    this.#run.link.drop();
  }

  #pickKeeper() {
    const name = (pid) => commandLine(pid).split(" ").at(-1);
    const keepers = this.#run.berth.pidsOf("berth-keeper").map((pid) => ({ pid, name: name(pid) }));
    return this.#random.pick(keepers);
  }

  #killKeeper() {
    const { pid, name } = this.#pickKeeper();
    this.killed.keeper.add(name);
    kill(pid);
    this.counts.keepers++;
  }

  async #killAgent() {
    const { pid, name } = await eventually("an agent", () => {
      const keeper = this.#pickKeeper();
      const agent = childrenOf(keeper.pid).find((child) => /agent\.mjs/.test(commandLine(child)));
      return agent && { ...keeper, pid: Number(agent) };
    });
    this.killed.agent.add(name);
    kill(pid);
    this.counts.agents++;
  }

  /** Keeps the disk full until calls are refused, and kills the daemon before it makes room. */
  async #fillDisk() {
    const { berth, link } = this.#run;
    await this.#daemon();
    const before = link.counts.notStored;
    const ballast = fs.openSync(berth.file("ballast"), "a");
    const block = Buffer.alloc(1 << 20);
    const fill = () =>
      assert.throws(
        () => {
          for (;;) fs.writeSync(ballast, block);
        },
        { code: "ENOSPC" },
      );
    this.#run.isDiskFull = true;
    await eventually("a call to be refused", () => (fill(), link.counts.notStored > before));
    await this.#killDaemon();
    await delay(this.#random.below(1000));
    fs.closeSync(ballast);
    fs.rmSync(berth.file("ballast"));
    await link.call("session/seen", { session: 1, opId: `room ${this.counts.disks++}` });
    this.#run.isDiskFull = false;
  }

  /** Takes place while turns stream, asks are open and messages wait, which must all carry on. */
  async #upgrade() {
    const { berth, link, program, bin } = this.#run;
    this.#run.holdsAsks = true;
    await eventually("asks to open and messages to wait", async () => {
      const { sessions } = await link.call("session/list");
      const some = (status) => sessions.some((one) => one.status === status && one.queued > 0);
      return (some("asking") && some("working")) || delay(100);
    });
    const pid = await this.#daemon();
    install(BIN, bin);
    const { status, stderr } = await berth.cli(["daemon", "restart"], { program });
    assert.equal(status, 0, stderr);
    await this.#gone(pid);
    assert.equal(fs.readlinkSync(`/proc/${await this.#daemon()}/exe`), join(bin, "berthd"));
    this.#run.holdsAsks = false;
    this.counts.upgrades++;
  }
}
