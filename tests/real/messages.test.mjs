import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import {
  badRequest,
  cut,
  gate,
  limits,
  outOfQuota,
  run,
  say,
  unauthorized,
} from "../support/model/script.mjs";
import { DEFAULT_REPLY } from "../support/model/server.mjs";
import { REAL_AGENTS } from "../support/real-agents.mjs";
import { onEachRealAgent, onRealAgents } from "../support/scenario.mjs";

const STEERABLE = REAL_AGENTS.filter(({ name }) => !["gemini", "opencode"].includes(name));
const RESETS_AT = Date.UTC(2099, 0, 1);

onEachRealAgent("queued messages run in order, a turn each", async ({ berth, session, model }) => {
  const texts = ["Apple", "Banana", "Cherry"];
  const pause = gate();
  for (const text of texts) model.on(text, [pause, say(`${text} it is`)]);
  const sender = await berth.client();
  const send = (text) => sender.call("message/send", { session: session.id, text });
  const sent = await Promise.all(texts.map(send));
  sender.close();
  await pause.reached();
  pause.release();

  for (const [n, text] of texts.entries()) {
    assertMatches(await session.completes(sent[n], `${text} it is`), { turn: `t${n + 1}` });
  }
});

onEachRealAgent("a steer joins the turn, or else runs next", async (context) => {
  const { row, session, model } = context;
  const pause = gate();
  model.on("Drive", [say("Driving. "), pause]);
  model.on("Go left", [say("Turning left.")]);
  const sent = await session.send("Drive");
  await session.streamed("Driving. ");
  const waiting = await session.send("Park");
  const steer = await session.send("Go left", { delivery: "steer" });
  if (session.capabilities.steer) {
    // Most agents own up to a steer only as they give it to the model.
    const state = row.reports.queuedSteers ? "delivered" : "sent";
    await session.event("message.changed", { message: steer.message, state });
    await row.caughtUp?.(context);
  }
  pause.release();

  if (session.capabilities.steer) {
    assert.equal(steer.delivery, "steer");
    await session.completes(sent, "Driving. Turning left.");
  } else {
    assert.equal(steer.delivery, "queue");
    assertMatches(await session.completes(steer, "Turning left."), { turn: "t2" });
  }
  await session.completes(waiting, DEFAULT_REPLY);
});

onRealAgents(STEERABLE, "a steer follows the running tool's result", async ({ session, model }) => {
  model.on("Work", [run("touch ran")]);
  const sent = await session.send("Work");
  const ask = await session.nextAsk();
  const steer = await session.send("Go left", { delivery: "steer" });
  await session.event("message.changed", { message: steer.message, state: "sent" });
  await session.decide(ask, "allow");

  await session.completes(sent);
  assert.match(JSON.stringify(model.requests.items.at(-1).history), /Go left/);
  assert.equal((await session.statesOf(steer)).at(-1), "delivered");
  assert.equal((await session.events("turn.started")).length, 1);
});

onEachRealAgent("a steer not yet taken is held by Stop", async ({ session, model }) => {
  model.on("Work", [run("touch ran")]);
  model.on("Go left", [say("Turning left.")]);
  await session.send("Work");
  // No agent takes a steer while it waits for an approval.
  await session.nextAsk();
  const steer = await session.send("Go left", { delivery: "steer" });
  await session.stop();

  assertMatches(await session.queue(), [{ message: steer.message, state: "held" }]);
  await session.call("queue/resume");
  await session.completes(steer, "Turning left.");
});

onEachRealAgent("a model error fails the turn with its cause", async ({ row, session, model }) => {
  const exhausted = limits({ usedPercent: 100, windowMinutes: 300, resetsAt: RESETS_AT });
  const resetsAt = row.reports.limits || row.reports.resets ? RESETS_AT : undefined;
  const failures = [
    [[unauthorized()], /Incorrect API key|HTTP 401/, { cause: "sign_in" }],
    [[exhausted, outOfQuota(RESETS_AT)], /limit|quota/, { cause: "quota", resetsAt }],
    [[badRequest("No such parameter")], /No such parameter/, { cause: "model" }],
  ];
  model.on("Try again");
  for (const [n, [reply, message, cause]] of failures.entries()) {
    model.on(`Fail ${n}`, reply);
    const error = { message, ...(row.reports.causes ? cause : {}) };
    assertMatches(await session.run(`Fail ${n}`), { outcome: "failed", error });
    await session.completes(await session.send("Try again"), DEFAULT_REPLY);
  }
});

onEachRealAgent("a cut stream fails the turn, unless it is retried", async (context) => {
  const { row, session, model } = context;
  model.on("Talk", [cut()], [say("Retried")]);
  model.on("Try again");
  const expected = row.retriesCutStreams
    ? { outcome: "completed", text: "Retried" }
    : { outcome: "failed", error: { cause: "network" } };
  assertMatches(await session.run("Talk"), expected);
  await session.completes(await session.send("Try again"), DEFAULT_REPLY);
});
