import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { Berth } from "../support/berth.mjs";
import { beginTurn } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

// No scenario, since those check that every delta which was seen is still stored.
test("an hour after a turn its deltas go, and its history reads the same", async (t) => {
  const berth = new Berth();
  t.after(() => berth.destroy());
  const fake = await berth.fake("codex");
  const session = await berth.create(fake);
  const old = await beginTurn(session, fake);
  old.turn.say("One, ");
  await session.streamed("One, ");
  old.turn.say("two.");
  old.turn.end();
  await session.completes(old.sent, "One, two.");
  const open = await beginTurn(session, fake);
  open.turn.say("Three, ");
  await session.streamed("Three, ");
  const views = async () => [await berth.cli(["log", "1"]), await berth.cli(["export", "1"])];
  const before = (await views()).map(({ stdout }) => stdout);
  assert.match(before[0], /One, two\./);

  await berth.stopDaemon();
  execFileSync("sqlite3", [berth.file("journal.db"), "UPDATE events SET time = time - 3600000"]);
  const deltas = async () => (await session.events("item.delta")).map(({ data }) => data.text);
  await eventually("the deltas to go", async () => (await deltas()).length === 1);
  assert.deepEqual(await deltas(), ["Three, "]);
  const after = (await views()).map(({ stdout }) => stdout);
  assert.deepEqual(after, before);

  await berth.killDaemon();
  open.turn.say("four.");
  open.turn.end();
  await session.completes(open.sent, "Three, four.");
});
