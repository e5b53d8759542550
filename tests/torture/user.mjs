import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { Random } from "./random.mjs";

const MAX_WAITING = 2;

/** Works one session, and notes what the daemon told it. */
export class User {
  /** The id of each message, by its text. */
  sent = new Map();
  /** The turns that it asked to stop, and the outcome that it was told of, if any. */
  stops = new Map();
  /** The decision that it was told had won, by the ask's id. */
  decisions = new Map();
  /** The generations that a Stop may have ended since it could not be stored. */
  stoppedUnstored = new Set();
  replays = 0;
  /** The replies to the rewinds that were done. */
  rewinds = [];
  /** How many rewinds may have ended an agent, done or not. */
  relaunches = 0;
  #run;
  #random;
  #calls = 0;

  /** `run` has the `link`, the `seed`, and whether it `isDiskFull`, `holdsAsks` or `isOver`. */
  constructor(run, { id, number, cwd }) {
    Object.assign(this, { id, number, cwd });
    this.#run = run;
    this.#random = new Random(run.seed, "user", number);
  }

  /** Returns once the run is over and the session has nothing left to do. */
  async work() {
    const random = this.#random;
    // While it rests it sends nothing, so that it can take a turn back.
    for (let rests = false; ;) {
      await delay(50 + random.below(400));
      const session = await this.#call("session/get");
      const { isOver, holdsAsks } = this.#run;
      if (session.asks > 0 && !holdsAsks) await this.#answer();
      if (session.held > 0) await this.#change("queue/resume");
      const waiting = session.queued + session.held;
      if (isOver && waiting === 0 && session.turn === null) return;
      if (session.turn && !holdsAsks && !isOver && random.oneIn(15)) await this.#stop(session);
      rests ||= session.turn !== null && random.oneIn(10);
      if (rests && session.turn === null && waiting === 0) {
        await this.#rewind(session);
        rests = false;
      }
      if (!isOver && (!rests || holdsAsks) && waiting < MAX_WAITING) await this.#send(session);
    }
  }

  async #send({ agent }) {
    const text = `message ${this.#run.seed}-${this.number}-${this.sent.size}`;
    // Of the dialects that have steers, only this one plays them.
    const steers = ["acp", "codex"].includes(agent) && this.#random.oneIn(5);
    const params = { opId: text, text, delivery: steers ? "steer" : "queue" };
    const first = await this.#call("message/send", params);
    assert.ok(first.message, first.why);
    this.sent.set(text, first.message);
    if (first.replayed) this.replays++;
    if (!this.#random.oneIn(4)) return;
    assert.deepEqual(await this.#call("message/send", params), { ...first, replayed: true });
  }

  async #stop({ turn, generation }) {
    const wasFull = this.#run.isDiskFull;
    const onDoubt = () => (wasFull || this.#run.isDiskFull) && this.stoppedUnstored.add(generation);
    const { refused = "stale", why, outcome } = await this.#change("turn/stop", { turn }, onDoubt);
    assert.equal(refused, "stale", why);
    this.stops.set(turn, outcome ?? this.stops.get(turn));
  }

  async #rewind({ agent }) {
    // Of the dialects, only this one plays a fork.
    const params = this.#random.oneIn(3) ? { undo: true } : { filesOnly: agent !== "codex" };
    if (agent === "codex") this.relaunches++;
    const reply = await this.#change("session/rewind", params);
    if (!reply.refused) return void this.rewinds.push(reply);
    assert.ok(!["invalid", "internal"].includes(reply.refused), reply.why);
  }

  /** Gives one answer, or two that race. */
  async #answer() {
    for (const { ask } of (await this.#call("ask/list")).asks) {
      const decisions = this.#random.shuffled(["allow", "deny"]).slice(this.#random.below(2));
      const answer = (decision) => this.#change("ask/answer", { ask, decision });
      for (const { refused, why, decision } of await Promise.all(decisions.map(answer))) {
        assert.equal(refused ?? "conflict", "conflict", why);
        if (refused) continue;
        assert.ok(!this.decisions.has(ask), `two answers won ${ask} of session ${this.number}`);
        this.decisions.set(ask, decision);
      }
    }
  }

  #change(method, params, onDoubt) {
    return this.#call(method, { opId: `${this.id} ${this.#calls++}`, ...params }, onDoubt);
  }

  #call(method, params, onDoubt) {
    return this.#run.link.call(method, { session: this.id, ...params }, onDoubt);
  }
}
