// Compares a session's events with what its user was told and what its agents recorded. Only a
// fault that was inflicted on a generation excuses anything of it.

import assert from "node:assert/strict";
import fs from "node:fs";

const HOUR_MS = 3_600_000;

/** What a subscriber saw is what is stored, apart from deltas that are old enough to be pruned. */
export function checkSeen(seen, journal) {
  const stored = new Map(journal.map((event) => [event.seq, event]));
  const mayBePruned = ({ type, time }) => type === "item.delta" && time < Date.now() - HOUR_MS;
  for (const event of seen) {
    if (stored.has(event.seq) || !mayBePruned(event)) {
      assert.deepEqual(stored.get(event.seq), event, `event ${event.seq} is not stored as seen`);
    }
    stored.delete(event.seq);
  }
  assert.deepEqual([...stored.keys()], [], "stored events were never seen");
}

/** The journal's messages, turns and asks. A turn has the `generation` in which it ended. */
function fromEvents(events) {
  const messages = new Map();
  const turns = new Map();
  const asks = new Map();
  const rewinds = [];
  let generation = 0;
  for (const { type, turn: id, data } of events) {
    const turn = turns.get(id);
    if (type === "session.changed") generation = data.generation;
    if (type === "message.accepted") messages.set(data.message, { ...data });
    if (type === "message.changed") Object.assign(messages.get(data.message), data, { generation });
    if (type === "turn.started") turns.set(id, { id, message: data.message, text: "", asks: [] });
    if (type === "item.completed" && data.kind === "text") turn.text += data.text;
    if (type === "ask.opened") turn.asks.push(asks.set(data.ask, { ...data }).get(data.ask));
    if (type === "ask.resolved") Object.assign(asks.get(data.ask), data);
    if (type === "turn.ended") Object.assign(turn, data, { generation });
    if (type !== "session.rewound") continue;
    rewinds.push(data);
    for (const { turn, files } of data.turns) turns.get(turn).isTakenBack = files;
  }
  return {
    messages: [...messages.values()],
    turns: [...turns.values()],
    generations: generation,
    rewinds,
  };
}

/** The agents' turns, how often each message came, and the decision on each command. */
function fromRecords(records, must) {
  const turns = [];
  const arrivals = new Map();
  const decisions = new Map();
  let generation = 0;
  for (const record of records) {
    must(record.generation >= generation, `generation ${record.generation} outlived its successor`);
    must(!record.repeated, `the agent got this twice: ${record.repeated}`);
    generation = record.generation;
    const text = record.began ?? record.joined;
    if (text) arrivals.set(text, (arrivals.get(text) ?? 0) + 1);
    if (record.began) turns.push({ ...record, chunks: [], commands: [], interrupts: 0 });
    const turn = turns.at(-1);
    if (record.said) turn.chunks.push(record.said);
    if (record.asked) turn.commands.push(record.asked);
    if (record.decided) decisions.set(record.command, record.decided);
    if (record.interrupted && turn?.generation === generation) turn.interrupts++;
    if (record.ended) turn.ended = true;
  }
  return { turns, arrivals, decisions };
}

export class SessionCheck {
  #user;
  #killed;
  #journal;
  #agent;

  constructor(user, killed, events, records) {
    this.#user = user;
    this.#killed = killed;
    this.#journal = fromEvents(events);
    this.#agent = fromRecords(records, (...all) => this.#must(...all));
  }

  run() {
    this.#checkMessages();
    const texts = new Map(this.#journal.messages.map(({ message, text }) => [message, text]));
    const played = [...this.#agent.turns];
    for (const turn of this.#journal.turns) {
      this.#must(turn.message, `${turn.id} began with no message`);
      const [next] = played;
      const isNext = next?.began === texts.get(turn.message) && next.generation === turn.generation;
      this.#checkOutcome(turn);
      if (isNext) this.#checkFile(turn, next.began);
      this.#checkTurn(turn, isNext ? played.shift() : { chunks: [], commands: [], interrupts: 0 });
    }
    this.#must(played.length === 0, `no turn stands for the agent's on "${played[0]?.began}"`);
    const conversations = new Set(this.#agent.turns.map((turn) => turn.conversation));
    const { rewinds } = this.#journal;
    this.#must(rewinds.length === this.#user.rewinds.length, "a rewind had no effect, or two");
    const forks = rewinds.filter(({ conversation }) => conversation).length;
    this.#must(conversations.size <= 1 + forks, "the conversation was replaced");
    const lives = new Set(this.#agent.turns.map((turn) => turn.generation));
    const unprovoked = [...lives].filter(
      (one) => one !== this.#journal.generations && !this.#wasEnded(one),
    );
    this.#must(
      unprovoked.length <= this.#user.relaunches,
      `generations ${unprovoked} ended unprovoked`,
    );
  }

  #checkFile({ id, isTakenBack = false }, file) {
    const isThere = fs.existsSync(`${this.#user.cwd}/${file}`);
    const isExcused = this.#user.rewinds.some(({ failure }) => failure);
    this.#must(
      isThere !== isTakenBack || isExcused,
      `the file of ${id} is ${isThere ? "still there" : "gone"}`,
    );
  }

  #checkMessages() {
    const { messages } = this.#journal;
    const accepted = messages.map(({ text, message }) => [text, message]);
    assert.deepEqual(accepted, [...this.#user.sent], "the journal's messages are not those sent");
    for (const { message, text, state, generation } of messages) {
      const count = this.#agent.arrivals.get(text) ?? 0;
      const fits = {
        delivered: count === 1,
        withdrawn: count === 0,
        unconfirmed: count <= 1 && this.#wasEnded(generation),
      };
      this.#must(fits[state], `${message} is ${state}, and the agent got it ${count} times`);
    }
  }

  #checkOutcome({ id, outcome, generation, error }) {
    const excused = {
      completed: true,
      interrupted: this.#user.stops.has(id),
      failed: this.#wasKilled("agent", generation) && ["exit", "launch"].includes(error?.cause),
      lost: this.#wasKilled("keeper", generation),
    };
    this.#must(excused[outcome], `${id} is ${outcome} for no reason ${error?.message ?? ""}`);
    const told = this.#user.stops.get(id) ?? outcome;
    this.#must(told === outcome, `${id} is ${outcome}, and Stop said ${told}`);
  }

  #checkTurn({ id, outcome, generation, text, asks }, { chunks, commands, interrupts, ended }) {
    const isStopped = this.#user.stops.has(id);
    const isCut = outcome !== "completed" && this.#wasEnded(generation);
    // A killed keeper takes what it held with it. An agent may die between a record and its deed.
    const isLost = isCut && this.#wasKilled("keeper", generation);
    const matches = (stored, recorded, join) =>
      stored === join(recorded) ||
      (isCut && stored === join(recorded.slice(0, -1))) ||
      (isLost && join(recorded).startsWith(stored));
    this.#must(
      matches(text, chunks, (all) => all.join("")),
      `${id} has ${text.length} characters that are not the agent's ${chunks.join("").length}`,
    );
    const lines = (all) => all.map((line) => `${line}\n`).join("");
    const details = asks.map((ask) => ask.detail);
    this.#must(matches(lines(details), commands, lines), `${id} has other asks than the agent`);
    this.#must(outcome !== "completed" || ended, `${id} is completed, and the agent's is not`);
    this.#must(interrupts <= Number(isStopped), `${id} got ${interrupts} interrupts`);
    for (const { ask, detail, decision, by } of asks) {
      const won = this.#user.decisions.get(ask);
      const isRight = won
        ? by === "client" && decision === won
        : by !== "client" && decision === "deny";
      this.#must(isRight, `${ask} is ${decision} by ${by}, and the winning answer was ${won}`);
      const got = this.#agent.decisions.get(detail);
      const mayMiss = !got && this.#wasEnded(generation);
      this.#must(got === decision || mayMiss, `${ask} is ${decision}, and the agent got ${got}`);
    }
  }

  #wasKilled(what, generation) {
    return this.#killed[what].has(`${this.#user.id}.${generation}`);
  }

  #wasEnded(generation) {
    const wasKilled = ["keeper", "agent"].some((what) => this.#wasKilled(what, generation));
    return wasKilled || this.#user.stoppedUnstored.has(generation);
  }

  #must(holds, problem) {
    assert.ok(holds, `session ${this.#user.number}: ${problem}`);
  }
}
