import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, onEachProtocol, onProtocol, scenario } from "../support/scenario.mjs";

onEachProtocol("each kind of work becomes an item", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.think("Let me see");
  turn.say("I will ", "look.");
  turn.command("ls").finish("a.txt\n");
  turn.edit("/project/a.txt", "old", "new").finish();
  turn.say("Done.");
  turn.end();

  assertMatches((await session.completes(sent)).items, [
    { kind: "reasoning", text: "Let me see" },
    { kind: "text", text: "I will look." },
    { kind: "tool", command: "ls", text: "a.txt\n", status: "completed" },
    { kind: "file_change", changes: [{ path: "/project/a.txt", diff: /^@@.*\n-old\n\+new$/m }] },
    { kind: "text", text: "Done." },
  ]);
});

onEachProtocol("a plan shows its steps as they change", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const steps = (first, second) => [
    { text: "Read", status: first },
    { text: "Write", status: second },
  ];
  turn.plan(steps("in_progress", "pending"));
  await session.event("item.started", { kind: "plan", steps: steps("in_progress", "pending") });
  turn.plan(steps("completed", "in_progress"));
  turn.end();
  const { items } = await session.completes(sent);
  assertMatches(items.at(-1), { kind: "plan", steps: steps("completed", "in_progress") });
});

onEachProtocol("usage that the agent does not report is absent", async ({ session, fake }) => {
  fake.echo();
  assertMatches(await session.run("Hello"), { outcome: "completed", usage: undefined });
});

onEachProtocol("an agent's error fails the turn, and the next works", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.fail("The model is on fire");
  const error = { message: /The model is on fire/, cause: "model" };
  assertMatches(await session.ended(sent), { outcome: "failed", error });
  assertMatches(await session.get(), { status: "idle", lastOutcome: "failed", lastError: error });
  fake.echo();
  await session.completes(await session.send("Next"));
  assertMatches(await session.get(), { lastError: null, generation: 1 });
});

onProtocol("codex", "each kind of error has its cause", async ({ session, fake }) => {
  for (const [info, cause] of [
    ["usageLimitExceeded", "quota"],
    ["unauthorized", "sign_in"],
    [{ httpConnectionFailed: { httpStatusCode: 401 } }, "sign_in"],
    [{ responseTooManyFailedAttempts: { httpStatusCode: 429 } }, "rate_limit"],
    [{ responseStreamDisconnected: { httpStatusCode: null } }, "network"],
    ["contextWindowExceeded", "too_large"],
    ["sessionBudgetExceeded", "budget"],
    ["cyberPolicy", "refusal"],
    ["somethingNew", "model"],
  ]) {
    fake.onTurn((turn) => turn.fail("It broke", info));
    assertMatches(await session.run("Try"), { error: { cause } });
  }
});

onProtocol("codex", "an error that will be retried is a notice", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.notify("error", { error: { message: "Reconnecting... 1/5" }, willRetry: true });
  await session.event("notice", { text: /Reconnecting/ });
  turn.end();
  await session.completes(sent);
});

onProtocol("codex", "an unknown kind of item is kept", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const item = { type: "hologram", id: "h1", price: 19.99 };
  turn.notify("item/started", { item });
  turn.notify("item/completed", { item });
  turn.end();
  const { items } = await session.completes(sent);
  assertMatches(items, [{ kind: "other", name: "hologram", raw: item }]);
});

onProtocol("codex", "the end of another thread's turn ends nothing", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const foreign = { threadId: "another", turn: { id: "theirs", status: "completed" } };
  turn.notify("turn/started", foreign);
  turn.notify("turn/completed", foreign);
  await fake.process.sync();
  assertMatches(await session.get(), { status: "working", turn: "t1" });
});

onProtocol("acp", "a refusal and a missing sign-in have their cause", async ({ session, fake }) => {
  fake.onTurn((turn) => turn.end("refusal"));
  assertMatches(await session.run("Try"), { error: { cause: "refusal" } });
  fake.onTurn((turn) => turn.fail("Authentication required", -32000));
  assertMatches(await session.run("Try"), { error: { cause: "sign_in" } });
});

onProtocol("acp", "a tool's output replaces what it showed before", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const command = turn.command("count");
  const content = [{ type: "content", content: { type: "text", text: "one\n" } }];
  turn.update("tool_call_update", { toolCallId: command.id, status: "in_progress", content });
  command.finish("one\ntwo\n");
  turn.end();
  assertMatches((await session.completes(sent)).items, [{ text: "one\ntwo\n" }]);
});

scenario("updates ahead of the reply to session/new open no turn", async (berth) => {
  const fake = await berth.fake("acp");
  fake.handle("session/new", (call) => {
    const update = { sessionUpdate: "available_commands_update", availableCommands: [] };
    call.process.send({ method: "session/update", params: { sessionId: "early", update } });
    call.proceed();
  });
  const session = await berth.create(fake);
  assert.equal(session.created.status, "idle");
  assert.deepEqual(await session.events("turn.started"), []);
});

/** A session with one turn behind it, on an ACP agent that declares `agentCapabilities`. */
async function closedAfterOneTurn(berth, agentCapabilities) {
  const fake = await berth.fake("acp");
  fake.handle("initialize", (call) => call.reply({ protocolVersion: 1, agentCapabilities }));
  fake.echo();
  const session = await berth.create(fake);
  await session.run("One");
  await session.close();
  return { fake, session };
}

scenario("the history that session/load replays is not recorded again", async (berth) => {
  const { fake, session } = await closedAfterOneTurn(berth, { loadSession: true });
  await session.call("session/restore");
  await session.completes(await session.send("Two"), "echo: Two");
  assert.equal(fake.process.calls("session/load").length, 1);
  assert.doesNotMatch(JSON.stringify(await session.events()), /a replayed answer/);
});

scenario("an agent that cannot resume is not started afresh", async (berth) => {
  const { fake, session } = await closedAfterOneTurn(berth, {});
  assert.equal(session.capabilities.resume, false);
  await assert.rejects(session.call("session/restore"), /resume/);
  assert.equal(fake.conversations.size, 1);
});

onProtocol(
  "acp",
  "a passing error in a resume does not cost the conversation",
  async ({ session, fake }) => {
    // With no output yet, nothing shows whether the agent has stored the conversation.
    await beginTurn(session, fake, "One");
    await session.stop();
    fake.handle(fake.methods.resume, (call) => call.refuse("database is locked", -32603));
    await assert.rejects(session.call("session/relaunch"), /database is locked/);

    fake.handle(fake.methods.resume, null);
    fake.echo();
    await session.completes(await session.send("Two"));
    assert.deepEqual([...fake.conversations], [[session.created.conversation, ["One", "Two"]]]);
  },
);

onProtocol(
  "acp",
  "a model that the agent does not take up is refused",
  async ({ berth, session, fake }) => {
    fake.handle("session/set_config_option", (call) => {
      call.params.value = "small";
      call.proceed();
    });
    await assert.rejects(berth.create(fake, { model: "large" }), /small/);
    await assert.rejects(session.call("session/update", { model: "large" }), /small/);
    assertMatches(await session.get(), { model: "small" });
  },
);

onProtocol("acp", "an agent that moves to a third model is ended", async ({ session, fake }) => {
  fake.handle("session/set_config_option", (call) => {
    fake.process.dialect.settings.model = "other";
    call.reply({ configOptions: [{ id: "model", category: "model", currentValue: "other" }] });
  });
  await assert.rejects(session.call("session/update", { model: "large" }), /other/);
  const { turn } = await beginTurn(session, fake);
  assert.equal(turn.model, "small");
  turn.end();
});

scenario("an image for an agent that takes none is refused", async (berth) => {
  const fake = await berth.fake("acp");
  fake.handle("initialize", (call) => call.reply({ protocolVersion: 1, agentCapabilities: {} }));
  const session = await berth.create(fake);
  const attachments = [{ type: "blob", mediaType: "image/png", data: "AAAA" }];
  await assert.rejects(session.send("Look", { attachments }), { kind: "unsupported" });
});

scenario("an agent of another ACP version is refused", async (berth) => {
  const fake = await berth.fake("acp");
  fake.handle("initialize", (call) => call.reply({ protocolVersion: 9 }));
  await assert.rejects(berth.create(fake), { kind: "unsupported", message: /version/ });
});
