// What one long session costs the others, what its chunks write, and how long a search takes.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { procFile } from "../tests/support/processes.mjs";
import { withBerth } from "./berth.mjs";
import { median, now, repeat, timeOf } from "./measure.mjs";
import { figure, table } from "./report.mjs";

const scaled = (count) => Math.ceil(count * Number(process.env.BENCH_SCALE ?? 1));

const HISTORIES = [30_000, 300_000].map(scaled);
const CALLS_PER_TURN = scaled(5000);
const PACED = { chunks: scaled(250), perSecond: 50 };
const SEARCHED = { events: scaled(1e6), sessions: 10 };
const ROUNDS = 11;
const PRUNING_MS = 2000;
const TWO_HOURS_MS = 2 * 3600 * 1000;

const count = (number) => number.toLocaleString("en");

/** Runs one turn, and follows only its end. */
async function turn(berth, session, text) {
  const client = await berth.connect();
  await client.call("event/subscribe", { session, types: ["turn.ended"] });
  await client.turns([session], text);
  client.socket.destroy();
}

/** `work` gets a client, and a session with that many tool calls. */
const withHistory = (calls, work) =>
  withBerth(async (berth) => {
    const [session] = await berth.create(1);
    await repeat(calls / CALLS_PER_TURN, () => turn(berth, session, `${CALLS_PER_TURN} calls`));
    return work({ berth, session, client: await berth.connect() });
  });

/** Waits until the search index has every event, so that building it is no part of a figure. */
async function indexed(berth, client) {
  const index = join(berth.root, "search.db");
  const { seq } = await client.call("hello");
  // The daemon answers this at once from the newest events, and then updates the index.
  await client.call("history/search", { text: "e", limit: 1 });
  const sql = "SELECT sum(through - block * 65536) FROM blocks";
  const known = () =>
    Number(execFileSync("sqlite3", ["-readonly", "-cmd", ".timeout 5000", index, sql]));
  do await delay(500);
  while (fs.existsSync(index) && known() < seq);
}

/** The most CPU time of the daemon's loop, and the longest wait, between two replies to `hello`. */
async function stallOf(berth, work) {
  const prober = await berth.connect();
  const { pid } = await prober.call("hello");
  const cpu = () => parseInt(procFile(pid, `task/${pid}/schedstat`)) / 1e6;
  const longest = { cpu: 0, wait: 0 };
  let before = { cpu: cpu(), wait: now() };
  let isDone = false;
  const probing = (async () => {
    while (!isDone) {
      await prober.call("hello");
      const after = { cpu: cpu(), wait: now() };
      for (const key in longest) longest[key] = Math.max(longest[key], after[key] - before[key]);
      before = after;
    }
  })();
  await work().finally(() => (isDone = true));
  await probing;
  return longest;
}

async function stallsOn({ berth, session, client }) {
  await indexed(berth, client);
  const newest = () => timeOf(() => client.call("entry/read", { session }));
  const page = median(await repeat(ROUNDS, newest));
  const found = {};
  const measure = async (what, method, params) => {
    let result;
    found[what] = await stallOf(berth, async () => (result = await client.call(method, params)));
    return result;
  };
  await measure("a filtered `event/read`", "event/read", { session, types: ["ask.opened"] });
  await measure("backup", "journal/backup", { path: join(berth.root, "backup.db") });
  await measure("search", "history/search", { text: "absent" });
  await measure("usage", "usage/list");
  await measure("an account switch", "session/update", { session, account: "other" });
  const fork = await measure("fork", "session/fork", { session });
  await measure("`rm`", "session/delete", { session: fork.id });
  berth.stopDaemon();
  berth.sql(`UPDATE events SET time = time - ${TWO_HOURS_MS}`);
  found.pruning = await stallOf(berth, () => delay(PRUNING_MS));
  return { page, found };
}

export async function stalls(report) {
  const columns = [];
  for (const calls of HISTORIES) {
    const { page, found } = await withHistory(calls, stallsOn);
    columns.push(found);
    const ours = Math.max(...Object.values(found).map(({ cpu }) => cpu));
    const title = `${count(calls)} tool calls`;
    report.limit(`${title}: the longest hold of the loop`, { ours, unit: "ms", most: 50 });
    report.limit(`${title}: the newest \`entry/read\` page`, { ours: page, unit: "ms", most: 100 });
  }
  const cells = (what) => columns.flatMap((found) => [found[what].cpu, found[what].wait]);
  report.tables.push(
    table(
      ["Longest stall", ...HISTORIES.flatMap((calls) => [`${count(calls)} calls: CPU`, "wait"])],
      Object.keys(columns[0]).map((what) => [what, ...cells(what).map((ms) => figure(ms, "ms"))]),
    ),
  );
}

export async function writes(report) {
  for (const calls of HISTORIES) {
    await withHistory(calls, async ({ berth, session }) => {
      // It empties the log, whose checkpoint would be counted against the chunks.
      berth.stopDaemon();
      await indexed(berth, await berth.connect());
      const pid = berth.daemon();
      const written = (field) => Number(procFile(pid, "io").match(`\n${field}: (\\d+)`)[1]);
      const before = { write_bytes: written("write_bytes"), wchar: written("wchar") };
      await turn(berth, session, `${PACED.chunks} ${PACED.perSecond}`);
      for (const [field, bytes] of Object.entries(before)) {
        const ours = (written(field) - bytes) / PACED.chunks / 1024;
        const title = `${count(calls)} tool calls: \`${field}\` for a paced chunk`;
        report.limit(title, { ours, unit: "KB", most: 4 });
      }
    });
  }
}

export const search = (report) =>
  withBerth(async (berth) => {
    const sessions = await berth.create(SEARCHED.sessions);
    const client = await berth.connect();
    for (let next = 0; (await client.call("hello")).seq < SEARCHED.events; ++next) {
      await turn(berth, sessions[next % sessions.length], `${CALLS_PER_TURN} calls`);
    }
    await indexed(berth, client);
    const texts = { rare: "test-4242", absent: "passing", common: "compiled", "one-letter": "e" };
    for (const [kind, text] of Object.entries(texts)) {
      for (const session of [undefined, sessions[0]]) {
        const once = () => timeOf(() => client.call("history/search", { text, session }));
        const title = `Search in ${count(SEARCHED.events)} events, ${kind} word`;
        const ours = median(await repeat(ROUNDS, once));
        report.limit(session ? `${title}, one session` : title, { ours, unit: "ms", most: 100 });
      }
    }
    const [ours, theirs] = [join(berth.root, "search.db"), berth.journal].map(
      (file) => fs.statSync(file).size / 2 ** 20,
    );
    report.ratio("Search index on disk", {
      ours,
      theirs,
      unit: "MB",
      beside: "the journal",
      most: 0.5,
    });
  });
