import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, onEachProtocol, onProtocol, withEachProtocol } from "../support/scenario.mjs";

const REFUSED = { kind: /conflict|not_found/ };

/** Starts a turn that asks to run `command`. */
async function beginAsk(session, fake, command = "make install") {
  const { sent, turn } = await beginTurn(session, fake);
  const request = turn.command(command).ask();
  return { sent, turn, request, ask: await session.nextAsk() };
}

for (const decision of ["allow", "deny"]) {
  onEachProtocol(`an approval waits for "${decision}"`, async ({ session, fake }) => {
    const { sent, turn, request, ask } = await beginAsk(session, fake);
    assertMatches(ask, { kind: "approval", detail: /make install/ });
    assertMatches(await session.get(), { status: "asking", asks: 1 });
    await fake.process.sync();
    assert.deepEqual(fake.process.replies(request.id), []);

    await session.decide(ask, decision);
    assert.equal(await request.decision(), decision);
    await session.event("ask.resolved", { ask: ask.ask, decision, by: "client" });
    assertMatches(await session.get(), { status: "working", asks: 0 });
    turn.end();
    await session.completes(sent);
  });
}

onEachProtocol("the approval of a file change shows its diff", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  turn.edit("/project/a.txt", "old", "new").ask();
  assertMatches(await session.nextAsk(), { detail: /a\.txt[^]*^-old\n\+new$/m });
});

onEachProtocol("a denial's reason reaches the agent", async ({ session, fake }) => {
  const { turn, request, ask } = await beginAsk(session, fake);
  await session.decide(ask, "deny", { reason: "Use the staging folder" });
  await request.decision();
  await session.event("message.accepted", { source: "system", text: /Use the staging folder/ });
  if (!session.capabilities.steer) turn.end();
  await fake.process.frames.find("the reason", (frame) => /staging/.test(JSON.stringify(frame)));
});

onEachProtocol("allow-always covers one command for the session", async ({ session, fake }) => {
  const { turn, request, ask } = await beginAsk(session, fake, "make");
  await session.decide(ask, "allow_always");
  assert.match(await request.decision(), fake.protocol === "acp" ? /^allow$/ : /^allow/);
  assert.match(await turn.command("make").ask().decision(), /^allow/);

  turn.command("make clean").ask();
  await session.event("ask.opened", { detail: /make clean/, automatic: undefined });
  await session.close();
  await session.call("session/restore");
  const again = (await beginTurn(session, fake)).turn.command("make").ask();
  assert.match(await again.decision(), /^allow/);
});

onProtocol("acp", "allow-always covers a command in one folder", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const cleanIn = (workdir) => turn.command("make clean", { workdir }).ask();
  cleanIn("/scratch");
  await session.decide(await session.nextAsk(), "allow_always");
  assert.equal(await cleanIn("/scratch").decision(), "allow");

  const request = cleanIn("/precious");
  await fake.process.sync();
  const { asks } = await session.berth.call("ask/list");
  assertMatches(asks, [{ title: /\/precious/, detail: /make clean/ }]);
  await session.decide(asks[0], "deny");
  assert.equal(await request.decision(), "deny");
});

for (const approvals of ["allow", "deny"]) {
  const name = `the policy "${approvals}" decides approvals but not questions`;
  withEachProtocol(name, async ({ berth, fake }) => {
    const session = await berth.create(fake, { approvals });
    const { turn, request, ask } = await beginAsk(session, fake);
    assert.equal(await request.decision(), approvals);
    assert.equal(ask.automatic, true);
    await session.event("ask.resolved", { decision: approvals, by: "policy" });

    turn.question("Which?", ["A", "B"]);
    await session.reaches("asking");
  });
}

onEachProtocol("the first answer wins", async ({ berth, session, fake }) => {
  const { request, ask } = await beginAsk(session, fake);
  const rival = await berth.client();
  const answers = await Promise.allSettled([
    session.decide(ask, "deny"),
    rival.call("ask/answer", { session: session.id, ask: ask.ask, decision: "allow" }),
  ]);

  const winners = answers.filter(({ status }) => status === "fulfilled");
  assertMatches(winners, [{ value: { decision: await request.decision() } }]);
  await fake.process.sync();
  assert.equal(fake.process.replies(request.id).length, 1);
});

onEachProtocol("an answer after the turn ended reaches no agent", async ({ session, fake }) => {
  const { sent, turn, request, ask } = await beginAsk(session, fake);
  turn.end();
  await session.ended(sent);
  await session.event("ask.resolved", { decision: "deny" });

  await assert.rejects(session.decide(ask, "allow"), REFUSED);
  await fake.process.sync();
  assert.doesNotMatch(JSON.stringify(fake.process.replies(request.id)), /accept|o-yes/);
});

onProtocol("codex", "an ask that the agent withdraws is denied", async ({ session, fake }) => {
  const { turn, request, ask } = await beginAsk(session, fake);
  turn.notify("serverRequest/resolved", { requestId: request.id });
  await session.event("ask.resolved", { decision: "deny", by: "agent" });
  await assert.rejects(session.decide(ask, "allow"), REFUSED);
});

onProtocol("acp", "a denial with no option to reject allows nothing", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const request = turn.command("make").ask([{ optionId: "o-yes", kind: "allow_once", name: "Y" }]);
  await session.decide(await session.nextAsk(), "deny");
  assertMatches(await request.reply(), { result: { outcome: { outcome: "cancelled" } } });
});

onEachProtocol("open asks are answered in any order", async ({ session, fake }) => {
  const first = await beginAsk(session, fake, "one");
  const second = first.turn.command("two").ask();
  await session.decide(await session.nextAsk(), "allow");
  assert.equal(await second.decision(), "allow");
  assertMatches(await session.get(), { status: "asking", asks: 1 });
  await session.decide(first.ask, "deny");
  assert.equal(await first.request.decision(), "deny");
});

withEachProtocol("silence past the ask timeout is a denial", async ({ berth, fake }) => {
  const session = await berth.create(fake, { askTimeout: 1 });
  const { sent, turn, request, ask } = await beginAsk(session, fake);
  assert.equal(await request.decision(), "deny");
  const resolved = await session.event("ask.resolved", { decision: "deny", by: "timeout" });
  assert.ok(resolved.time >= ask.expires);

  await assert.rejects(session.decide(ask, "allow"), REFUSED);
  turn.end();
  await session.completes(sent);
});

withEachProtocol("an ask timeout outlives the daemon", async ({ berth, fake }) => {
  const session = await berth.create(fake, { askTimeout: 1 });
  const { request } = await beginAsk(session, fake);
  await berth.killDaemon();
  assert.equal(await request.decision(), "deny");
  await session.event("ask.resolved", { by: "timeout" });
});

onEachProtocol("an ask waits for the next client", async ({ berth, session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  await berth.disconnect();
  const request = turn.command("make").ask();
  await fake.process.sync();

  const { asks } = await (await berth.client()).call("ask/list");
  assertMatches(asks, [{ session: session.id, number: 1, generation: 1, detail: /make/ }]);
  await session.decide(asks[0], "allow");
  assert.equal(await request.decision(), "allow");
});

for (const [what, answer] of Object.entries({ "a choice": "Blue", "free text": "Teal, I think" })) {
  onEachProtocol(`a question takes ${what}`, async ({ session, fake }) => {
    const { turn } = await beginTurn(session, fake);
    const request = turn.question("Which colour?", ["Red", "Blue"]);
    const { ask, ...opened } = await session.nextAsk();
    assertMatches(opened, {
      kind: "question",
      questions: [{ text: "Which colour?", choices: [{ label: "Red" }, { label: "Blue" }] }],
    });

    await session.call("ask/answer", { ask, answers: [answer] });
    assert.equal(await request.answer(), answer);
    await session.event("ask.resolved", { decision: "answered", answers: [answer] });
  });
}

onEachProtocol("an answer of the wrong shape leaves the ask open", async ({ session, fake }) => {
  const { turn, ask: approval } = await beginAsk(session, fake);
  turn.question("Which colour?", ["Red", "Blue"]);
  const question = await session.nextAsk();

  for (const params of [
    { ask: approval.ask, answers: ["yes"] },
    { ask: approval.ask },
    { ask: question.ask, decision: "allow" },
    { ask: question.ask, answers: ["Red", "Blue"] },
  ]) {
    await assert.rejects(session.call("ask/answer", params), { kind: "invalid" });
  }
  assertMatches(await session.get(), { asks: 2 });
});

onEachProtocol("a denied question gives the agent no answer", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const request = turn.question("Which colour?", ["Red", "Blue"]);
  await session.decide(await session.nextAsk(), "deny");
  assert.equal(await request.answer(), null);
});
