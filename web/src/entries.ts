// Folds a run of events, which may start anywhere, into what a transcript shows.

import { type Events, Type } from "./api";
import type { Item, JournalEvent } from "./types";

type Content =
  | { kind: "message"; message: Events["messageAccepted"]; reason?: string }
  | { kind: "item"; item: Item }
  | { kind: "answer"; answer: Events["askResolved"]; title?: string }
  | { kind: "end"; end: Events["turnEnded"] }
  | { kind: "notice"; text: string };

export type Entry = Content & {
  key: string;
  /** Of each event that it was made from. */
  seqs: number[];
  subagent?: string;
};

const WAITING = ["queued", "held", "withdrawn"];

export function entriesOf(events: JournalEvent[], streamed: Map<string, string>): Entry[] {
  const entries = new Map<string, Entry>();
  const messages = new Map<string, { message: Events["messageAccepted"]; seq: number }>();
  const titles = new Map<string, string>();
  for (const { type, data, seq, subagent } of events) {
    const put = (key: string, content: Content, earlier: number[] = []) =>
      entries.set(key, {
        ...content,
        key,
        subagent,
        seqs: [...(entries.get(key)?.seqs ?? earlier), seq],
      });
    if (type === Type.messageAccepted || type === Type.messageChanged) {
      if (type === Type.messageAccepted) messages.set(data.message, { message: data, seq });
      const known = messages.get(data.message);
      if (!known) continue;
      const message = (known.message = { ...known.message, ...data });
      // It stood for the text before the edit.
      if (type === Type.messageChanged && data.text !== undefined) delete message.displayText;
      const reason = type === Type.messageChanged ? data.reason : undefined;
      // A message takes its place when it leaves the queue.
      if (WAITING.includes(data.state)) entries.delete(data.message);
      else put(data.message, { kind: "message", message, reason }, [known.seq]);
    } else if (type === Type.turnStarted) {
      const known = messages.get(data.message ?? "");
      if (known)
        put(known.message.message, { kind: "message", message: known.message }, [known.seq]);
    } else if (
      type === Type.itemStarted ||
      type === Type.itemUpdated ||
      type === Type.itemCompleted
    ) {
      const old = entries.get(data.item);
      const before = old?.kind === "item" ? old.item : {};
      put(data.item, { kind: "item", item: { ...before, text: streamed.get(data.item), ...data } });
    } else if (type === Type.askOpened) {
      titles.set(data.ask, data.title);
    } else if (type === Type.askResolved) {
      if (data.by !== "policy")
        put(data.ask, { kind: "answer", answer: data, title: titles.get(data.ask) });
    } else if (type === Type.turnEnded) {
      put(`e${seq}`, { kind: "end", end: data });
    } else if (type === Type.notice) {
      put(`e${seq}`, { kind: "notice", text: data.text });
    }
  }
  return [...entries.values()];
}
