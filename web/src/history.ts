// A window on one session's entries. It slides with the reader and never holds more than
// MAX_ENTRIES, so a long session costs what a short one does. The daemon folds them: here a delta
// adds to its item, and any other event only says that it is time to read the newest again.

import { Type } from "./api";
import { call, subscribe } from "./connection";
import { report } from "./toast";
import type { Entry, JournalEvent } from "./types";

const PAGE_ENTRIES = 75;
const LIVE_ENTRIES = 8;
const MAX_ENTRIES = 450;
// Of a longer text only the end is kept.
const MAX_TEXT = 1_000_000;
const BEGINNINGS = [Type.itemStarted, Type.askOpened, Type.notice, Type.turnEnded];
const TYPES = [
  ...BEGINNINGS,
  Type.messageAccepted,
  Type.messageChanged,
  Type.turnStarted,
  Type.itemUpdated,
  Type.itemDelta,
  Type.itemCompleted,
  Type.askResolved,
];

/** `asOf` is the seq of the last event that it reflects. */
type Held = Entry & { asOf: number };

const isOpen = ({ item, ask, message }: Entry) =>
  (item && !item.status) ||
  (ask && !ask.resolution) ||
  (message && ["queued", "held", "sent"].includes(message.state));

export class History {
  entries: Held[] = [];
  /** The seq of the entry that `open` was to show. */
  found?: number;
  isLoaded = false;
  hasOlder = false;
  /** While it is true, nothing is followed live. */
  hasNewer = false;
  /** Set by the view. It decides which end gives way when the window is full. */
  isAtEnd = true;
  /** Set by the view, and cleared when a page has been read. */
  isDrawn = false;
  #work = Promise.resolve();
  #isLoading = false;
  #isClosed = false;
  #unsubscribe = () => {};
  #unsubscribeRewinds?: () => void;

  constructor(
    readonly session: string,
    readonly onChange: () => void,
  ) {}

  /** Shows the entry that the event `seq` belongs to, or the newest. */
  open(seq?: number) {
    return this.#inTurn(async () => {
      await this.#openAt(seq);
      if (seq !== undefined) await this.#seek(seq);
      this.isLoaded = true;
    });
  }

  async load(end: "older" | "newer") {
    if (!this.isLoaded || this.#isLoading || !this.#has(end)) return;
    this.#isLoading = true;
    await this.#inTurn(() => this.#slide(end).finally(() => (this.#isLoading = false)));
  }

  close() {
    this.#isClosed = true;
    this.#unsubscribe();
    this.#unsubscribeRewinds?.();
  }

  /** One at a time, so that the window's edges stand still during each. */
  #inTurn(work: () => Promise<void> | void) {
    const done = this.#work.then(work).then(this.onChange);
    this.#work = done.catch(() => {});
    return done;
  }

  #has(end: "older" | "newer") {
    return !this.#isClosed && (end === "older" ? this.hasOlder : this.hasNewer);
  }

  async #read(before?: number, limit = PAGE_ENTRIES) {
    const { session } = this;
    const page = await call("entry/read", { session, before, limit, maxTextBytes: MAX_TEXT });
    return { ...page, entries: page.entries.map((entry) => ({ ...entry, asOf: page.seq })) };
  }

  async #openAt(seq?: number) {
    this.#unsubscribe();
    const page = await this.#read(seq === undefined ? undefined : seq + 1);
    this.entries = page.entries;
    this.isDrawn = false;
    this.hasOlder = page.more;
    this.hasNewer = seq !== undefined;
    if (!this.hasNewer) this.#follow(page.seq);
    this.#followRewinds(page.seq);
  }

  /** An item's entry begins before its completion, and a message's where it ran. */
  async #seek(seq: number) {
    const read = await call("event/read", { session: this.session, after: seq - 1, limit: 1 });
    const { item, message } = (read.events[0]?.data ?? {}) as { item?: string; message?: string };
    if (!item && !message) return;
    const isMeant = (entry: Entry) =>
      item ? entry.item?.item === item : entry.message?.message === message;
    const end = item ? "older" : "newer";
    while (!this.entries.some(isMeant) && this.#has(end)) await this.#slide(end);
    this.found = this.entries.find(isMeant)?.seq;
  }

  async #slide(end: "older" | "newer") {
    if (!this.#has(end)) return;
    if (end === "older") {
      const page = await this.#read(this.entries[0]?.seq);
      this.entries.unshift(...page.entries);
      this.hasOlder = page.more;
      this.#trim("newer");
    } else {
      // Entries are paged only backwards, so the events that begin them say where a page ends.
      const { events, more } = await call("event/read", {
        session: this.session,
        types: BEGINNINGS,
        after: this.entries.at(-1)?.seq ?? 0,
        limit: PAGE_ENTRIES - LIVE_ENTRIES,
      });
      const seq = await this.#extend(more ? (events.at(-1)?.seq ?? 0) + 1 : undefined);
      this.#trim("older");
      if (!more && seq !== undefined) await this.#goLive(seq);
    }
    this.isDrawn = false;
  }

  /**
   * Adds the entries up to `before`, and gives the seq that they reflect. If they are more than the
   * window holds, it adds none.
   */
  async #extend(before?: number, limit?: number) {
    const last = this.entries.at(-1)?.seq ?? 0;
    let page = await this.#read(before, limit);
    const { entries, seq } = page;
    while (page.more && (entries[0]?.seq ?? 0) > last) {
      if (before === undefined && entries.length > MAX_ENTRIES) return undefined;
      page = await this.#read(entries[0]?.seq);
      entries.unshift(...page.entries);
    }
    entries.filter((entry) => entry.seq <= last).forEach((entry) => this.#renew(entry));
    this.entries.push(...entries.filter((entry) => entry.seq > last));
    return seq;
  }

  #renew(entry: Held) {
    const index = this.entries.findLastIndex((old) => old.seq === entry.seq && isOpen(old));
    if (index >= 0) this.entries[index] = entry;
  }

  /** For a window that has the newest entries as of `seq`. Older ones may still be open. */
  async #goLive(seq: number) {
    const stale = this.entries.filter((entry) => isOpen(entry) && entry.asOf < seq);
    for (const old of stale) {
      for (const entry of (await this.#read(old.seq + 1, 1)).entries) this.#renew(entry);
    }
    this.hasNewer = false;
    this.#follow(seq);
  }

  async #catchUp() {
    if (this.hasNewer || this.#isClosed) return;
    const seq = await this.#extend(undefined, LIVE_ENTRIES);
    if (seq === undefined && this.isAtEnd) return this.#openAt();
    this.hasNewer = seq === undefined;
    this.#trim(this.isAtEnd ? "older" : "newer");
    if (seq !== undefined && !this.hasNewer) await this.#goLive(seq);
  }

  #trim(end: "older" | "newer") {
    if (this.entries.length <= MAX_ENTRIES) return;
    if (end === "older") {
      this.entries = this.entries.slice(-MAX_ENTRIES);
      this.hasOlder = true;
    } else {
      this.entries.length = MAX_ENTRIES;
      this.hasNewer = true;
      this.#unsubscribe();
    }
  }

  #follow(seq: number) {
    this.#unsubscribe();
    if (this.#isClosed) return;
    this.#unsubscribe = subscribe({ session: this.session, types: TYPES }, seq, (event) =>
      this.#take(event),
    );
  }

  /** Wherever the window is, since they change entries of any age. */
  #followRewinds(seq: number) {
    if (this.#isClosed) return;
    const filter = { session: this.session, types: [Type.sessionRewound] };
    this.#unsubscribeRewinds ??= subscribe(filter, seq, (event) => {
      void this.#inTurn(() => this.#mark(event));
    });
  }

  #mark(event: JournalEvent) {
    if (event.type !== Type.sessionRewound) return;
    const marks = new Map(event.data.turns.map((mark) => [mark.turn, mark]));
    this.entries = this.entries.map((entry) => {
      const takenBack = marks.get(entry.turn ?? "");
      return takenBack ? { ...entry, takenBack } : entry;
    });
  }

  #take(event: JournalEvent) {
    if (event.type !== Type.itemDelta) {
      this.#unsubscribe();
      return void this.#inTurn(() => this.#catchUp()).catch((error: unknown) => {
        // The button that leads to the latest then reads them again.
        this.hasNewer = true;
        report(error);
      });
    }
    const index = this.entries.findLastIndex(({ item }) => item?.item === event.data.item);
    const entry = this.entries[index];
    if (!entry?.item || event.seq <= entry.asOf) return;
    const text = (entry.item.text ?? "") + event.data.text;
    const item = { ...entry.item, text: text.slice(-MAX_TEXT) };
    this.entries[index] = { ...entry, item, cut: entry.cut || text.length > MAX_TEXT };
    this.onChange();
  }
}
