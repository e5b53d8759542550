import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { BERTH } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { ended, isAlive, kill, procFile } from "../support/processes.mjs";
import { beginTurn, onEachProtocol, onProtocol, withEachProtocol } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

onEachProtocol("a turn streams on through killed daemons", async ({ berth, session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const words = Array.from({ length: 2000 }, (_, n) => `word${n} `);
  for (let start = 0; start < words.length; start += 400) {
    // The kill races with these writes, wherever it may land among them.
    words.slice(start, start + 400).forEach((word) => turn.say(word));
    await berth.killDaemon();
  }
  turn.end();

  await session.completes(sent, words.join(""));
  assert.equal(fake.processes.items.length, 1);
});

onEachProtocol("a frame split by a crash is taken whole", async ({ berth, session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const line = Buffer.from(turn.textLine("naïve"));
  const middle = line.indexOf("ï") + 1;
  await fake.process.write(line.subarray(0, middle));
  await berth.killDaemon();
  await berth.connect();
  fake.process.write(line.subarray(middle));
  turn.end();
  await session.completes(sent, "naïve");
});

onProtocol("acp", "a reconnection to a keeper drops nothing unstored", async (context) => {
  const { berth, session, fake } = context;
  const { sent, turn } = await beginTurn(session, fake);
  const line = turn.textLine("second");
  await fake.process.write(turn.textLine("first ") + line.slice(0, 20));
  await session.streamed("first ");
  // A keeper has one connection, so this one replaces the daemon's until that comes back.
  await once(connect(berth.file(`keepers/${session.id}.1/socket`)).resume(), "close");
  await fake.process.write(line.slice(20) + line.slice(0, 20));
  await session.streamed("first second");
  await once(connect(berth.file(`keepers/${session.id}.1/socket`)).resume(), "close");
  await session.call("session/get");
  await berth.killDaemon();
  fake.process.write(line.slice(20));
  turn.end();
  await session.completes(sent, "first secondsecond");
});

onEachProtocol("keepers bring a killed daemon back unasked", async ({ berth, session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  await session.send("Queued");
  await berth.killDaemon();
  turn.end();
  assert.equal((await fake.nextTurn()).text, "Queued");
});

onEachProtocol("a turn that ends while the daemon is away", async ({ berth, session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  await berth.stopDaemon();
  turn.say("Said to ", "nobody");
  await turn.end();
  assert.deepEqual(berth.pidsOf("berthd"), []);
  await session.completes(sent, "Said to nobody");
});

onEachProtocol("an agent that exits while the daemon is away", async ({ berth, session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  await berth.killDaemonAndKeepAway();
  turn.say("Last words");
  fake.process.exit(9, "out of memory");
  await ended(fake.process.pid);

  assertMatches(await session.ended(sent), {
    outcome: "failed",
    text: "Last words",
    error: { cause: "exit", exitCode: 9, stderr: /out of memory/ },
  });
});

onEachProtocol(
  "a message that an agent exited too soon to get is held",
  async ({ berth, session, fake }) => {
    const { sent, turn } = await beginTurn(session, fake);
    const queued = await session.send("Queued");
    await berth.killDaemonAndKeepAway();
    await turn.end();
    fake.process.exit(1);
    await eventually("the keeper to reap the agent", () => !procFile(fake.process.pid, "status"));

    await session.completes(sent);
    await session.event("message.changed", { message: queued.message, state: /held|unconfirmed/ });
    assertMatches(await session.queue(), [{ message: queued.message, state: "held" }]);
    assert.deepEqual(fake.prompts, ["Begin"]);
  },
);

onProtocol(
  "acp",
  "an ask as deep as a frame may be survives a crash",
  async ({ berth, session, fake }) => {
    const { turn } = await beginTurn(session, fake);
    const _meta = JSON.parse("[".repeat(123) + "]".repeat(123));
    const request = turn
      .command("make")
      .ask([{ optionId: "o-yes", kind: "allow_once", name: "Yes", _meta }]);
    const ask = await session.nextAsk();
    await berth.killDaemon();
    await session.decide(ask, "allow");
    assert.equal(await request.decision(), "allow");
  },
);

onEachProtocol("an ask keeps its id through a crash", async ({ berth, session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const request = turn.command("make").ask();
  const ask = await session.nextAsk();
  await berth.killDaemon();

  assertMatches((await berth.call("ask/list")).asks, [ask]);
  await session.decide(ask, "allow");
  await berth.killDaemon();
  assert.equal(await request.decision(), "allow");
  await fake.process.sync();
  assert.equal(fake.process.replies(request.id).length, 1);
});

onEachProtocol("a Stop is passed on once through a crash", async ({ berth, session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  const interrupt = fake.hold(fake.methods.interrupt);
  const stop = assert.rejects(session.stop({ opId: "stop" }), /hung up/);
  const call = await interrupt.arrived();
  await berth.killDaemonAndKeepAway();
  await stop;
  await call.proceed();

  assertMatches(await session.ended(sent), { outcome: "interrupted" });
  assertMatches(await session.stop({ opId: "stop" }), { outcome: "interrupted", replayed: true });
  await fake.process.sync();
  assert.equal(fake.process.calls(fake.methods.interrupt).length, 1);
});

onEachProtocol("sends that race with crashes arrive once", async ({ berth, session, fake }) => {
  fake.echo();
  const texts = Array.from({ length: 24 }, (_, n) => `No. ${n}`);
  const send = (text) => session.send(text, { opId: text });
  let last;
  for (let start = 0; start < texts.length; start += 6) {
    const batch = texts.slice(start, start + 6);
    await berth.connect();
    const racing = Promise.allSettled(batch.map(send));
    await berth.killDaemon();
    await racing;
    for (const text of batch) last = await send(text);
  }
  await session.completes(last);
  assert.deepEqual(fake.prompts, texts);
});

onEachProtocol("a message in the keeper's hands arrives once", async ({ berth, session, fake }) => {
  const long = "x".repeat(4 << 20);
  await fake.process.stopReading();
  const sent = await session.send(long);
  await berth.killDaemon();
  await berth.connect();
  fake.onTurn((turn) => turn.end());
  fake.process.resumeReading();

  await session.completes(sent);
  await fake.process.sync();
  assert.equal(fake.process.calls(fake.methods.prompt).length, 1);
  assert.ok(fake.prompts[0] === long);
});

withEachProtocol("a crash during a launch leaves one agent", async ({ berth, fake }) => {
  const launch = fake.hold("initialize");
  const lost = assert.rejects(berth.create(fake, { opId: "launch" }), /hung up/);
  const call = await launch.arrived();
  await berth.killDaemon();
  await lost;
  const retried = berth.create(fake, { opId: "launch" });
  call.proceed();

  assertMatches((await retried).created, { number: 1, generation: 1, status: "idle" });
  assert.equal(fake.processes.items.length, 1);
  assert.equal(fake.process.calls("initialize").length, 1);
});

onProtocol("acp", "a follower sees each event once", async ({ berth, session, fake }) => {
  const follower = berth.spawn(["log", session.id, "--follow", "--json"]);
  const { turn } = await beginTurn(session, fake);
  for (const word of ["alpha", "beta", "gamma"]) {
    turn.say(word);
    await follower.prints(word);
    await berth.killDaemon();
  }
  turn.end();
  await session.reaches("idle");
  const events = await session.events();
  await follower.prints(`"seq":${events.at(-1).seq},`);
  follower.kill();

  const lines = (await follower.done()).stdout.trim().split("\n");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line)),
    events,
  );
});

onEachProtocol(
  "a killed agent fails the turn and loses its children",
  async ({ session, fake }) => {
    const { sent, turn } = await beginTurn(session, fake);
    const child = await fake.process.spawn();
    turn.command("make").ask();
    await session.nextAsk();
    kill(fake.process.pid);

    assertMatches(await session.ended(sent), {
      outcome: "failed",
      error: { cause: "exit", signal: 9 },
    });
    await session.event("ask.resolved", { decision: "deny", by: "system" });
    await ended(child);
    assert.notEqual((await session.get()).status, "working");
    fake.echo();
    await session.completes(await session.send("Next"));
    assertMatches(await session.get(), {
      conversation: session.created.conversation,
      generation: 2,
    });
  },
);

onProtocol("acp", "a crash reports the tail of a long stderr", async ({ session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  fake.process.exit(3, `${"noise\n".repeat(200_000)}panic: the last line\n`);
  const { error } = await session.ended(sent);
  assertMatches(error, { exitCode: 3, stderr: /panic: the last line\s*$/ });
  assert.ok(error.stderr.length < 100_000);
});

onEachProtocol("a killed keeper loses the turn and leaves no writer", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const orphan = fake.process;
  await orphan.beStubborn();
  const child = await orphan.spawn();
  turn.say("Partial");
  await session.streamed("Partial");
  kill(session.keeperPid());

  assertMatches(await session.ended(sent), { outcome: "lost", text: "Partial" });
  assert.notEqual((await session.get()).status, "working");
  await beginTurn(session, fake);
  assert.deepEqual([orphan.pid, child].filter(isAlive), []);
});

onEachProtocol(
  "after a reboot the turn is lost and resumable",
  async ({ berth, session, fake }) => {
    const { sent } = await beginTurn(session, fake);
    const waiting = await session.send("Waiting");
    const keeper = session.keeperPid();
    await berth.killDaemonAndKeepAway();
    kill(keeper);
    await ended(keeper);

    assertMatches(await session.ended(sent), { outcome: "lost" });
    assertMatches(await session.get(), { status: "parked", reason: /./, held: 1 });
    fake.echo();
    await session.call("queue/resume");
    await session.completes(waiting);
    assert.deepEqual(fake.conversations.get(session.created.conversation), ["Begin", "Waiting"]);
  },
);

/** Closes `starter`, below which the daemon lives, with a session that this daemon launched. */
async function assertCloseSparesOthers(berth, fake, starter) {
  const agent = fake.process.pid;
  const bystander = await berth.create(fake);
  const daemon = await berth.daemonPid();
  await starter.close();

  assert.equal(isAlive(agent), false);
  assert.equal(await berth.daemonPid(), daemon);
  fake.echo();
  await bystander.completes(await bystander.send("Still here"));
  assertMatches(await bystander.get(), { generation: 1 });
}

onProtocol("acp", "closing spares a daemon that the keeper started", async (context) => {
  const { berth, session, fake } = context;
  await berth.killDaemon();
  await fake.process.sync();
  await assertCloseSparesOthers(berth, fake, session);
});

onProtocol("acp", "closing spares a daemon that the agent started", async (context) => {
  const { berth, session, fake } = context;
  await berth.stopDaemon();
  assertMatches(await fake.process.run([BERTH, "ls"]), { status: 0 });
  await assertCloseSparesOthers(berth, fake, session);
});

onProtocol("acp", "the sweep after a killed keeper spares what its agent made", async (context) => {
  const { berth, session, fake } = context;
  const parent = fake.process;
  await berth.stopDaemon();
  const made = await parent.run([BERTH, "new", fake.name, "--json"]);
  const child = await berth.session(JSON.parse(made.stdout).id);
  const daemon = await berth.daemonPid();
  kill(session.keeperPid());
  await session.reaches("parked");
  await session.close();

  assert.equal(await berth.daemonPid(), daemon);
  fake.echo();
  await child.completes(await child.send("Still here"));
  assertMatches(await child.get(), { generation: 1 });
});
