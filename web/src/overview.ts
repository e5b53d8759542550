// Every session and every open ask, kept current. The daemon's listings are the truth: an event
// only says that it is time to read them again.

import { batch, signal } from "@preact/signals";
import { Type } from "./api";
import { call, link, subscribe } from "./connection";
import { report } from "./toast";
import type { Ask, JournalEvent, Session } from "./types";

const REST_MS = 80;
// A running turn's latest line is polled, since its items would bring every tool's whole output.
const LATEST_MS = 2000;
const TYPES: JournalEvent["type"][] = [
  Type.askOpened,
  Type.askResolved,
  Type.messageAccepted,
  Type.messageChanged,
  Type.sessionChanged,
  Type.sessionDeleted,
  Type.sessionSeen,
  Type.turnStarted,
  Type.turnEnded,
];

/** Undefined until they have been read. */
export const sessions = signal<Session[] | undefined>(undefined);
export const asks = signal<Ask[]>([]);

export const findSession = (id: string) => sessions.value?.find((session) => session.id === id);

/** What an action names, so that it applies to what was on screen or is refused. */
export const onScreen = ({ id, generation }: Session) => ({
  session: id,
  ifGeneration: generation,
});

let isReading = false;
let isOutdated = false;

/** Gives the seq that both listings reflect. */
export async function readOverview() {
  const [listed, open] = await Promise.all([
    call("session/list", { all: true }),
    call("ask/list", {}),
  ]);
  batch(() => {
    sessions.value = listed.sessions;
    asks.value = open.asks.filter((ask) => !ask.automatic).sort((a, b) => a.time - b.time);
  });
  return Math.min(listed.seq, open.seq);
}

async function refresh() {
  isOutdated = true;
  if (isReading) return;
  isReading = true;
  while (isOutdated) {
    isOutdated = false;
    await readOverview().catch(report);
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
  }
  isReading = false;
}

export async function followOverview(onEvent: (event: JournalEvent) => void) {
  subscribe({ types: TYPES }, await readOverview(), (event) => {
    void refresh();
    onEvent(event);
  });
  setInterval(() => {
    const isWorking = sessions.value?.some(({ status }) => status === "working");
    if (isWorking && !document.hidden && link.value === "online") void refresh();
  }, LATEST_MS);
}
