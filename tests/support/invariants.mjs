// What holds for every journal, whatever the test did.

import assert from "node:assert/strict";

const FINAL_MESSAGE_STATES = ["delivered", "withdrawn", "rejected", "unconfirmed"];

class SessionChecker {
  #turn = null;
  #isPast = false;
  #turns = new Set();
  #items = new Map();
  #asks = new Set();
  #calls = new Set();
  #messages = new Map();

  check({ type, turn, subagent, data }, must) {
    if (type === "turn.started") {
      must(this.#turn === null, "starts a turn inside another");
      must(!this.#turns.has(turn), "reuses a turn's id");
      this.#turns.add((this.#turn = turn));
      this.#isPast = data.past === true;
    }
    must(turn === null || turn === this.#turn, "belongs to a turn that is not open");
    if (/^(item|turn|tool)\./.test(type) && data.kind !== "other") {
      must(turn !== null, "belongs to no turn");
    }
    if (/^(turn|message|session)\./.test(type)) must(!subagent, "is a sub-agent's");
    if (type.startsWith("item.")) this.#checkItem(type, data, must);
    if (type.startsWith("message.")) this.#checkMessage(type, data, must);
    if (type === "ask.opened") this.#asks.add(data.ask);
    if (type === "ask.resolved") must(this.#asks.delete(data.ask), "resolves no open ask");
    if (type === "tool.called") this.#calls.add(data.call);
    if (type === "tool.settled") must(this.#calls.delete(data.call), "settles no open call");
    if (type === "turn.ended") {
      must(this.#calls.size === 0, "leaves a call open");
      must(this.#items.size === 0, "leaves an item open");
      must(this.#asks.size === 0, "leaves an ask open");
      must((data.outcome === "failed") === "error" in data, "has an error unless it failed");
      this.#turn = null;
    }
  }

  finish() {
    assert.equal(this.#turn, null, "a turn never ended");
  }

  #checkItem(type, { item, kind, text }, must) {
    must(this.#items.has(item) !== (type === "item.started"), "is out of its item's order");
    if (type === "item.started") this.#items.set(item, "");
    if (type === "item.delta") this.#items.set(item, this.#items.get(item) + text);
    if (type !== "item.completed") return;
    // Agents stream only part of a tool's output, so only prose has to add up.
    if (this.#isPast) {
      must(this.#items.get(item) === "", "was streamed in a past turn");
    } else if (kind === "text" || kind === "reasoning") {
      must(this.#items.get(item) === text, "is not the sum of its deltas");
    }
    this.#items.delete(item);
  }

  #checkMessage(type, { message, state }, must) {
    must(this.#messages.has(message) === (type === "message.changed"), "is out of order");
    must(!FINAL_MESSAGE_STATES.includes(this.#messages.get(message)), "follows a final state");
    this.#messages.set(message, state);
  }
}

/** `events` is a whole journal whose sessions are all closed. */
export function checkJournal(events) {
  const sessions = new Map();
  let last = 0;
  for (const event of events) {
    const must = (holds, what) => assert.ok(holds, `event ${event.seq} (${event.type}) ${what}`);
    must(event.seq > last, "does not follow the one before it");
    last = event.seq;
    if (!sessions.has(event.session)) sessions.set(event.session, new SessionChecker());
    sessions.get(event.session).check(event, must);
  }
  for (const session of sessions.values()) session.finish();
}
