import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { schema } from "../support/berth.mjs";
import { generatedPages } from "../support/manual.mjs";
import { assertMatches } from "../support/match.mjs";
import { countWakeups } from "../support/processes.mjs";
import { onEachProtocol, onProtocol, scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const LOG_LIMIT_BYTES = 1 << 20;

scenario("the schema describes exactly the daemon's methods", async (berth) => {
  const { capabilities } = await berth.call("hello");
  assert.deepEqual(Object.keys(schema().document.methods).sort(), capabilities.sort());
});

test("the manual's tables are those of the programs", () => {
  for (const { path, stored, wanted } of generatedPages()) {
    assert.match(stored, /<!-- generated: /);
    assert.equal(stored, wanted, `${path} is out of date; run tests/manual.mjs`);
  }
});

scenario("clients that start the daemon at once get one daemon", async (berth) => {
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "hello" })}\n`;
  const runs = await Promise.all(Array.from({ length: 8 }, () => berth.cli(["proxy"], { input })));
  const pids = new Set(runs.map(({ stdout }) => JSON.parse(stdout).result.pid));
  assert.deepEqual([...pids], [await berth.daemonPid()]);
  await eventually("the other daemons to give up", () => berth.pidsOf("berthd").length === 1);
});

scenario("the journal keeps its id through a restart", async (berth) => {
  const before = await berth.call("hello");
  await berth.killDaemon();
  const after = await berth.call("hello");
  assert.equal(after.journal, before.journal);
  assert.notEqual(after.pid, before.pid);
});

onEachProtocol("an idle daemon and keeper never wake", async ({ berth, session, fake }) => {
  fake.echo();
  await session.run("Hello");
  const pids = [await berth.daemonPid(), session.keeperPid()];

  // Work left over from the turn may end in the first spells. A periodic timer disturbs them all.
  await eventually("a quiet spell", async () => (await countWakeups(pids, 3000)) === 0);
  assertMatches(await session.get(), { status: "idle" });
});

scenario("a full log is rotated", async (berth) => {
  fs.writeFileSync(berth.file("berthd.log.1"), "oldest\n");
  fs.writeFileSync(berth.file("berthd.log"), "older\n".padEnd(LOG_LIMIT_BYTES, "."));
  await berth.stopDaemon();

  assert.match(fs.readFileSync(berth.file("berthd.log.1"), "utf8"), /^older/);
  assert.ok(berth.log().length > 0 && berth.log().length < LOG_LIMIT_BYTES);
});

onProtocol("acp", "an agent's junk cannot fill the disk with logs", async ({ berth, fake }) => {
  await fake.process.write(`${"junk ".repeat(40)}\n`.repeat(50_000));
  await fake.process.sync();
  const logs = fs.readdirSync(berth.home).filter((name) => name.startsWith("berthd.log"));
  const bytes = logs.reduce((sum, name) => sum + fs.statSync(berth.file(name)).size, 0);
  assert.ok(bytes < 2.1 * LOG_LIMIT_BYTES, `${bytes} bytes of logs`);
});
