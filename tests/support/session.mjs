import assert from "node:assert/strict";
import { basename } from "node:path";
import { assertMatches, matches, show } from "./match.mjs";
import { commandLine, processesUnder } from "./processes.mjs";

/** A session, as a test sees it. Where a method takes `sent`, that is the result of `send`. */
export class Session {
  #asksTaken = new Set();

  /** `created` is the session as the API or `berth new --json` gave it. */
  constructor(berth, created) {
    this.berth = berth;
    this.created = created;
    this.id = created.id;
    this.capabilities = created.capabilities;
  }

  call(method, params) {
    return this.berth.call(method, { session: this.id, ...params });
  }

  get() {
    return this.call("session/get");
  }

  send(text, options) {
    return this.call("message/send", { text, ...options });
  }

  stop(params) {
    return this.call("turn/stop", params);
  }

  close() {
    return this.call("session/close");
  }

  async queue() {
    return (await this.call("queue/list")).messages;
  }

  decide({ ask }, decision, params) {
    return this.call("ask/answer", { ask, decision, ...params });
  }

  /** Waits for the first event of `type`, past or future, whose data and envelope match. */
  event(type, data = {}, envelope = {}) {
    const pattern = { type, data, ...envelope };
    return this.#find(show(pattern), (event) => matches(event, pattern));
  }

  /** The events in the journal now: all, or those of one type. */
  async events(type) {
    const events = await this.berth.journal({ session: this.id });
    return events.filter((event) => !type || event.type === type);
  }

  /** Waits until the session has `status`, and gives the session. */
  async reaches(status) {
    for (;;) {
      const session = await this.get();
      if (session.status === status) return session;
      await this.#find(`the status ${status}`, (event) => event.seq > session.seq);
    }
  }

  /** Waits until the deltas so far spell `text`. */
  streamed(text) {
    let sum = "";
    const spells = ({ type, data }) => type === "item.delta" && (sum += data.text).includes(text);
    return this.#find(`the text ${show(text)}`, spells);
  }

  /** Waits for an ask that no earlier call gave, and gives its data. */
  async nextAsk() {
    const isNew = ({ type, data }) => type === "ask.opened" && !this.#asksTaken.has(data.ask);
    const { data } = await this.#find("an ask", isNew);
    this.#asksTaken.add(data.ask);
    return data;
  }

  /** Waits for a message's turn to start, and gives its id. */
  async turnOf({ message }) {
    return (await this.event("turn.started", { message })).turn;
  }

  /** Waits for a message's turn to end. Gives the end's data, `turn`, the main agent's `items` and their `text`. */
  async ended(sent) {
    const turn = await this.turnOf(sent);
    const { data } = await this.event("turn.ended", {}, { turn });
    const pattern = { session: this.id, turn, type: "item.completed" };
    const isOwn = (event) => matches(event, pattern) && !event.subagent;
    const items = this.berth.events.items.filter(isOwn).map((event) => event.data);
    // Items may complete in another order than they started in, which their ids give.
    items.sort((a, b) => a.item.slice(1) - b.item.slice(1));
    const texts = items.filter((item) => item.kind === "text").map((item) => item.text);
    return { ...data, turn, items, text: texts.join("") };
  }

  /** Sends a message and waits for its turn to end. */
  async run(text, options) {
    return this.ended(await this.send(text, options));
  }

  /** Like `ended`, but the turn must complete, and with `text` if that is given. */
  async completes(sent, text) {
    const end = await this.ended(sent);
    assertMatches(end, { outcome: "completed", ...(text === undefined ? {} : { text }) });
    return end;
  }

  /** The states that a message has gone through. */
  async statesOf({ message }) {
    const own = (await this.events()).filter((event) => event.type.startsWith("message."));
    return own.filter(({ data }) => data.message === message).map(({ data }) => data.state);
  }

  /** The messages that began turns and the text that answered them, in the turns' order. */
  async transcript() {
    const events = await this.events();
    const textOf = (message) => events.find(({ data }) => data.message === message).data.text;
    return events.flatMap(({ type, data }) => {
      if (type === "turn.started" && data.message) return [textOf(data.message)];
      return type === "item.completed" && data.kind === "text" ? [data.text] : [];
    });
  }

  /** The values that `field` of the session took after `seq`, without repeats. */
  async changesOf(field, seq = 0) {
    const changes = (await this.events("session.changed")).filter((event) => event.seq > seq);
    const values = changes.map(({ data }) => data[field]);
    return values.filter((value, n) => n === 0 || value !== values[n - 1]);
  }

  keeperPid() {
    const keepers = processesUnder(this.berth.root).filter((pid) => {
      const line = commandLine(pid);
      return basename(line.split(" ")[0]) === "berth-keeper" && line.includes(this.id);
    });
    assert.equal(keepers.length, 1, "a live session has one keeper");
    return keepers[0];
  }

  async #find(what, test) {
    await this.berth.connect();
    return this.berth.events.find(what, (event) => event.session === this.id && test(event));
  }
}
