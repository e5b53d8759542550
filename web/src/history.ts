// A window on one session's events. It slides with the reader and never holds more than
// MAX_EVENTS, so a long session costs what a short one does. Deltas are read only for the items
// that are still open, since an item's completion supersedes them.

import { Type } from "./api";
import { call, subscribe } from "./connection";
import type { JournalEvent } from "./types";

const PAGE_EVENTS = 150;
const MAX_EVENTS = 900;
// Of an open item. Its start is dropped, and comes back with its completion.
const MAX_STREAMED_CHARACTERS = 1_000_000;
const TYPES: JournalEvent["type"][] = [
  Type.messageAccepted,
  Type.messageChanged,
  Type.turnStarted,
  Type.turnEnded,
  Type.itemStarted,
  Type.itemUpdated,
  Type.itemCompleted,
  Type.askOpened,
  Type.askResolved,
  Type.notice,
];

export class History {
  events: JournalEvent[] = [];
  /** The text so far of each open item. */
  streamed = new Map<string, string>();
  isLoaded = false;
  hasOlder = false;
  /** While it is true, nothing is followed live. */
  hasNewer = false;
  /** Set by the view. It decides which end gives way when the window is full. */
  isAtEnd = true;
  /** Set by the view, and cleared when a page has been read. */
  isDrawn = false;
  #isLoading = false;
  #isClosed = false;
  #unsubscribe = () => {};

  constructor(
    readonly session: string,
    readonly onChange: () => void,
  ) {}

  /** Shows the events up to `seq`, or the newest. */
  async open(seq?: number) {
    this.#unsubscribe();
    const page = await this.#read({ before: seq ? seq + 1 : Number.MAX_SAFE_INTEGER });
    this.events = page.events;
    this.hasOlder = page.more;
    this.isLoaded = true;
    this.hasNewer = seq !== undefined;
    if (!this.hasNewer) this.#follow();
    this.onChange();
  }

  async load(end: "older" | "newer") {
    const edge = () => this.events.at(end === "older" ? 0 : -1)?.seq ?? 0;
    if (this.#isLoading || !(end === "older" ? this.hasOlder : this.hasNewer)) return;
    this.#isLoading = true;
    const seq = edge();
    const page = await this.#read(end === "older" ? { before: seq } : { after: seq }).finally(
      () => (this.#isLoading = false),
    );
    if (seq !== edge()) return this.onChange();
    if (end === "older") {
      this.events.unshift(...page.events);
      this.hasOlder = page.more;
      this.#trim("newer");
    } else {
      this.events.push(...page.events);
      this.hasNewer = page.more;
      this.#trim("older");
      if (!page.more) this.#follow();
    }
    this.onChange();
  }

  close() {
    this.#isClosed = true;
    this.#unsubscribe();
  }

  async #read(range: { before?: number; after?: number }) {
    const page = await call("event/read", {
      session: this.session,
      types: TYPES,
      limit: PAGE_EVENTS,
      ...range,
    });
    this.isDrawn = false;
    return { events: page.events as JournalEvent[], more: page.more };
  }

  #trim(end: "older" | "newer") {
    if (this.events.length <= MAX_EVENTS) return;
    if (end === "older") {
      this.events = this.events.slice(-MAX_EVENTS);
      this.hasOlder = true;
    } else {
      this.events.length = MAX_EVENTS;
      this.hasNewer = true;
      this.#unsubscribe();
    }
  }

  /** Subscribes from the start of the oldest open item, to get its deltas. */
  #follow() {
    if (this.#isClosed) return;
    const starts = new Map<string, number>();
    for (const { type, data, seq } of this.events) {
      if (type === Type.itemStarted) starts.set(data.item, seq);
      if (type === Type.itemCompleted) starts.delete(data.item);
    }
    const known = this.events.at(-1)?.seq ?? 0;
    const filter = { session: this.session, types: [...TYPES, Type.itemDelta] };
    this.streamed.clear();
    this.#unsubscribe();
    this.#unsubscribe = subscribe(filter, Math.min(known, ...starts.values()), (event) => {
      if (event.type === Type.itemCompleted) this.streamed.delete(event.data.item);
      if (event.type === Type.itemDelta) {
        const text = (this.streamed.get(event.data.item) ?? "") + event.data.text;
        this.streamed.set(event.data.item, text.slice(-MAX_STREAMED_CHARACTERS));
      } else if (event.seq > known) {
        this.events.push(event);
        this.#trim(this.isAtEnd ? "older" : "newer");
      }
      this.onChange();
    });
  }
}
