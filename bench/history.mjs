// What a long history costs in time, and on disk.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { eventually } from "../tests/support/wait.mjs";
import { withBerth } from "./berth.mjs";
import { median, repeat, sum, timeOf } from "./measure.mjs";

const SHORT = 1e6;
const LONG = 1e7;
const ROUNDS = 51;
const EVENTS_PER_SESSION = 1000;

const DISK = { sessions: 20, turns: 25, chunks: 600, perSecond: 500 };
const TWO_HOURS_MS = 2 * 3600 * 1000;

/**
 * Copies the rows of session 1, which is closed, until there are `total` events. A tenth of the
 * copies go to session 2, which is open, and the rest to new closed sessions.
 */
const multiply = (total) => `
  PRAGMA synchronous = OFF;
  PRAGMA journal_mode = OFF;
  CREATE TEMP TABLE sample AS SELECT * FROM events WHERE session = 1;
  CREATE TEMP TABLE copies AS
    SELECT value + 2 AS number, printf('00000000-0000-4000-8000-%012d', value) AS id
    FROM generate_series(1, (${total} - 1) / (SELECT count(*) FROM sample) + 1);
  INSERT INTO sessions
    SELECT copies.number, copies.id, NULL, copies.id, 1,
           json_set(state, '$.session.number', copies.number, '$.session.id', copies.id)
    FROM copies, sessions WHERE sessions.number = 1 AND copies.number % 10 > 0;
  INSERT INTO events (time, session, turn, subagent, type, data)
    SELECT time, iif(number % 10 > 0, number, 2), turn, subagent, type, data
    FROM copies CROSS JOIN sample;
  INSERT OR IGNORE INTO event_index SELECT session, seq FROM events ORDER BY session, seq;
  REPLACE INTO meta SELECT 'indexed', max(seq) FROM events;
  INSERT INTO receipts (op, time, hash, reply)
    SELECT 'op:' || hex(randomblob(18)), time, hex(randomblob(18)), '{"message":"m1"}'
    FROM events WHERE type = 'message.accepted';
  PRAGMA journal_mode = WAL;`;

async function fill(berth, total) {
  await berth.create(2);
  const client = await berth.connect();
  await client.call("event/subscribe");
  while ((await client.call("hello")).seq < EVENTS_PER_SESSION) await client.turns([1], "100 300");
  await client.call("session/close", { session: 1 });
  berth.stopDaemon();
  berth.sql(multiply(total));
  const file = fs.openSync(berth.journal);
  fs.fsyncSync(file);
  fs.closeSync(file);
}

async function round(berth) {
  const times = { "start-up": berth.time("ls"), "`berth ls`": berth.time("ls") };
  const client = await berth.connect();
  const { seq } = await client.call("event/subscribe");
  const page = { session: 2, before: seq + 1 };
  times["the newest page"] = await timeOf(() => client.call("event/read", page));
  const ended = client.events("turn.ended");
  const message = { session: 2, text: "1", opId: randomUUID() };
  times["a send"] = await timeOf(() => client.call("message/send", message));
  await ended;
  berth.stopDaemon();
  return times;
}

export const history = (report) =>
  withBerth((short) =>
    withBerth(async (long) => {
      await fill(short, SHORT);
      await fill(long, LONG);
      const rounds = await repeat(ROUNDS, async () => [await round(short), await round(long)]);
      for (const what of Object.keys(rounds[0][0])) {
        const [theirs, ours] = [0, 1].map((side) => median(rounds.map((both) => both[side][what])));
        const beside = `${SHORT / 1e6} million`;
        const title = `${LONG / 1e6} million events: ${what}`;
        report.ratio(title, { ours, theirs, unit: "ms", beside, most: 1.3 });
      }
    }),
  );

export const disk = (report) =>
  withBerth(async (berth) => {
    const sessions = await berth.create(DISK.sessions);
    const client = await berth.connect();
    let text = 0;
    client.onDelta((delta) => (text += delta.length));
    await client.call("event/subscribe");
    await repeat(DISK.turns, () => client.turns(sessions, `${DISK.chunks} ${DISK.perSecond}`));
    berth.stopDaemon();
    berth.sql(`UPDATE events SET time = time - ${TWO_HOURS_MS}`);

    const reader = await berth.connect();
    await eventually("the deltas to go", async () => {
      await delay(1000);
      const { events } = await reader.call("event/read", { types: ["item.delta"], limit: 1 });
      return events.length === 0;
    });
    await delay(1000);
    const bytes = sum(["", "-wal", "-shm"], (ending) => fs.statSync(berth.journal + ending).size);
    const sizes = { ours: bytes / 2 ** 20, theirs: text / 2 ** 20, unit: "MB" };
    report.ratio("Journal on disk, once pruned", { ...sizes, beside: "its text", most: 3 });
  });
