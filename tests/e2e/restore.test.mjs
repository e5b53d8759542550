// backup --restore, and what rm leaves in the state folder.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { filesWith } from "../support/accounts.mjs";
import { REPOSITORY } from "../support/berth.mjs";
import { readLines } from "../support/lines.mjs";
import { assertMatches } from "../support/match.mjs";
import { run } from "../support/model/script.mjs";
import { BUILTIN } from "../support/real-agents.mjs";
import { onProtocol, scenario, withRealAgents } from "../support/scenario.mjs";

const restore = (berth, file) => berth.cli(["backup", "--restore", file]);
const numbers = async (berth) => (await berth.json(["ls", "--all"])).map(({ number }) => number);
const sql = (file, script) => String(execFileSync("sqlite3", [file, script]));

/** The harness's subscriber starts over, as any must. */
async function forgetEvents(berth) {
  await berth.disconnect();
  berth.events.items.length = 0;
}

/** Leaves a backup with one session, and a journal with two. */
async function backUpAndGoOn({ berth, fake, session }) {
  await session.close();
  const { path } = await berth.json(["backup", "one.db"]);
  return { path, second: await berth.create(fake) };
}

onProtocol("acp", "a restore checks first, and keeps what it replaces", async (context) => {
  const { berth } = context;
  const { path, second } = await backUpAndGoOn(context);
  const { pid, journal } = await berth.call("hello");
  assertMatches(await restore(berth, path), { status: 1, stderr: /live: 2; `berth close`/ });
  await second.close();

  const whole = fs.readFileSync(path);
  const bad = join(berth.cwd, "bad.db");
  for (const bytes of ["", "junk".repeat(1000), whole.subarray(0, whole.length / 2)]) {
    fs.writeFileSync(bad, bytes);
    assertMatches(await restore(berth, bad), { status: 1, stderr: /bad.db is damaged/ });
  }
  fs.writeFileSync(bad, whole);
  sql(bad, "PRAGMA user_version = 99");
  assertMatches(await restore(berth, bad), { status: 1, stderr: /newer berth/ });
  assertMatches(await restore(berth, "absent.db"), { status: 1, stderr: /no file/ });
  assert.equal(await berth.daemonPid(), pid);

  await forgetEvents(berth);
  const { replaced } = await berth.json(["backup", "--restore", path]);
  assert.deepEqual(await numbers(berth), [1]);
  assert.deepEqual(fs.readFileSync(path), whole);
  assert.equal(fs.statSync(berth.file("journal.db")).mode & 0o777, 0o600);
  assert.notEqual((await berth.call("hello")).journal, journal);
  await forgetEvents(berth);
  await berth.json(["backup", "--restore", replaced]);
  assert.deepEqual(await numbers(berth), [1, 2]);
});

onProtocol("acp", "a restore needs no sound journal, and outlives a kill", async (context) => {
  const { berth } = context;
  const { path, second } = await backUpAndGoOn(context);
  await second.close();
  await berth.killDaemonAndKeepAway();
  await forgetEvents(berth);

  // As after a kill between the moves of the old journal's two files.
  fs.copyFileSync(path, berth.file("restored.db"));
  fs.renameSync(berth.file("journal.db-wal"), berth.file("replaced-1.db-wal"));
  assert.deepEqual(await numbers(berth), [1]);
  assert.equal(sql(berth.file("replaced-1.db"), "SELECT count(*) FROM sessions"), "2\n");

  for (const spoil of [(file) => fs.writeFileSync(file, "junk".repeat(1000)), fs.rmSync]) {
    await berth.json(["daemon", "stop"]);
    spoil(berth.file("journal.db"));
    fs.writeFileSync(berth.file("restoring.db"), "Left by a kill");
    assertMatches(await restore(berth, path), { status: 0 });
    assert.deepEqual(await numbers(berth), [1]);
  }
  assert.match(fs.readFileSync(berth.file("replaced-2.db"), "utf8"), /^junk/);
});

scenario(
  "a restore takes secrets from the journal that it replaces, or asks for them",
  async (berth) => {
    const fake = await berth.fake("acp");
    const agent = { name: fake.name, env: { ...berth.env, KEY: "own" } };
    for (const options of [{}, { budget: 1 }])
      await (await berth.create(agent, { options })).close();
    const { path } = await berth.json(["backup", "two.db"]);
    const keyOf = async (...args) => {
      await berth.json(["restore", ...args], { env: { KEY: "fresh" } });
      await berth.json(["close", args[0]]);
      return fake.process.env.KEY;
    };
    await forgetEvents(berth);
    await restore(berth, path);
    assert.deepEqual([await keyOf("1"), await keyOf("2")], ["own", "own"]);

    await berth.json(["daemon", "stop"]);
    fs.rmSync(berth.file("journal.db"));
    await berth.json(["backup", "--restore", path], { env: { KEY: "restorer's" } });
    assert.equal(await keyOf("1"), "restorer's");
    assertMatches(await berth.cli(["restore", "2"]), { status: 1, stderr: /options.*--fresh-env/ });
    assert.equal(await keyOf("2", "--fresh-env"), "fresh");
  },
);

scenario("a backup of format 1 is restored, with its spending", async (berth) => {
  const path = join(berth.cwd, "old.db");
  const packed = fs.readFileSync(join(REPOSITORY, "tests/fixtures/format-1/journal.db.gz"));
  fs.writeFileSync(path, gunzipSync(packed));
  const ended = sql(
    path,
    `UPDATE events SET data = json_set(data, '$.account', 'work') WHERE type = 'session.changed';
     UPDATE events SET data = json_set(data, '$.usage', json('{"inputTokens":7}')) WHERE type = 'turn.ended';
     UPDATE events SET time = ${Date.now()};
     UPDATE sessions SET state = replace(state, '"cwd":"/tmp"', '"cwd":"${berth.cwd}"');
     SELECT count(*) FROM events WHERE type = 'turn.ended'`,
  );
  assertMatches(await restore(berth, path), { status: 0 });
  const told = fs.readFileSync(join(REPOSITORY, "tests/fixtures/format-1/told.json"));
  assert.equal((await numbers(berth)).length, JSON.parse(told).sessions.length);
  const rows = (await berth.call("usage/list")).rows.filter(({ account }) => account === "work");
  assert.ok(rows.length > 0 && rows.every(({ agent }) => agent));
  assert.equal(
    rows.reduce((sum, row) => sum + row.inputTokens, 0),
    7 * ended,
  );
});

/** The built-in agent, with its home in the state folder of `berth`. */
function atHome(berth, agent) {
  return { ...agent, env: { ...agent.env, BERTH_AGENT_HOME: berth.file("agent") } };
}

withRealAgents([BUILTIN], "rm leaves no trace, and spares a fork", async (context) => {
  const { berth, model } = context;
  const agent = atHome(berth, context.agent);
  const { env } = agent;
  berth.configure("accounts.builtin.work", {
    home: berth.file("homes/builtin/work"),
    env: {
      ...Object.fromEntries(Object.entries(env).filter(([name]) => name.endsWith("_API_KEY"))),
    },
  });
  const session = await berth.create(agent, { approvals: "allow" });
  await session.run("Apples");
  const fork = await berth.session((await session.call("session/fork")).id);
  await fork.close();
  model.on("Xyzzy", [run("yes Xyzzy | head -20000")]);
  await session.run("Xyzzy");
  const keyed = ["set", session.id, "--account", "work", "--title", "Xyzzy", "--id", "key"];
  await berth.json(keyed);
  assert.ok(filesWith(berth.home, "Xyzzy").filter((name) => !/^journal/.test(name)).length >= 3);

  await berth.json(["rm", session.id]);
  assert.deepEqual(filesWith(berth.home, "Xyzzy"), []);
  assertMatches(await berth.json(keyed), { id: session.id, replayed: true });
  const listed = await berth.cli(["import", "builtin", "--json"], { env });
  assertMatches(listed, { status: 0 });
  assert.ok(!listed.stdout.includes(session.created.conversation));
  await fork.call("session/restore");
  const grandchild = await berth.session((await fork.call("session/fork")).id);
  for (const [each, text] of [
    [fork, "Pears"],
    [grandchild, "Plums"],
  ]) {
    await each.run(text);
    assert.match(JSON.stringify((await model.sees(text)).history), /Apples/);
  }
});

withRealAgents([BUILTIN], "an adoption that fails leaves the conversation", async (context) => {
  const { berth } = context;
  const conversation = "00000000-0000-4000-8000-000000000001";
  const file = join(berth.folder("state/agent/conversations"), `${conversation}.jsonl`);
  fs.writeFileSync(file, '{"format":99}\n');
  await assert.rejects(
    berth.create(atHome(berth, context.agent), { resume: conversation }),
    /newer/,
  );
  assert.deepEqual(await numbers(berth), []);
  assert.ok(fs.existsSync(file));
});

withRealAgents([BUILTIN], "a backup takes the conversations to a new disk", async (context) => {
  const { berth, model } = context;
  const session = await berth.create(atHome(berth, context.agent));
  await session.run("Apples");
  await session.close();
  assertMatches(await berth.cli(["backup", "all.db"]), { stdout: /also keep:.*\.codex/s });
  const path = join(berth.cwd, "all.db");
  sql(path, "INSERT INTO conversations VALUES ('../escaped', 0, 'text')");
  await berth.stopDaemon();
  await forgetEvents(berth);
  fs.rmSync(berth.home, { recursive: true });

  await berth.json(["backup", "--restore", path], atHome(berth, context.agent));
  assert.equal(fs.existsSync(join(berth.root, "escaped")), false);
  await session.call("session/restore");
  await session.run("Pears");
  assert.match(JSON.stringify((await model.sees("Pears")).history), /Apples/);
  await berth.json(["rm", session.id]);
  assert.deepEqual(filesWith(berth.home, "Apples"), []);
});

withRealAgents([BUILTIN], "rm clears what a restore has set aside", async (context) => {
  const { berth } = context;
  const agent = atHome(berth, context.agent);
  fs.writeFileSync(join(berth.cwd, "file"), "Some text");
  const session = await berth.create({ ...agent, env: { ...agent.env, OWN_VALUE: "Plugh" } });
  await session.run("Xyzzy", { opId: "key" });
  const other = await berth.create(agent);
  const { path } = await berth.json(["backup", "two.db"]);
  const later = await berth.create(agent);
  await later.run("Pears");
  for (const each of [session, other, later]) await each.close();
  await forgetEvents(berth);
  assertMatches(await restore(berth, path), { status: 0 });
  assert.ok(filesWith(berth.home, "Plugh").some((name) => name.startsWith("replaced-1.db")));

  await berth.json(["rm", session.id]);
  assert.deepEqual([...filesWith(berth.home, "Xyzzy"), ...filesWith(berth.home, "Plugh")], []);
  const replaced = berth.file("replaced-1.db");
  assert.equal(sql(replaced, "SELECT number FROM sessions WHERE state IS NOT NULL"), "2\n3\n");
  assert.ok(fs.existsSync(berth.file(`checkpoints/${later.id}`)));

  fs.rmSync(replaced);
  await berth.json(["rm", other.id]);
  assert.deepEqual(fs.readdirSync(berth.file("checkpoints")), []);
});

scenario("an older daemon's backup gets no promise, and what it lacks a remedy", async (berth) => {
  const results = { hello: { version: "0.1.0" }, "journal/backup": { path: "/old.db" } };
  const daemon = createServer((socket) =>
    readLines(socket, (line) => {
      const { id, method } = JSON.parse(line);
      const result = results[method];
      const answer = result ? { result } : { error: { code: -32601, message: "unknown" } };
      socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
    }),
  ).listen(berth.file("berthd.sock"));
  try {
    assertMatches(await berth.cli(["backup", "old.db"]), {
      stdout: /^Wrote \/old.db. Keep it private: the daemon is version 0.1.0/,
    });
    assertMatches(await berth.cli(["ls"]), { stderr: /no method .*berth daemon restart/ });
  } finally {
    daemon.close();
  }
});
