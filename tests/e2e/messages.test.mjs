import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { kill } from "../support/processes.mjs";
import { beginTurn, onEachProtocol, onProtocol, withEachProtocol } from "../support/scenario.mjs";

const TRACE = { traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01" };
const PICTURE = { type: "blob", mediaType: "image/png", data: "cGljdHVyZQ==" };

onEachProtocol("queued messages run after their sender left", async ({ berth, session, fake }) => {
  const first = await beginTurn(session, fake, "One");
  const sender = await berth.client();
  const send = (text) => sender.call("message/send", { session: session.id, text });
  const queued = await Promise.all([send("Two"), send("Three")]);
  sender.close();
  assertMatches(await session.get(), { status: "working", queued: 2 });

  fake.echo();
  first.turn.end();
  await session.completes(queued[0], "echo: Two");
  await session.completes(queued[1], "echo: Three");
  assert.deepEqual(fake.prompts, ["One", "Two", "Three"]);
  assert.deepEqual(await session.statesOf(queued[1]), ["queued", "sent", "delivered"]);
});

const UPSETS = {
  Stop: ({ session }) => session.stop(),
  "a failure": ({ turn }) => turn.fail("The model broke"),
  "a loss": ({ session }) => kill(session.keeperPid()),
};

for (const [name, upset] of Object.entries(UPSETS)) {
  onEachProtocol(`${name} holds the waiting messages until resumed`, async ({ session, fake }) => {
    const { sent, turn } = await beginTurn(session, fake);
    const edited = await session.send("Draft");
    const removed = await session.send("Mistake");
    await upset({ session, turn });
    await session.ended(sent);
    assertMatches(await session.get(), { queued: 0, held: 2 });

    await session.call("message/edit", { message: edited.message, text: "Final" });
    await session.call("message/withdraw", { message: removed.message });
    fake.echo();
    await session.completes(await session.send("Newer"));
    assertMatches(await session.queue(), [{ text: "Final", state: "held" }]);

    assertMatches(await session.call("queue/resume"), { messages: [edited.message] });
    await session.completes(edited, "echo: Final");
    assert.deepEqual(fake.prompts, ["Begin", "Newer", "Final"]);
    assert.deepEqual(await session.statesOf(removed), ["queued", "held", "withdrawn"]);
  });
}

onEachProtocol("a message that has gone out cannot be changed", async ({ session, fake }) => {
  const { message } = (await beginTurn(session, fake)).sent;
  const refusal = { kind: /conflict|not_found/ };
  await assert.rejects(session.call("message/edit", { message, text: "Other" }), refusal);
  await assert.rejects(session.call("message/withdraw", { message }), refusal);
});

onProtocol("codex", "a steer joins the turn and leaves the queue", async ({ session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  const waiting = await session.send("Waiting");
  const steer = await session.send("Go left", { delivery: "steer" });

  assert.equal(steer.delivery, "steer");
  const delivered = { message: steer.message, state: "delivered" };
  await session.event("message.changed", delivered, { turn: await session.turnOf(sent) });
  assertMatches(fake.process.calls("turn/steer"), [{ params: { input: [{ text: "Go left" }] } }]);
  assertMatches(await session.queue(), [{ message: waiting.message, state: "queued" }]);
});

onProtocol("acp", "a steer that cannot join goes first in the queue", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const waiting = await session.send("Waiting");
  assertMatches(await session.send("Go left", { delivery: "steer" }), { delivery: "queue" });
  fake.echo();
  turn.end();
  await session.completes(waiting);
  assert.deepEqual(fake.prompts, ["Begin", "Go left", "Waiting"]);
});

onProtocol("codex", "a steer not yet taken is held by Stop", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  fake.handle("turn/steer", (call) => call.reply({ turnId: turn.id }));
  const steer = await session.send("Go left", { delivery: "steer" });
  await fake.process.receives("turn/steer");
  await fake.process.sync();
  await session.stop();

  assertMatches(await session.queue(), [{ message: steer.message, state: "held" }]);
  fake.echo();
  await session.call("queue/resume");
  await session.completes(steer, "echo: Go left");
});

onProtocol("codex", "a steer that misses its turn runs as the next", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  fake.echo();
  fake.handle("turn/steer", (call) => {
    turn.end();
    call.proceed();
  });
  await session.completes(await session.send("Go left", { delivery: "steer" }), "echo: Go left");
  assert.deepEqual(fake.prompts, ["Begin", "Go left"]);
});

onProtocol("codex", "a message that the agent refuses is rejected", async ({ session, fake }) => {
  fake.handle("turn/start", (call) => call.refuse("Server is draining"));
  const sent = await session.send("Begin");
  assertMatches(await session.ended(sent), { outcome: "failed", error: { message: /draining/ } });
  assert.equal((await session.statesOf(sent)).at(-1), "rejected");
});

onEachProtocol("a message that the agent died on is never resent", async ({ session, fake }) => {
  fake.handle(fake.methods.prompt, ({ process }) => process.exit(1));
  const sent = await session.send("Doomed");
  await session.ended(sent);
  assert.equal((await session.statesOf(sent)).at(-1), "unconfirmed");

  fake.handle(fake.methods.prompt, null);
  fake.echo();
  await session.completes(await session.send("Next"));
  assert.deepEqual(fake.prompts, ["Next"]);
});

onEachProtocol("a retried send has one effect across a crash", async ({ berth, session, fake }) => {
  fake.echo();
  const first = await session.send("Once", { opId: "key" });
  assert.equal(first.replayed, false);
  assert.deepEqual(await session.send("Once", { opId: "key" }), { ...first, replayed: true });
  await berth.killDaemon();
  assert.deepEqual(await session.send("Once", { opId: "key" }), { ...first, replayed: true });
  await assert.rejects(session.send("Twice", { opId: "key" }), { kind: "conflict" });

  await session.completes(await session.send("Last"));
  assert.deepEqual(fake.prompts, ["Once", "Last"]);
});

withEachProtocol("a retried create joins the one in flight", async ({ berth, fake }) => {
  const launch = fake.hold("initialize");
  const first = berth.create(fake, { opId: "launch" });
  const call = await launch.arrived();
  const otherShell = { name: fake.name, env: { ...berth.env, TERM: "dumb" } };
  const second = berth.create(otherShell, { opId: "launch" });
  await berth.call("hello");
  call.proceed();

  const { id } = await first;
  assertMatches((await second).created, { id, launchKey: "launch", replayed: true });
  assert.equal(fake.processes.items.length, 1);
});

onProtocol("acp", "a stale call changes nothing and is not recorded", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const { message } = await session.send("Waiting");
  turn.command("make").ask();
  const { ask } = await session.nextAsk();
  const before = await session.events();

  for (const [method, params] of Object.entries({
    "message/send": { text: "Late", opId: "key" },
    "message/edit": { message, text: "Late" },
    "message/withdraw": { message },
    "queue/resume": {},
    "turn/stop": { turn: await session.turnOf(sent) },
    "ask/answer": { ask, decision: "allow" },
    "session/close": {},
    "session/delete": {},
  })) {
    await assert.rejects(session.call(method, { ...params, ifGeneration: 2 }), { kind: "stale" });
  }
  assert.deepEqual(await session.events(), before);
  assertMatches(await session.send("Late", { opId: "key", ifGeneration: 1 }), { replayed: false });
});

onEachProtocol("output with no turn open gets a turn that ends", async ({ session, fake }) => {
  const turn = fake.process.dialect.unpromptedTurn();
  turn.say("A background job finished");
  turn.end();

  await session.event("turn.ended", { outcome: "completed" });
  assertMatches(await session.events("turn.started"), [{ data: { message: undefined } }]);
  await session.event("item.completed", { text: "A background job finished" });
  fake.echo();
  await session.completes(await session.send("Next"), "echo: Next");
});

onEachProtocol("send options are absent unless set", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const { data } = await session.event("message.accepted");
  assert.deepEqual(Object.keys(data).sort(), ["delivery", "message", "state", "text"]);
  assert.doesNotMatch(JSON.stringify(turn.params), /image|trace|collaborationMode|header/i);
});

onEachProtocol("one send option never drops another", async ({ berth, session, fake }) => {
  const path = join(berth.cwd, "notes.txt");
  fs.writeFileSync(path, "notes");
  assertMatches(session.capabilities, { images: true, files: true, modes: true });
  const options = { source: "system", displayText: "Shown", mode: "plan", trace: TRACE };
  const file = { type: "file", path };
  const { turn } = await beginTurn(session, fake, "Look", {
    ...options,
    attachments: [PICTURE, file],
  });

  const { data } = await session.event("message.accepted");
  assertMatches(data, { ...options, attachments: [{ ...PICTURE, data: undefined }, file] });
  const wire = JSON.stringify(turn.params);
  for (const part of ["Look", PICTURE.data, path]) assert.ok(wire.includes(part), part);
  assert.doesNotMatch(wire, /Shown/);
  assert.equal(turn.mode, "plan");
});

onEachProtocol("a mode lasts for one message", async ({ session, fake }) => {
  fake.echo();
  await session.run("Think", { mode: "plan" });
  await session.run("Act");
  // Both agents keep a mode until they are told another.
  assertMatches(fake.turns.items, [{ mode: "plan" }, { mode: /^(build|default)$/ }]);
});

onEachProtocol("headers that the agent cannot send are refused", async ({ session }) => {
  assert.equal(session.capabilities.headers, false);
  await assert.rejects(session.send("Hi", { headers: { "x-team": "a" } }), { kind: "unsupported" });
  assert.deepEqual(await session.events("message.accepted"), []);
});

onProtocol("acp", "a source is kept byte for byte", async ({ session, fake }) => {
  fake.echo();
  const ids = ["", " with spaces ", "é", "agent-7"];
  for (const source of ["user", "system", ...ids.map((id) => `agent-${id}`)]) {
    const { message } = await session.send("Hi", { source });
    assert.equal((await session.event("message.accepted", { message })).data.source, source);
  }
  await assert.rejects(session.send("Hi", { source: "robot" }), { kind: "invalid" });
});

onProtocol("acp", "a full queue refuses more", async ({ session, fake }) => {
  await beginTurn(session, fake);
  const sent = await Promise.all(Array.from({ length: 1000 }, (_, n) => session.send(`No. ${n}`)));
  await assert.rejects(session.send("One too many"), { kind: "busy" });
  await session.call("message/withdraw", { message: sent[0].message });
  await session.send("Room for one");
  assertMatches(await session.get(), { queued: 1000 });
});
