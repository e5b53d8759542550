// What the real Claude Code and Copilot cannot be made to do on demand.

import assert from "node:assert/strict";
import { framed } from "../support/fake/copilot.mjs";
import { assertMatches } from "../support/match.mjs";
import { isAlive } from "../support/processes.mjs";
import { beginTurn, onProtocol } from "../support/scenario.mjs";

const JUNK = ['{"broken":', "[]", "42", "null", "{}", "\0\0\0", "npm WARN deprecated"];
const WRONG_SHAPES = [null, 7, [], { event: 7, message: 7 }, { event: { type: 7, data: 7 } }];

function onBoth(name, body) {
  for (const protocol of ["claude", "copilot"]) onProtocol(protocol, name, body);
}

async function assertCarriesOn(session, fake, generation = 1) {
  fake.echo();
  await session.completes(await session.send("Next"), "echo: Next");
  assertMatches(await session.get(), { generation, conversation: session.created.conversation });
}

onProtocol("claude", "unknown frames and blocks are kept", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  fake.process.send({ type: "hologram", depth: 3 });
  fake.process.send({ type: "system", subtype: "weather", sky: "clear" });
  turn.block({ type: "melody", notes: ["c", "e"] });
  turn.end({ subtype: "success", is_error: false, terminal_reason: "future_reason" });
  assertMatches((await session.completes(sent)).items, [
    { kind: "other", name: "hologram", raw: { depth: 3 } },
    { kind: "other", name: "weather", raw: { sky: "clear" } },
    { kind: "other", name: "melody", raw: { notes: ["c", "e"] } },
  ]);

  fake.process.send({ type: "afterthought" });
  await session.event("item.completed", { kind: "other", name: "afterthought" }, { turn: null });
  assertMatches(await session.get(), { status: "idle" });
});

onProtocol("copilot", "unknown events are kept", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.event("assistant.melody", { notes: ["c", "e"] });
  turn.event("hologram.shown", { depth: 3 }, { agentId: "child" });
  turn.end();
  assertMatches((await session.completes(sent)).items, [
    { kind: "other", name: "assistant.melody", raw: { notes: ["c", "e"] } },
  ]);
  await session.event("item.completed", { name: "hologram.shown" }, { subagent: "child" });

  turn.event("session.afterthought", {});
  await session.event("item.completed", { name: "session.afterthought" }, { turn: null });
  assertMatches(await session.get(), { status: "idle" });
});

onProtocol("copilot", "a sub-agent's error and idle leave the turn alone", async (context) => {
  const { session, fake } = context;
  const { sent, turn } = await beginTurn(session, fake);
  turn.event("session.error", { errorType: "query", message: "Child fell" }, { agentId: "child" });
  turn.event("session.idle", {}, { agentId: "child", ephemeral: true });
  turn.say("Still here");
  turn.end();
  await session.completes(sent, "Still here");
  await session.event("notice", { text: /Child fell/ }, { subagent: "child" });
});

onBoth("junk and unknown requests do not end the turn", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const { process, protocol } = fake;
  turn.say("Before ");
  process.write("npm WARN deprecated\n");
  for (const junk of JUNK) process.write(protocol === "claude" ? `${junk}\n` : framed(junk));
  process.send({ id: "never-asked", result: {} });
  for (const shape of WRONG_SHAPES) {
    if (protocol === "copilot") process.send({ method: "session.event", params: shape });
    else for (const type of ["assistant", "user", "stream_event"]) process.send({ type, ...shape });
  }
  assertMatches(await process.request("future_request", {}).reply(), { error: { message: /./ } });
  turn.say("after");
  turn.end();
  await session.completes(sent, "Before after");
});

onBoth("bad text becomes U+FFFD", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const bytes = Buffer.from(turn.textLine("a?b "));
  bytes[bytes.indexOf("?")] = 0xff;
  fake.process.write(bytes);
  fake.process.write(turn.textLine("c\ud83dd \u{1f600}"));
  await session.streamed("\u{1f600}");
  await session.stop();
  assertMatches(await session.ended(sent), { text: "a\ufffdb c\ufffdd \u{1f600}" });
});

onBoth("an agent that ignores Stop is ended, and then resumed", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  turn.say("Talking");
  await session.streamed("Talking");
  const { pid } = fake.process;
  fake.ignore(fake.methods.interrupt);
  assertMatches(await session.stop(), { outcome: "interrupted" });

  await assertCarriesOn(session, fake, 2);
  assert.equal(isAlive(pid), false);
  assert.deepEqual([...fake.conversations.values()], [["Begin", "Next"]]);
});

onBoth("the tail of a stopped turn cannot touch the next", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.say("Talking");
  await session.streamed("Talking");
  const interrupt = fake.hold(fake.methods.interrupt);
  const stopping = session.stop();
  turn.confirm(await interrupt.arrived());
  assertMatches(await stopping, { outcome: "interrupted" });

  const next = await session.send("Next");
  turn.say(" too late");
  turn.endInterrupted();
  const second = await fake.nextTurn();
  second.say("Fresh");
  second.end();
  await session.completes(next, "Fresh");
  assertMatches(await session.ended(sent), { outcome: "interrupted", text: "Talking" });
  assert.equal((await session.events("turn.ended")).length, 2);
  assertMatches(await session.get(), { generation: 1 });
});

for (const order of ["before", "after"]) {
  const name = `a message cancelled unstarted, ${order} the reply to Stop, needs no result`;
  onProtocol("claude", name, async ({ session, fake }) => {
    const [message, interrupt] = [fake.hold("user"), fake.hold("interrupt")];
    const sent = await session.send("Begin");
    const { uuid } = (await message.arrived()).params;
    const stopping = session.stop();
    const call = await interrupt.arrived();
    assertMatches(call.params, { cancel_queued: true });
    const steps = [
      () =>
        fake.process.send({ type: "command_lifecycle", command_uuid: uuid, state: "cancelled" }),
      () => call.reply({ still_queued: [], cancelled: [uuid] }),
    ];
    for (const step of order === "before" ? steps : steps.reverse()) await step();

    assertMatches(await stopping, { outcome: "interrupted", turn: await session.turnOf(sent) });
    assert.ok(!(await session.statesOf(sent)).includes("delivered"));
    await assertCarriesOn(session, fake);
  });
}

onProtocol("copilot", "an abort waits until the message has begun", async ({ session, fake }) => {
  const send = fake.hold("session.send");
  const sent = await session.send("Begin");
  const call = await send.arrived();
  const stopping = session.stop();
  await session.reaches("stopping");
  call.reply({ messageId: "slow" });
  await fake.process.sync();
  assertMatches(await session.get(), { status: "stopping" });
  assert.equal(fake.process.calls("session.abort").length, 0);

  fake.process.dialect.begin("Begin", "slow");
  assertMatches(await stopping, { outcome: "interrupted", turn: await session.turnOf(sent) });
  assert.equal(fake.process.calls("session.abort").length, 1);
  await assertCarriesOn(session, fake);
});
