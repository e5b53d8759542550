// Stop, close and answers get through, however loaded a session, a connection or the daemon is.

import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, scenario } from "../support/scenario.mjs";

const BUSY = { kind: "busy" };
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** `load(context)` gives the function by which the urgent calls are then made. */
function underLoad(name, load) {
  scenario(`Stop, close and answers get past ${name}`, async (berth) => {
    const fake = await berth.fake("codex");
    const session = await berth.create(fake);
    const { sent, turn } = await beginTurn(session, fake);
    const ask = turn.command("make").ask();
    await session.nextAsk();
    const client = await berth.client();
    // A reclaim waits for as long as this change does.
    const relaunch = Promise.allSettled([
      client.call("session/relaunch", { session: 1, whenIdle: true }),
    ]);
    const wait = (params) => client.call("session/reclaim", { session: 1, ...params });
    const byCli = (words) => berth.json(words);
    const byClient = (_, method, params) => client.call(method, { session: 1, ...params });
    const { call, waiting } = await load({ berth, wait, byCli, byClient });

    await call(["approve", "1", "a1"], "ask/answer", { ask: "a1", decision: "allow" });
    assert.equal(await ask.decision(), "allow");
    const held = fake.hold("turn/interrupt");
    const stopping = call(["stop", "1"], "turn/stop");
    const interrupt = await Promise.race([held.arrived(), stopping]);
    const closing = call(["close", "1"], "session/close");
    await Promise.race([session.reaches("stopping"), closing]);
    interrupt.proceed();
    assertMatches(await stopping, { outcome: "interrupted" });
    assertMatches(await closing, { status: "closed" });
    assertMatches(await session.ended(sent), { outcome: "interrupted" });
    await Promise.all([relaunch, waiting]);
  });
}

underLoad("1,100 calls that wait on the session", async ({ wait, byCli }) => {
  const waiting = Promise.allSettled(times(1100, () => wait()));
  await assert.rejects(wait(), BUSY);
  return { call: byCli, waiting };
});

underLoad("4,200 calls that wait on their connection", async ({ wait, byClient }) => {
  const waiting = Promise.allSettled(times(4200, () => wait({ opId: "same" })));
  await assert.rejects(wait({ opId: "same" }), BUSY);
  return { call: byClient, waiting };
});

underLoad("2,600 clients", async ({ berth, byCli }) => {
  const clients = [];
  while (clients.length < 2600) clients.push(await berth.client());
  await assert.rejects(clients.at(-1).call("session/seen", { session: 1 }), BUSY);
  const call = async (words) => {
    const reply = await byCli(words);
    if (words[0] === "close") clients.forEach((one) => one.close());
    return reply;
  };
  return { call };
});
