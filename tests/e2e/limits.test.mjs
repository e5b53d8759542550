// Input past each of the daemon's limits. The kernel caps the daemon's memory and CPU time, so a
// refusal that costs too much of either ends the daemon, and with it the test.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { BIN } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { statusField } from "../support/processes.mjs";
import { beginTurn, scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const MIB = 1 << 20;
const MAX_DATA_BYTES = 1024 * MIB;
const MAX_CPU_SECONDS = 20;
// A sanitizer maps terabytes and holds freed memory back, so such a build is held only to the time.
const IS_SANITIZED = fs.readFileSync(join(BIN, "berthd")).includes("__asan_init");

const TOO_LARGE = { kind: "too_large" };
const BUSY = { kind: "busy" };

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const nested = (depth) => JSON.parse(`${'{"a":'.repeat(depth)}0${"}".repeat(depth)}`);
const arrayOf = (item, count) => `[${`${item},`.repeat(count - 1)}${item}]`;

/** `body({berth, fake, session})`, which the daemon has to survive. */
function capped(name, body, { protocol = "acp", ...params } = {}) {
  scenario(name, async (berth) => {
    const fake = await berth.fake(protocol);
    const session = await berth.create(fake, params);
    const pid = await berth.daemonPid();
    const caps = IS_SANITIZED
      ? [`--cpu=${10 * MAX_CPU_SECONDS}`]
      : [`--cpu=${MAX_CPU_SECONDS}`, `--data=${MAX_DATA_BYTES}`];
    execFileSync("prlimit", [`--pid=${pid}`, "--core=0", ...caps]);
    await body({ berth, fake, session });
    assert.equal(await berth.daemonPid(), pid);
    assert.doesNotMatch(berth.log(), /bad_alloc/);
  });
}

const write = (client, data) => new Promise((resolve) => client.socket.write(data, resolve));

/** The error for a call whose parameters, after the session, are `parts` of raw JSON. */
async function refusalOf(client, method, ...parts) {
  const head = `{"jsonrpc":"2.0","id":1,"method":"${method}","params":{"session":1,`;
  for (const part of [head, ...parts, "}}\n"]) await write(client, part);
  const { error } = await client.strays.next("a refusal");
  return { ...error.data, message: error.message };
}

capped("an endless line is refused once, and not kept", async ({ berth }) => {
  const client = await berth.client();
  const block = Buffer.alloc(64 * MIB, "x");
  for (let sent = 0; sent <= MAX_DATA_BYTES; sent += block.length) await write(client, block);
  await write(client, "\n");
  await client.call("hello");
  assertMatches(client.strays.items, [{ error: { data: TOO_LARGE } }]);
});

capped("a frame that would swell is refused", async ({ berth }) => {
  const client = await berth.client();
  const send = (...parts) => refusalOf(client, "message/send", ...parts);
  const tooMany = { ...TOO_LARGE, message: /values/ };
  assertMatches(await send('"text":', arrayOf("0", 31 * MIB)), tooMany);
  assertMatches(await send('"text":', "[".repeat(63 * MIB)), TOO_LARGE);
  // Each of these bytes is repaired to three, and each of those values becomes a struct.
  assertMatches(await send('"text":"', Buffer.alloc(40 * MIB, 0xff), '"'), TOO_LARGE);
  const structs = arrayOf("{}", 499_990);
  assertMatches(await send('"opId":"a","attachments":', structs), { kind: "invalid" });
  assertMatches(await refusalOf(client, "tool/set", '"tools":', structs), TOO_LARGE);
});

capped("an agent's frame that would swell costs at most its turn", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  turn.edit("lines", "", "\n".repeat(30 * MIB)).finish();
  const { data } = await session.event("item.completed", { kind: "file_change" });
  assert.match(data.changes[0].diff, /^@@ -1,1 \+1,31457281 @@\n-\n\+\n[+\n]*… .* more bytes cut/);
  fake.process.write(`${arrayOf("0", 31 * MIB)}\n`);
  assertMatches(await session.ended(sent), { outcome: "failed", error: { cause: "too_large" } });
});

capped("clients share a limit on unfinished frames, and the silent lose", async ({ berth }) => {
  const small = await berth.client();
  await write(small, '{"id":"small","method":');
  const start = Buffer.alloc(60 * MIB, " ");
  const clients = [];
  for (let held = 0; held <= MAX_DATA_BYTES; held += start.length) {
    clients.push(await berth.client());
    await write(clients.at(-1), start);
  }
  // Each call ends its client's frame.
  await clients.at(-1).call("hello");
  assertMatches(await clients[0].strays.next("a refusal"), { error: { data: BUSY } });
  await write(clients[0], "\n");
  await clients[0].call("hello");
  await write(small, '"hello"}\n');
  assertMatches(await small.strays.next("a reply"), { id: "small", result: {} });
});

capped("a large frame leaves no memory behind", async ({ berth }) => {
  const client = await berth.client();
  const before = statusField(await berth.daemonPid(), "VmData");
  await write(client, `"${"x".repeat(60 * MIB)}"\n{`);
  assertMatches(await client.strays.next("a reply"), { error: { code: -32600 } });
  const growth = (statusField(await berth.daemonPid(), "VmData") - before) * 1024;
  assert.ok(growth < (IS_SANITIZED ? 1024 : 50) * MIB, `the daemon grew by ${growth} bytes`);
});

capped("clients share a limit on unread replies", async ({ berth, session, fake }) => {
  await beginTurn(session, fake, "x".repeat(MIB));
  const request = `{"jsonrpc":"2.0","id":1,"method":"event/read"}\n`;
  const clients = await Promise.all(times(20, () => berth.client()));
  for (const client of clients) {
    client.socket.pause();
    await write(client, request.repeat(64));
  }
  assertMatches(await session.get(), { status: "working" });
  const last = clients.at(-1);
  last.socket.resume();
  await last.call("hello");
  assert.equal(last.strays.items.length, 64);
  clients.forEach((client) => client.close());
});

capped("subscribers that never read share one copy of an event", async (context) => {
  const { berth, session, fake } = context;
  const { sent, turn } = await beginTurn(session, fake);
  const clients = await Promise.all(times(40, () => berth.client()));
  for (const client of clients) {
    await client.call("event/subscribe", { types: ["item.delta"] });
    client.socket.pause();
  }
  turn.say("x".repeat(30 * MIB));
  turn.end();
  assertMatches(await session.ended(sent), { outcome: "completed" });
  clients[0].socket.resume();
  const delta = await clients[0].events.find("the text", ({ type }) => type === "item.delta");
  assert.match(delta.data.text, /^x+$/);
  assert.doesNotMatch(berth.log(), /hung up/);
  clients.forEach((client) => client.close());
});

capped("each parameter is refused past its limit", async ({ berth, session, fake }) => {
  const create = (params) => berth.create(fake, params);
  const setTools = (tools, client) => session.call("tool/set", { tools, client });
  const image = join(berth.cwd, "large.png");
  fs.writeFileSync(image, "");
  fs.truncateSync(image, 32 * MIB + 1);
  for (const [call, kind] of [
    [() => session.send("x".repeat(48 * MIB + 1)), "too_large"],
    [() => session.send("\x01".repeat(8 * MIB + 1)), "too_large"],
    [() => session.send("Look", { attachments: [{ type: "file", path: image }] }), "too_large"],
    [() => session.send("Hello", { opId: "x".repeat(257) }), "invalid"],
    [() => setTools(times(257, (n) => ({ name: `tool${n}` }))), "too_large"],
    [() => setTools([{ name: "tool", description: "x".repeat(MIB) }]), "too_large"],
    [() => setTools([{ name: "x".repeat(65) }]), "invalid"],
    [() => setTools([], "x".repeat(129)), "too_large"],
    [() => session.call("event/read", { limit: 10_001 }), "invalid"],
    [() => session.call("history/search", { text: "a", limit: 1001 }), "invalid"],
    [() => create({ name: "x".repeat(129) }), "too_large"],
    [() => create({ title: "x".repeat(4097) }), "too_large"],
    [() => create({ metadata: { a: "x".repeat(65_536) } }), "too_large"],
    [() => create({ options: nested(65) }), "too_large"],
    [() => create({ instructions: "x".repeat(4 * MIB) }), "too_large"],
  ]) {
    await assert.rejects(call(), { kind }, String(call));
  }
  assert.deepEqual(await session.events("message.accepted"), []);
  assert.equal((await berth.call("session/list", { all: true })).sessions.length, 1);
});

capped(
  "a host tool's calls fail past their limits",
  async ({ berth, session, fake }) => {
    await beginTurn(session, fake);
    const call = (values) => session.call("tool/call", { name: "tool", arguments: values });
    assertMatches(await call({ a: "x".repeat(2 * MIB) }), { failed: true, text: /too large/ });
    const open = times(256, () => call({}));
    assertMatches(await call({}), { failed: true, text: /Too many/ });
    const text = "x".repeat(16 * MIB + 1);
    await assert.rejects(berth.call("tool/answer", { session: 1, call: "c1", text }), TOO_LARGE);
    await session.stop();
    for (const result of await Promise.all(open)) assert.match(result.text, /cancelled/);
  },
  { tools: [{ name: "tool", skipPermission: true }] },
);

scenario(
  "slow reads are refused past 16 at once, and a diff stays within 16 MiB",
  async (berth) => {
    const [bin, hold] = [berth.folder("bin"), join(berth.root, "hold")];
    const script = `while [ -e ${hold} ]; do sleep 0.05; done; exec /usr/bin/git "$@"`;
    fs.writeFileSync(join(bin, "git"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const env = { ...berth.env, PATH: `${bin}:${berth.env.PATH}` };
    const fake = await berth.fake("acp");
    const session = await berth.create(fake, { env });
    await beginTurn(session, fake);
    for (const path of [hold, join(berth.cwd, "small")]) fs.writeFileSync(path, "");
    const open = Promise.allSettled(times(16, () => session.call("session/diff")));
    await assert.rejects(berth.call("journal/check"), BUSY);
    fs.rmSync(hold);
    await open;
    await berth.call("journal/check");
    fs.writeFileSync(join(berth.cwd, "large"), "x".repeat(16 * MIB));
    const { diff, omitted } = await session.call("session/diff");
    assert.deepEqual(
      [diff.includes("b/small"), omitted.map(({ path }) => path)],
      [true, ["large"]],
    );
  },
);

capped("an agent that leaves 10,000 writes unread is ended", async ({ session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  await fake.process.stopReading();
  const requests = times(14_000, (id) => fake.process.encode({ id, method: "no/such" }));
  fake.process.write(requests.join(""));
  assertMatches(await session.ended(sent), { error: { message: /stopped reading/ } });
});

capped("an agent that leaves 256 MiB unread is ended", async ({ session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  await fake.process.stopReading();
  // Each refusal repeats the request's id.
  for (let n = 0; n < 33; n++) {
    fake.process.write('{"method":"no/such","id":"');
    fake.process.fill(8 * MIB);
    fake.process.write('"}\n');
  }
  assertMatches(await session.ended(sent), { error: { message: /stopped reading/ } });
});

capped("subscriptions and clients are refused past their limits", async ({ berth }) => {
  const client = await berth.client();
  await Promise.all(times(4096, () => client.call("event/subscribe")));
  await assert.rejects(client.call("event/subscribe"), BUSY);
  client.close();
  const clients = [];
  for (let n = 0; n < 2048 + 512; n++) await berth.client().then((one) => clients.push(one));
  const last = clients.at(-1);
  await assert.rejects(last.call("event/subscribe"), BUSY);
  await assert.rejects(last.call("session/seen", { session: 1 }), BUSY);
  await eventually("the oldest guest to be hung up on", () => clients[2047].socket.destroyed);
  clients.slice(0, -1).forEach((one) => one.close());
  await eventually("a free place", () => last.call("event/subscribe").catch(() => false));
});

capped("1,000 notifications wait, and 16 run", async ({ berth, session, fake }) => {
  berth.configure("notify", {
    command: ["sh", "-c", "echo >> told; until [ -e go ]; do sleep 1; done"],
  });
  await session.send("Work");
  const turn = await fake.nextTurn();
  for (let round = 1; round <= 7; round++) {
    times(143, () => turn.command("make").ask());
    await session.event("ask.opened", { ask: `a${round * 143}` });
    for (const approvals of ["deny", "ask"]) await session.call("session/update", { approvals });
  }
  assert.equal(berth.log().match(/another is dropped/g).length, 1);
  const running = () => fs.statSync(join(berth.cwd, "told")).size;
  await eventually("16 to run", () => running() >= 16);
  assert.equal(running(), 16);
});

capped("a listing has the newest 200 conversations", async ({ berth, fake }) => {
  const agentCapabilities = { sessionCapabilities: { list: {} } };
  const updatedAt = (n) => new Date((1000 - n) * 60_000).toISOString();
  const sessions = times(201, (n) => ({ sessionId: `c${n}`, updatedAt: updatedAt(n) }));
  fake.handle("initialize", ({ reply }) => reply({ protocolVersion: 1, agentCapabilities }));
  fake.handle("session/list", ({ reply }) => reply({ sessions }));
  const params = { agent: fake.name, cwd: berth.cwd, env: berth.env };
  const { conversations } = await berth.call("conversation/list", params);
  assertMatches(
    conversations,
    times(200, (n) => ({ conversation: `c${n}` })),
  );
});
