// What happens to a session between turns: its title, parking, and messages that wait for a quota.

import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { ended } from "../support/processes.mjs";
import { beginTurn, onEachProtocol, onProtocol, scenario } from "../support/scenario.mjs";

onEachProtocol("an untitled session is titled once", async ({ berth, session, fake }) => {
  fake.echo();
  await session.run("Mend the fence");
  await session.run("Paint it");
  await session.call("session/relaunch");
  await session.run("Oil the gate");
  assert.deepEqual(await session.changesOf("title"), [null, "Mend the fence"]);

  const titled = await berth.create(fake, { title: "Mine" });
  await titled.run("Mend the fence");
  assert.deepEqual(await titled.changesOf("title"), ["Mine"]);
  assertMatches(await titled.get(), { generation: 1 });
});

onProtocol("codex", "the agent's title comes first, and a person's goes to it", async (context) => {
  const { berth, session, fake } = context;
  const threadId = session.created.conversation;
  const { sent, turn } = await beginTurn(session, fake);
  const name = (threadName) => turn.notify("thread/name/updated", { threadName });
  name("Its own");
  name("Its second thought");
  await fake.process.sync();
  assert.deepEqual(fake.process.calls("thread/name/set"), []);

  await berth.json(["set", session.id, "--title", "Mine"]);
  const { params } = await fake.process.receives("thread/name/set");
  assert.deepEqual(params, { threadId, name: "Mine" });
  name("Its last word");
  turn.end();
  await session.completes(sent);
  assert.deepEqual(await session.changesOf("title"), [null, "Its own", "Mine"]);
  assert.equal(fake.processes.items.length, 1);
});

scenario("only an idle session is parked, and a message wakes it", async (berth) => {
  const fake = await berth.fake("codex");
  const never = await berth.create(fake);
  berth.configure("sessions", { park_after: 1 });

  const asking = await berth.create(fake);
  (await beginTurn(asking, fake)).turn.command("make").ask();
  await asking.nextAsk();
  const serving = await berth.create(fake);
  const background = await beginTurn(serving, fake);
  const server = background.turn.command("serve");
  background.turn.end();
  await serving.completes(background.sent);

  // This one is idle last, so the others' time has come once it is parked.
  const idle = await berth.create(fake);
  fake.echo();
  await idle.run("One");
  assertMatches(await idle.reaches("parked"), { reason: /idle/ });
  await ended(fake.process.pid);
  assertMatches(await never.get(), { status: "idle" });
  assertMatches(await asking.get(), { status: "asking" });
  assertMatches(await serving.get(), { status: "idle" });

  server.finish("");
  await idle.completes(await idle.send("Two"), "echo: Two");
  assert.deepEqual(fake.conversations.get(idle.created.conversation), ["One", "Two"]);
  await serving.reaches("parked");
});

onProtocol("codex", "send --at-reset waits for the quota, through a crash", async (context) => {
  const { berth, session, fake } = context;
  const send = ["send", session.id, "Later", "--at-reset"];
  assertMatches(await berth.cli(send), { stderr: /did not fail on a quota/ });

  async function failUntil(resetsAt) {
    const { sent, turn } = await beginTurn(session, fake);
    const primary = { usedPercent: 100, windowDurationMins: 300, resetsAt: resetsAt / 1000 };
    turn.process.send({
      method: "account/rateLimits/updated",
      params: { rateLimits: { primary } },
    });
    turn.fail("The usage limit has been reached", "usageLimitExceeded");
    assertMatches(await session.ended(sent), { error: { cause: "quota", resetsAt } });
  }
  const inSeconds = (seconds) => (Math.ceil(Date.now() / 1000) + seconds) * 1000;

  const distant = inSeconds(3600);
  await failUntil(distant);
  const held = await berth.json(send);
  assertMatches(held, { until: distant });

  const soon = inSeconds(1);
  await failUntil(soon);
  const sent = await session.send("Soon", { atReset: true });
  fake.echo();
  await berth.killDaemon();
  const { turn } = await session.completes(sent, "echo: Soon");
  assert.ok((await session.event("turn.started", {}, { turn })).time >= soon);
  assertMatches(await session.queue(), [{ message: held.message, state: "held", until: distant }]);
});
