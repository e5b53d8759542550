import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { ended, isAlive, kill } from "../support/processes.mjs";
import { beginTurn, onEachProtocol, onProtocol } from "../support/scenario.mjs";

async function assertAnswersNext(session, fake) {
  fake.echo();
  await session.completes(await session.send("Next"), "echo: Next");
}

onEachProtocol("Stop while streaming keeps the partial text", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.say("Half a sen");
  await session.streamed("Half a sen");

  assertMatches(await session.stop(), { turn: await session.turnOf(sent), outcome: "interrupted" });
  assertMatches(await session.ended(sent), {
    outcome: "interrupted",
    items: [{ text: "Half a sen", status: "interrupted" }],
  });
  await assertAnswersNext(session, fake);
  assert.equal(fake.processes.items.length, 1);
});

onEachProtocol("Stop with no turn running does nothing", async ({ session, fake }) => {
  assertMatches(await session.stop(), { turn: null, outcome: null });
  await fake.process.sync();
  assert.deepEqual(fake.process.calls(fake.methods.interrupt), []);
});

onEachProtocol("Stop closes a tool call that the agent leaves open", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.command("make");
  await session.event("item.started", { kind: "tool" });
  await session.stop();
  assertMatches((await session.ended(sent)).items, [{ command: "make", status: "interrupted" }]);
});

onProtocol("codex", "Stop ends commands that outlive the interrupt", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const command = turn.command("sleep 600");
  await session.event("item.started", { kind: "tool" });
  await session.stop();

  await fake.process.receives("thread/backgroundTerminals/clean");
  command.finish("killed");
  await fake.process.sync();
  assert.equal((await session.events("turn.started")).length, 1);
});

for (const naming of ["the turn", "no turn"]) {
  const name = `a late end after a confirmed Stop that names ${naming} ends nothing`;
  onProtocol("codex", name, async ({ session, fake }) => {
    const first = await beginTurn(session, fake);
    fake.handle("turn/interrupt", (call) => {
      first.turn.open = false;
      call.reply({});
    });
    const params = naming === "the turn" ? { turn: await session.turnOf(first.sent) } : {};
    assertMatches(await session.stop(params), { outcome: "interrupted" });

    const second = await beginTurn(session, fake);
    first.turn.say("a late tail");
    first.turn.endInterrupted();
    await fake.process.sync();
    assertMatches(await session.get(), { status: "working" });

    second.turn.say("Second");
    second.turn.end();
    await session.completes(second.sent, "Second");
    assert.equal((await session.events("turn.started")).length, 2);
  });
}

onEachProtocol("output after a confirmed Stop opens no turn", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  await session.stop();
  turn.say("a late tail");
  await fake.process.sync();

  assertMatches(await session.get(), { status: "idle" });
  assert.equal((await session.events("turn.started")).length, 1);
  await assertAnswersNext(session, fake);
});

onEachProtocol("repeated Stops join one interrupt", async ({ session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  const turn = await session.turnOf(sent);
  const interrupt = fake.hold(fake.methods.interrupt);
  const stops = [session.stop(), session.stop({ turn }), session.stop()];
  await session.reaches("stopping");
  (await interrupt.arrived()).proceed();

  for (const stop of await Promise.all(stops))
    assertMatches(stop, { turn, outcome: "interrupted" });
  await fake.process.sync();
  assert.equal(fake.process.calls(fake.methods.interrupt).length, 1);
});

onEachProtocol("a Stop that names another turn stops nothing", async ({ session, fake }) => {
  const first = await beginTurn(session, fake);
  first.turn.end();
  const { turn } = await session.ended(first.sent);
  const second = await beginTurn(session, fake);

  await assert.rejects(session.stop({ turn }), { kind: "stale" });
  await fake.process.sync();
  assert.deepEqual(fake.process.calls(fake.methods.interrupt), []);
  second.turn.end();
  await session.completes(second.sent);
});

onProtocol("codex", "Stop works before the agent has replied", async ({ session, fake }) => {
  const start = fake.hold("turn/start");
  const sent = await session.send("Begin");
  const call = await start.arrived();
  // The real agent takes its calls in order, so an interrupt waits behind the start.
  const interrupt = fake.hold("turn/interrupt");
  const stop = session.stop();
  await session.reaches("stopping");
  call.proceed();
  (await interrupt.arrived()).proceed();

  assertMatches(await stop, { turn: await session.turnOf(sent), outcome: "interrupted" });
  assert.equal((await fake.nextTurn()).open, false);
  await assertAnswersNext(session, fake);
  assert.equal(fake.processes.items.length, 1);
});

onProtocol("codex", "Stop works before the turn is announced", async ({ session, fake }) => {
  const start = fake.hold("turn/start");
  await session.send("Begin");
  const turn = fake.process.dialect.acceptTurn(await start.arrived());
  await fake.process.sync();
  const stop = session.stop();
  await session.reaches("stopping");
  await fake.process.sync();
  if (!turn.announced) turn.announce();

  assertMatches(await stop, { outcome: "interrupted" });
  assert.equal(turn.open, false);
  assert.equal(isAlive(turn.process.pid), true);
});

onEachProtocol("Stop during a launch withdraws the message", async ({ session, fake }) => {
  await assertAnswersNext(session, fake);
  kill(session.keeperPid());
  await session.event("session.changed", { status: "parked" });
  const launch = fake.hold("initialize");
  const sent = await session.send("Never mind");
  const call = await launch.arrived();

  assertMatches(await session.stop(), { outcome: "interrupted" });
  assert.equal((await session.statesOf(sent)).at(-1), "withdrawn");
  call.proceed();
  await assertAnswersNext(session, fake);
  assert.deepEqual(fake.prompts, ["Next", "Next"]);
});

onEachProtocol("an error that ends a stopped turn is no failure", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  fake.ignore(fake.methods.interrupt);
  const stop = session.stop();
  await fake.process.receives(fake.methods.interrupt);
  assertMatches(await session.get(), { status: "stopping" });
  turn.fail("Request aborted");
  await stop;

  assertMatches(await session.ended(sent), { outcome: "interrupted", error: undefined });
  assertMatches(await session.get(), {
    status: "idle",
    lastOutcome: "interrupted",
    lastError: null,
  });
  assert.doesNotMatch(JSON.stringify(await session.events()), /failed/);
});

onEachProtocol("an agent that exits during Stop has not failed", async ({ session, fake }) => {
  await beginTurn(session, fake);
  fake.handle(fake.methods.interrupt, ({ process }) => process.exit(1));
  assertMatches(await session.stop(), { outcome: "interrupted" });
});

onProtocol("acp", "any end after a cancel is an interruption", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  fake.handle("session/cancel", () => turn.end("end_turn"));
  assertMatches(await session.stop(), { outcome: "interrupted" });
});

onProtocol("codex", "a clean finish that beats Stop stays completed", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  fake.handle("turn/interrupt", (call) => {
    turn.end();
    call.proceed();
  });
  assertMatches(await session.stop(), { outcome: "completed" });
  await assertAnswersNext(session, fake);
});

for (const delivery of ["queue", "steer"]) {
  const name = `a message to ${delivery} while Stop settles gets its own turn`;
  onEachProtocol(name, async ({ session, fake }) => {
    await beginTurn(session, fake);
    const interrupt = fake.hold(fake.methods.interrupt);
    const stop = session.stop();
    const call = await interrupt.arrived();
    const sent = await session.send("Instead", { delivery });
    assert.equal(sent.delivery, "queue");
    await fake.process.sync();
    assert.doesNotMatch(JSON.stringify(fake.process.frames.items), /Instead/);

    fake.echo();
    call.proceed();
    await stop;
    await session.completes(sent, "echo: Instead");
  });
}

onEachProtocol("an interrupting message is a Stop, then a send", async ({ session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  const waiting = await session.send("Waiting");
  fake.echo();
  await session.completes(await session.send("Now", { delivery: "interrupt" }), "echo: Now");
  assertMatches(await session.ended(sent), { outcome: "interrupted" });
  assertMatches(await session.queue(), [{ message: waiting.message, state: "held" }]);
});

async function assertEndedAtDeadline({ session, fake }) {
  await beginTurn(session, fake);
  const deaf = fake.process;
  await deaf.beStubborn();
  const child = await deaf.spawn();

  assertMatches(await session.stop(), { outcome: "interrupted" });
  await Promise.all([ended(deaf.pid), ended(child)]);
  await assertAnswersNext(session, fake);
  const { conversation } = session.created;
  assertMatches(await session.get(), { conversation, generation: 2 });
  assert.deepEqual(fake.conversations.get(conversation), ["Begin", "Next"]);
}

onEachProtocol("an agent that ignores Stop is ended, then resumed", async (context) => {
  context.fake.ignore(context.fake.methods.interrupt);
  await assertEndedAtDeadline(context);
});

onProtocol("codex", "an agent that refuses Stop is ended, then resumed", async (context) => {
  context.fake.handle("turn/interrupt", (call) => call.refuse("no active turn to interrupt"));
  await assertEndedAtDeadline(context);
});

onEachProtocol("Stop denies an open ask before the turn ends", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const request = turn.command("rm -r build").ask();
  const ask = await session.nextAsk();
  // As Gemini CLI does, it takes no notice of the interrupt until it has its answer.
  fake.handle(fake.methods.interrupt, (call) => request.reply().then(call.proceed));

  assertMatches(await session.stop(), { outcome: "interrupted" });
  assert.equal(await request.decision(), "deny");
  const resolved = await session.event("ask.resolved", { ask: ask.ask });
  assertMatches(resolved.data, { decision: "deny", by: "stop" });
  assert.ok(resolved.seq < (await session.event("turn.ended")).seq);
  assert.equal(isAlive(fake.process.pid), true);
});

onEachProtocol("an ask raised while Stop settles is denied", async ({ berth, session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const interrupt = fake.hold(fake.methods.interrupt);
  const stop = session.stop();
  const call = await interrupt.arrived();

  assert.equal(await turn.command("rm -r build").ask().decision(), "deny");
  assert.deepEqual((await berth.call("ask/list")).asks, []);
  call.proceed();
  assertMatches(await stop, { outcome: "interrupted" });
});
