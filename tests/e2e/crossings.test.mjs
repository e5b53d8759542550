// A frame of berth's and one of the agent's cross on the way.

import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, onProtocol, scenario } from "../support/scenario.mjs";

scenario("the late refusal of a steer does not reject it as a prompt (acp)", async (berth) => {
  const fake = await berth.fake("acp");
  const agentCapabilities = { _meta: { berth: { steer: true } } };
  fake.handle("initialize", (call) => call.reply({ protocolVersion: 1, agentCapabilities }));
  const session = await berth.create(fake);
  const { turn } = await beginTurn(session, fake);
  turn.say("Working");
  fake.echo();
  fake.handle("_berth/steer", (call) => {
    turn.end();
    call.reply({ taken: false });
  });
  const steer = await session.send("Go left", { delivery: "steer" });
  await session.completes(steer, "echo: Go left");
  assert.equal((await session.statesOf(steer)).at(-1), "delivered");
});

onProtocol("copilot", "a steer that follows an error runs once", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  fake.echo();
  fake.handle("session.send", (call) => {
    turn.event("session.error", { message: "The model fell over" });
    turn.end();
    call.proceed();
  });
  const steer = await session.send("Go left", { delivery: "steer" });
  await session.completes(sent, "echo: Go left");
  await session.event("notice", { text: "The model fell over" });
  assert.deepEqual(await session.statesOf(steer), ["queued", "sent", "delivered"]);
});

onProtocol("claude", "a late confirmation is not the next Stop's", async ({ session, fake }) => {
  const first = await beginTurn(session, fake);
  const late = fake.hold("interrupt");
  const tooLate = session.stop();
  const lateCall = await late.arrived();
  first.turn.end();
  assertMatches(await tooLate, { outcome: "completed" });

  const second = await beginTurn(session, fake);
  const next = fake.hold("interrupt");
  const stopped = session.stop();
  const nextCall = await next.arrived();
  first.turn.confirm(lateCall);
  second.turn.say("Still working");
  nextCall.proceed();
  await stopped;
  assertMatches(await session.ended(second.sent), {
    outcome: "interrupted",
    text: "Still working",
  });
});

onProtocol("codex", "the end of its own work is not a message's", async ({ session, fake }) => {
  fake.handle("turn/start", (call) => {
    fake.process.dialect.unpromptedTurn().end();
    call.proceed();
  });
  const { sent, turn } = await beginTurn(session, fake);
  turn.say("Working");
  await session.streamed("Working");
  assertMatches(await session.stop(), { turn: await session.turnOf(sent), outcome: "interrupted" });
});
