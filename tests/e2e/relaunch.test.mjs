// The one operation behind a relaunch, a switch and the reopening of a crashed agent.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { assertMatches } from "../support/match.mjs";
import { isAlive, kill } from "../support/processes.mjs";
import { beginTurn, onEachProtocol, onProtocol, scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const pending = (session) =>
  eventually("the change to be stored", async () => (await session.get()).pending);

async function finishTurn(session, fake, text) {
  const { sent, turn } = await beginTurn(session, fake, text);
  turn.end();
  await session.completes(sent);
}

onEachProtocol("a relaunch happens once, whatever looks on", async ({ berth, session, fake }) => {
  await finishTurn(session, fake, "One");
  const { seq, conversation } = await session.get();
  const old = fake.process;
  const resume = fake.hold(fake.methods.resume);
  const first = assert.rejects(session.call("session/relaunch", { opId: "again" }), /hung up/);
  const call = await resume.arrived();
  assert.equal(isAlive(old.pid), false);

  const sent = await session.send("Two");
  await assert.rejects(session.call("session/relaunch"), { kind: "busy" });
  await berth.killDaemon();
  await first;
  await berth.stopDaemon();
  assertMatches(await berth.json(["ls"]), [{ status: "relaunching", pending: { relaunch: true } }]);
  const retry = session.call("session/relaunch", { opId: "again" });
  fake.echo();
  call.proceed();
  assertMatches(await retry, { conversation, generation: 2, pending: null });
  await session.completes(sent, "echo: Two");

  await berth.killDaemon();
  await session.completes(await session.send("Three"));
  assert.equal(fake.processes.items.length, 2);
  assert.deepEqual(fake.conversations.get(conversation), ["One", "Two", "Three"]);
  const statuses = await session.changesOf("status", seq);
  assert.equal(statuses.lastIndexOf("relaunching"), 0);
  assert.deepEqual(new Set(statuses.slice(1)).add("idle"), new Set(["idle", "working"]));
});

onProtocol("codex", "relaunch --all takes each session when it is idle", async (context) => {
  const { berth, session: busy, fake } = context;
  const [idle, closed] = [await berth.create(fake), await berth.create(fake)];
  await closed.close();
  const { sent, turn } = await beginTurn(busy, fake);
  assertMatches(await berth.cli(["relaunch", busy.id]), { stderr: /--when-idle/ });

  const all = berth.spawn(["relaunch", "--all"]);
  await idle.event("session.changed", { status: "idle", generation: 2 });
  await pending(busy);
  assertMatches(await busy.get(), { status: "working", generation: 1 });
  turn.end();
  await busy.completes(sent);
  assertMatches(await all.done(), { status: 0 });
  assertMatches((await berth.call("session/list", { all: true })).sessions, [
    { status: "idle", generation: 2 },
    { status: "idle", generation: 2 },
    { status: "closed", generation: 1 },
  ]);
});

const REBIND = "update sessions set state = json_set(state, '$.session.intent.generation', 7)";

onProtocol("codex", "a stored change for another generation launches nothing", async (context) => {
  const { berth, session, fake } = context;
  berth.configure(`accounts.${fake.name}.work`, { home: berth.folder("other") });
  for (const [n, [method, params]] of [
    ["session/relaunch", {}],
    ["session/update", { account: "work" }],
  ].entries()) {
    const { sent, turn } = await beginTurn(session, fake);
    const lost = assert.rejects(session.call(method, { ...params, whenIdle: true }), /hung up/);
    await pending(session);
    await berth.killDaemonAndKeepAway();
    await lost;
    execFileSync("sqlite3", [berth.file("journal.db"), REBIND]);

    turn.end();
    await session.completes(sent);
    const notices = (await session.events("notice")).map(({ data }) => data.text);
    assertMatches(notices.slice(n), [/generation 7 .* refused as unsafe/]);
    assertMatches(await session.get(), {
      status: "idle",
      generation: 1,
      account: null,
      pending: null,
    });
  }
  assert.equal(fake.processes.items.length, 1);
});

onProtocol("codex", "a switch that fails goes back, and says why", async (context) => {
  const { berth, session, fake } = context;
  const home = berth.folder("other");
  berth.configure(`accounts.${fake.name}.work`, { home });
  await assert.rejects(session.call("session/update", { account: "nobody" }), /nobody/);
  assertMatches(await session.get(), { generation: 1 });

  // A fake agent leaves no files, so there is nothing to carry over.
  await finishTurn(session, fake, "One");
  const failed = await berth.cli(["set", session.id, "--account", "work"]);
  assertMatches(failed, { status: 1, stderr: /stays on the account default: \w/ });
  assertMatches(await session.get(), { status: "idle", account: null, pending: null });
  await finishTurn(session, fake, "Two");
  assert.deepEqual(fake.conversations.get(session.created.conversation), ["One", "Two"]);
  assert.ok(fake.processes.items.every(({ env }) => env.CODEX_HOME !== home));
});

onEachProtocol("a crashed agent is reopened once", async ({ session, fake }) => {
  await finishTurn(session, fake, "One");
  const { conversation } = session.created;
  fake.process.exit(3);
  await session.event("session.changed", { status: "idle", generation: 2, conversation });

  kill(fake.process.pid);
  assertMatches(await session.reaches("parked"), { reason: /signal 9.*second crash/ });
  assert.equal(fake.processes.items.length, 2);
  await finishTurn(session, fake, "Two");
  assert.deepEqual(fake.conversations.get(conversation), ["One", "Two"]);
});

onProtocol("codex", "an agent that opens another conversation is ended", async (context) => {
  const { session, fake } = context;
  await finishTurn(session, fake, "One");
  fake.handle("thread/resume", (call) => call.process.dialect.serve("thread/start", call));
  await assert.rejects(session.call("session/relaunch"), /would not know its history/);
  const { conversation } = session.created;
  assertMatches(await session.get(), { status: "parked", conversation, pending: null });
  assert.equal(isAlive(fake.process.pid), false);
});

onProtocol("acp", "what an ACP agent cannot do is refused", async ({ berth, session, fake }) => {
  berth.configure(`accounts.${fake.name}.work`, { home: berth.folder("other") });
  await finishTurn(session, fake, "One");
  const unsupported = { kind: "unsupported" };
  await assert.rejects(session.call("session/update", { account: "work" }), unsupported);
  await assert.rejects(session.call("session/lend", { pid: process.pid }), unsupported);
  await assert.rejects(session.call("session/fork"), unsupported);
  assertMatches(await berth.cli(["import", fake.name]), { stderr: /cannot list/ });
  assertMatches(await berth.json(["ls"]), [{ status: "idle", generation: 1, account: null }]);
});

scenario("after a reboot each session resumes on its next message", async (berth) => {
  const [acp, codex] = [await berth.fake("acp"), await berth.fake("codex")];
  const [idle, busy] = [await berth.create(acp), await berth.create(codex)];
  await finishTurn(idle, acp, "Before");
  const { sent, turn } = await beginTurn(busy, codex, "Before");
  turn.command("make").ask();
  await busy.nextAsk();
  await busy.send("Waiting");
  await berth.reboot();

  assertMatches(await busy.ended(sent), { outcome: "lost" });
  await idle.reaches("parked");
  assertMatches(await berth.json(["ls"]), [
    { status: "parked", generation: 1 },
    { status: "parked", generation: 1, lastOutcome: "lost", held: 1, asks: 0 },
  ]);
  for (const [session, fake] of [
    [idle, acp],
    [busy, codex],
  ]) {
    await finishTurn(session, fake, "After");
    assert.deepEqual(fake.conversations.get(session.created.conversation), ["Before", "After"]);
  }
  assertMatches(await busy.queue(), [{ text: "Waiting", state: "held" }]);
});

onProtocol("codex", "a setup that fails is rolled back", async ({ berth, session, fake }) => {
  await finishTurn(session, fake, "One");
  await session.call("session/setup", { options: { chosen: "good" } });

  const resume = fake.hold(fake.methods.resume);
  const change = { options: { chosen: "bad" }, opId: "setup" };
  const first = assert.rejects(session.call("session/setup", change), /hung up/);
  const call = await resume.arrived();
  assert.equal(call.params.chosen, "bad");
  await berth.killDaemon();
  await first;
  const retry = assert.rejects(session.call("session/setup", change), /no such option/);
  await session.get();
  const back = fake.hold(fake.methods.resume);
  call.refuse("no such option");
  const second = await back.arrived();
  assert.equal(second.params.chosen, "good");
  second.proceed();
  await retry;

  const later = fake.hold(fake.methods.resume);
  const relaunched = session.call("session/relaunch");
  const third = await later.arrived();
  assert.equal(third.params.chosen, "good");
  third.proceed();
  await relaunched;
});
