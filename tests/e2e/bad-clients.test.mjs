import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { BIN } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { statusField } from "../support/processes.mjs";
import { beginTurn, onProtocol, scenario } from "../support/scenario.mjs";

const MIB = 1 << 20;

const request = (fields) => JSON.stringify({ jsonrpc: "2.0", id: 1, ...fields });

async function replyTo(client, line) {
  client.socket.write(`${line}\n`);
  return client.strays.next("a reply");
}

scenario("malformed input gets its error, and the connection stays usable", async (berth) => {
  const client = await berth.connect();
  for (const [line, id, code] of [
    ["not json", null, -32700],
    ['{"jsonrpc":"2.0","id":1,', null, -32700],
    ["42", null, -32600],
    ["[]", null, -32600],
    [request({ method: 7 }), 1, -32600],
    [request({ method: "no/such" }), 1, -32601],
    [request({ method: "session/get", params: {} }), 1, -32602],
    [request({ method: "session/list", params: { all: "yes" } }), 1, -32602],
  ]) {
    assertMatches(await replyTo(client, line), { id, error: { code } });
  }
  assertMatches(await client.call("session/list"), { sessions: [] });
});

scenario("a parameter that the daemon does not know is refused by name", async (berth) => {
  const refusal = { kind: "invalid", message: /colour/ };
  await assert.rejects(berth.call("session/list", { colour: "red" }), refusal);
});

scenario("a frame past the limits is refused, and the connection stays usable", async (berth) => {
  const client = await berth.connect();
  for (const line of ["x".repeat(65 * MIB), `${"[".repeat(200)}${"]".repeat(200)}`]) {
    assertMatches(await replyTo(client, line), { error: { data: { kind: "too_large" } } });
  }
  assertMatches(await client.call("session/list"), { sessions: [] });
});

onProtocol("acp", "a message past the limit is refused", async ({ session }) => {
  await assert.rejects(session.send("x".repeat(49 * MIB)), { kind: "too_large" });
  assert.deepEqual(await session.events("message.accepted"), []);
});

onProtocol("acp", "what is not found is named", async ({ berth, session }) => {
  const missing = (what) => ({ kind: "not_found", what });
  await assert.rejects(berth.call("session/get", { session: "nobody" }), missing("session"));
  await assert.rejects(session.decide({ ask: "a9" }, "allow"), missing("ask"));
  await assert.rejects(session.call("message/withdraw", { message: "m9" }), missing("message"));
});

onProtocol("acp", "a client that hangs up mid-call harms nothing", async (context) => {
  const { berth, session, fake } = context;
  const { sent } = await beginTurn(session, fake);
  const interrupt = fake.hold("session/cancel");
  const client = await berth.client();
  client.socket.write(`${request({ method: "turn/stop", params: { session: session.id } })}\n{"ha`);
  const call = await interrupt.arrived();
  client.close();
  call.proceed();
  assertMatches(await session.ended(sent), { outcome: "interrupted" });
});

onProtocol("acp", "a stalled subscriber costs no memory and misses nothing", async (context) => {
  const { berth, session, fake } = context;
  const stalled = await berth.client();
  await stalled.call("event/subscribe", { after: 0 });
  stalled.socket.pause();
  const pid = await berth.daemonPid();
  fake.onTurn((turn) => {
    turn.say("x".repeat(MIB / 4));
    turn.end();
  });
  const residentAfter = async (turns) => {
    for (let n = 0; n < turns; n++) await session.completes(await session.send("More"));
    return statusField(pid, "RssAnon") * 1024;
  };

  const before = await residentAfter(32);
  const growth = (await residentAfter(128)) - before;
  // Sanitizers hold freed memory back, so only a plain build's size says anything.
  const backlog = 64 * MIB;
  const bound = fs.readFileSync(join(BIN, "berthd")).includes("__asan_init")
    ? 8 * backlog
    : backlog / 4;
  assert.ok(growth < bound, `the daemon grew by ${growth} bytes`);

  stalled.socket.resume();
  const seqs = (await berth.journal()).map((event) => event.seq);
  await stalled.events.find("the last event", (event) => event.seq === seqs.at(-1));
  assert.deepEqual(
    stalled.events.items.map((event) => event.seq),
    seqs,
  );
});
