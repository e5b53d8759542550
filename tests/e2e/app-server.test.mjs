// `berth app-server`, in both dialects, on a fake agent.

import assert from "node:assert/strict";
import fs from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { AppClient } from "../support/app-server.mjs";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, scenario } from "../support/scenario.mjs";
import { Feed } from "../support/wait.mjs";

const GENERIC = ["--dialect", "generic"];

/** `body({berth, fake, client})` with a bridge that has `options`. */
function onBridge(name, options, body) {
  scenario(name, async (berth) => {
    const fake = await berth.fake("codex");
    fake.handle("model/list", ({ reply }) => reply({ data: [{ model: "large" }] }));
    const client = AppClient.spawn(berth, fake, ...options);
    await body({ berth, fake, client });
    await client.close();
  });
}

/** Has the agent ask to run `command`, and gives that ask and the client's request for it. */
async function raise(client, turn, command) {
  const ask = turn.command(command).ask();
  return { ask, request: await client.told("approval/request", { preview: command }) };
}

onBridge("bad calls are refused, and the connection stays usable", [], async (context) => {
  const { berth, fake, client } = context;
  const refuses = async (method, params, error) =>
    assertMatches(await client.request(method, params), { error });
  await refuses("thread/start", {}, { code: -32600, message: /Not initialized/ });
  client.write("{oops");
  await client.gets({ id: null, error: { code: -32700 } });
  client.write({ id: "bare" });
  await client.gets({ id: "bare", error: { code: -32600 } });
  const threadId = await client.begin();
  const input = [{ text: "Hello" }];
  await refuses("initialize", {}, { message: /Already/ });
  await refuses("thread/dance", {}, { code: -32601 });
  await refuses("thread/start", [1], { code: -32602 });
  await refuses("thread/start", { dynamicTools: [{}] }, { message: /^dynamicTools/ });
  await refuses("turn/start", { threadId, input: [] }, { code: -32602 });
  await refuses("turn/start", { threadId, input, effort: "huge" }, { message: /effort/ });
  const approvalPolicy = "untrusted";
  await refuses("turn/start", { threadId, input, approvalPolicy }, { message: /^approvalPolicy/ });
  await refuses("turn/start", { threadId: "none", input }, { message: /not found/ });
  await refuses("turn/steer", { threadId, input }, { message: "no active turn to steer" });
  await refuses("turn/interrupt", { threadId, turnId: "1.t1" }, { message: /no active turn/ });

  const held = fake.hold("thread/start");
  const slow = client.call("thread/start", {});
  const start = await held.arrived();
  assertMatches(await client.call("thread/read", { threadId }), { thread: { cwd: berth.cwd } });
  start.proceed();
  await slow;
  assert.deepEqual(fake.prompts, []);
});

onBridge("the item of an approval shows what an overwrite loses", [], async (context) => {
  const { berth, fake, client } = context;
  const path = join(berth.cwd, "a.txt");
  fs.writeFileSync(path, "precious\n");
  await client.send(await client.begin(), "Write");
  const turn = await fake.nextTurn();
  const changes = [{ path, kind: { type: "add" }, diff: "new\n" }];
  turn.notify("item/started", { item: { type: "fileChange", id: "add", changes } });
  await client.told("item/started", { item: { type: "fileChange" } });
  turn.process.request("item/fileChange/requestApproval", { itemId: "add" });
  await client.told("item/fileChange/requestApproval", { reason: /^Overwrites a file/ });
  await client.told("item/started", { item: { changes: [{ diff: /-precious/ }] } });
});

onBridge("threads and turns fit Codex's schema, through a crash", [], async (context) => {
  const { berth, fake, client } = context;
  const optOutNotificationMethods = ["item/reasoning/summaryTextDelta"];
  const threadId = await client.begin({ sandbox: "read-only" }, { optOutNotificationMethods });
  for (const method of ["account/read", "config/read", "configRequirements/read", "skills/list"]) {
    await client.call(method, {});
  }
  const turnId = await client.send(threadId, "Build");
  const turn = await fake.nextTurn();
  turn.think("Hmm");
  turn.plan([{ text: "Make", status: "in_progress" }]);
  const make = turn.command("make");
  const ask = make.ask();
  const { id } = await client.told("item/commandExecution/requestApproval", { command: "make" });
  await berth.killDaemon();
  client.write({ id, result: { decision: "accept" } });
  assert.equal(await ask.decision(), "allow");
  make.finish("built");
  const edit = turn.edit("/a", "x", "y");
  const change = edit.ask();
  const request = await client.told("item/fileChange/requestApproval");
  assert.equal((await berth.cli(["deny", threadId, "a2"])).status, 0);
  await client.told("serverRequest/resolved", { requestId: request.id });
  assert.equal(await change.decision(), "deny");
  edit.finish({ status: "declined" });
  const question = turn.question("Which?", ["A", "B"]);
  const asked = await client.told("item/tool/requestUserInput");
  client.write({ id: asked.id, result: { answers: { q1: { answers: ["B"] } } } });
  assert.equal(await question.answer(), "B");
  const steer = { threadId, expectedTurnId: turnId, clientUserMessageId: "c2" };
  await client.call("turn/steer", { ...steer, input: [{ type: "text", text: "Faster" }] });
  await client.told("item/completed", { turnId, item: { type: "userMessage", clientId: "c2" } });
  turn.say("Do", "ne");
  turn.end();
  await client.told("turn/completed", { turn: { id: turnId, status: "completed" } });
  const { order } = client;
  assert.ok(order.indexOf("reply to turn/start") < order.indexOf("turn/started"));
  assert.ok(order.includes("turn/plan/updated") && !order.includes(optOutNotificationMethods[0]));

  await client.send(threadId, "Again");
  (await fake.nextTurn()).fail("No credit", "usageLimitExceeded");
  await client.told("turn/completed", {
    turn: { error: { codexErrorInfo: "usageLimitExceeded" } },
  });
  const { thread } = await client.call("thread/read", { threadId, includeTurns: true });
  assertMatches(thread.turns, [{ id: turnId }, { status: "failed" }]);
  assertMatches(thread.turns[0].items, [
    { content: [{ text: "Build" }] },
    { summary: ["Hmm"] },
    { command: "make", aggregatedOutput: "built" },
    { type: "fileChange", status: "declined" },
    { content: [{ text: "Faster" }] },
    { text: "Done" },
  ]);
  const page = await client.call("thread/turns/list", { threadId, limit: 1 });
  const rest = await client.call("thread/turns/list", { threadId, cursor: page.nextCursor });
  assertMatches(rest, { data: [{ id: turnId }], nextCursor: null });
  assert.equal((await client.call("thread/items/list", { threadId, turnId })).data.length, 6);

  await client.call("thread/name/set", { threadId, name: "Nightly" });
  await client.told("thread/name/updated", { threadName: "Nightly" });
  assertMatches(await client.call("thread/list", {}), {
    data: [{ id: threadId, name: "Nightly" }],
  });
  assertMatches(await client.call("thread/list", { searchTerm: "daily" }), { data: [] });
  assertMatches((await client.call("model/list", {})).data, [{ id: "large" }, { isDefault: true }]);
  await client.call("collaborationMode/list", {});
  fake.handle("thread/fork", ({ process, reply }) => {
    fake.conversations.set((process.dialect.conversation = "forked"), ["Build"]);
    reply({ thread: { id: "forked" }, model: "small" });
  });
  const fork = await client.call("thread/fork", { threadId, lastTurnId: turnId });
  assertMatches(fork.thread, { forkedFromId: threadId, turns: [{ status: "completed" }] });

  const launches = fake.processes.items.length;
  const title = await client.call("thread/start", {
    ephemeral: true,
    threadSource: "thread_title",
  });
  await client.send(title.thread.id, "Name it");
  await client.told("turn/completed", { threadId: title.thread.id });
  assert.equal(fake.processes.items.length, launches);
  client.assertFitsCodex();
});

onBridge("a generic approval settles once, by whatever comes first", GENERIC, async (context) => {
  const { berth, fake, client } = context;
  const threadId = await client.begin({ title: "Chores", model: "large", ephemeral: true });
  const session = await berth.session(threadId);
  assertMatches(session.created, { title: "Chores", model: "large" });
  const turnId = await client.send(threadId, "Go");
  const turn = await fake.nextTurn();
  const resolved = ({ request }, decision) =>
    client.told("approval/resolved", { requestId: request.id, decision });

  const first = await raise(client, turn, "one");
  const choices = ["allow", "allow_session", "deny"];
  const { id, params } = first.request;
  assertMatches(params, { threadId, turnId, requestId: id, toolName: "shell", choices });
  assert.deepEqual((await client.told("approval/requested")).params, params);
  assert.ok(client.order.indexOf("approval/requested") < client.order.indexOf("approval/request"));
  client.write({ id, result: { decision: "allow_session" } });
  client.write({ id, result: { decision: "deny" } });
  await resolved(first, "allow_session");
  const late = await client.request("approval/resolve", { requestId: id, decision: "deny" });
  assertMatches(late, { error: { message: /not open/ } });

  const second = await raise(client, turn, "two");
  const requestId = second.request.id;
  await client.call("approval/resolve", { requestId, decision: "deny", message: "Too risky" });
  await resolved(second, "deny");
  await session.event("ask.resolved", { reason: "Too risky" });

  const third = await raise(client, turn, "three");
  client.write({ id: third.request.id, error: { code: 1, message: "No dialog" } });
  await resolved(third, "deny");
  assert.equal(await third.ask.decision(), "deny");

  await raise(client, turn, "four");
  const from = client.order.length;
  const held = fake.hold("turn/interrupt");
  await client.call("turn/interrupt", { threadId, turnId });
  (await held.arrived()).proceed();
  await client.told("turn/completed", { turn: { status: "interrupted" } });
  const expected = ["reply to turn/interrupt", "approval/resolved", "turn/completed"];
  assert.deepEqual(
    client.order.slice(from).filter((one) => expected.includes(one)),
    expected,
  );
  await client.close();
  assertMatches(await berth.call("session/list", { all: true }), { sessions: [] });
});

onBridge("silence denies an approval", [...GENERIC, "--ask-timeout", "0.1"], async (context) => {
  const { berth, fake, client } = context;
  const own = await client.begin();
  const foreign = (await berth.create(fake)).id;
  await client.call("thread/resume", { threadId: foreign });
  for (const threadId of [own, foreign]) {
    await client.send(threadId, "Go");
    const { ask, request } = await raise(client, await fake.nextTurn(), threadId);
    const error = { code: -32603 };
    await client.told("approval/resolved", { requestId: request.id, decision: "deny", error });
    assert.equal(await ask.decision(), "deny");
    await (await berth.session(threadId)).event("ask.resolved", { by: "timeout" });
  }
});

onBridge("a stricter approval policy is applied or refused", [], async (context) => {
  const { berth, fake, client } = context;
  const approvalPolicy = "untrusted";
  const held = fake.hold("thread/start");
  const beginning = client.begin({ approvalPolicy });
  const start = await held.arrived();
  assertMatches(start.params, { approvalPolicy });
  start.proceed();
  const threadId = await beginning;
  assertMatches(await client.call("thread/resume", { threadId }), { approvalPolicy });
  await client.call("turn/start", { threadId, approvalPolicy, input: [{ text: "Go" }] });

  const other = AppClient.spawn(berth, await berth.fake("acp"));
  await other.call("initialize");
  assertMatches(await other.request("thread/start", { approvalPolicy }), {
    error: { message: /^approvalPolicy/ },
  });
  await other.close();
});

onBridge("a cancel in another client's turn only denies its ask", [], async (context) => {
  const { berth, fake, client } = context;
  const session = await berth.session(await client.begin());
  const { sent, turn } = await beginTurn(session, fake);
  turn.command("make").ask();
  const { id } = await client.told("item/commandExecution/requestApproval");
  client.write({ id, result: { decision: "cancel" } });
  assertMatches(await session.event("ask.resolved"), { data: { decision: "deny", by: "client" } });
  turn.end();
  await session.completes(sent);

  const turnId = await client.send(session.id, "Mine");
  (await fake.nextTurn()).command("own").ask();
  const own = await client.told("item/commandExecution/requestApproval", { turnId });
  client.write({ id: own.id, result: { decision: "cancel" } });
  await client.told("turn/completed", { turn: { id: turnId, status: "interrupted" } });
});

scenario("an ask outlives its client, and is shown to those that come later", async (berth) => {
  const fake = await berth.fake("codex");
  const path = join(berth.root, "app.sock");
  const args = ["app-server", "--agent", fake.name, "--listen", `unix://${path}`, ...GENERIC];
  const server = berth.spawn(args);
  await server.prints("Listening");
  assert.equal(fs.statSync(path).mode & 0o777, 0o600);
  assertMatches(await berth.cli(args), { status: 1, stderr: /in use/ });
  const first = await AppClient.connect(path);
  const threadId = await first.begin();
  await first.send(threadId, "Go");
  const { ask, request } = await raise(first, await fake.nextTurn(), "make");
  await first.close();

  const later = [await AppClient.connect(path), await AppClient.connect(path)];
  for (const client of later) {
    await client.call("initialize");
    const { thread } = await client.call("thread/resume", { threadId });
    assertMatches(thread, { status: { type: "active" }, turns: [{ status: "inProgress" }] });
    assert.deepEqual(await client.told("approval/request"), request);
  }
  later[0].write({ id: request.id, result: { decision: "allow" } });
  await later[1].told("approval/resolved", { decision: "allow" });
  assert.equal(await ask.decision(), "allow");
  server.kill();
  assertMatches(await server.done(), { status: 0 });
  assert.equal(fs.existsSync(path), false);
});

// The key, and the answer to it, are the example of RFC 6455.
const UPGRADE = [
  "GET /rpc HTTP/1.1",
  "Host: localhost",
  "Connection: Upgrade",
  "Upgrade: websocket",
  "Sec-WebSocket-Version: 13",
  "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==",
  "\r\n",
].join("\r\n");

scenario("a client that breaks WebSocket's rules is told, and hurts no other", async (berth) => {
  const path = join(berth.root, "app.sock");
  const server = berth.spawn(["app-server", "--agent", "codex", "--listen", `unix://${path}`]);
  await server.prints("Listening");
  const replyTo = (...parts) =>
    buffer(connect(path).end(Buffer.concat(parts.map((part) => Buffer.from(part)))));
  assert.match(String(await replyTo("GET / HTTP/1.1\r\nHost: x\r\n\r\n")), /^HTTP.1.1 400/);
  const closeCode = (bytes) => [bytes.at(-4), bytes.readUInt16BE(bytes.length - 2)];
  assert.deepEqual(closeCode(await replyTo(UPGRADE, [0x81, 0x81, 0, 0, 0, 0, 0xff])), [0x88, 1007]);
  assert.deepEqual(closeCode(await replyTo(UPGRADE, [0x80, 0x80, 0, 0, 0, 0])), [0x88, 1002]);
  await (await AppClient.connect(path)).call("initialize");
  server.kill();
  assertMatches(await server.done(), { status: 0 });
});

scenario("a WebSocket client may ping between the fragments of a long message", async (berth) => {
  const path = join(berth.root, "app.sock");
  const server = berth.spawn(["app-server", "--agent", "codex", "--listen", `unix://${path}`]);
  await server.prints("Listening");
  const frame = (first, text) => {
    const header = Buffer.from([first, 0xff, ...Array(8).fill(0), 7, 7, 7, 7]);
    header.writeUInt32BE(text.length, 6);
    const short = Buffer.from([first, 0x80 | text.length, 7, 7, 7, 7]);
    return Buffer.concat([text.length < 126 ? short : header, Buffer.from(text).map((b) => b ^ 7)]);
  };
  const id = "x".repeat(70_000);
  const socket = connect(path);
  socket.write(UPGRADE);
  socket.write(frame(0x01, `{"id":"${id}",`));
  socket.write(frame(0x89, "hi"));
  socket.write(frame(0x80, `"method":"initialize"}`));
  socket.write(frame(0x88, ""));
  const bytes = await buffer(socket);
  const start = bytes.indexOf("\r\n\r\n") + 4;
  assert.match(bytes.toString("latin1", 0, start), /Accept: s3pPLMBiTxaQ9kYGzzhZRbK\+xOo=/);
  const frames = bytes.subarray(start);
  assert.deepEqual([...frames.subarray(0, 6)], [0x8a, 2, ...Buffer.from("hi"), 0x81, 127]);
  const end = 14 + frames.readUInt32BE(10);
  assertMatches(JSON.parse(frames.subarray(14, end)), { id, result: { userAgent: /^berth/ } });
  assert.deepEqual([...frames.subarray(end)], [0x88, 2, 1000 >> 8, 1000 & 255]);
  server.kill();
  await server.done();
});

scenario("a socket refuses an oversized message, and the 513th client", async (berth) => {
  const path = join(berth.root, "app.sock");
  const server = berth.spawn(["app-server", "--agent", "codex", "--listen", `unix://${path}`]);
  await server.prints("Listening");
  const socket = connect(path);
  const header = Buffer.from([0x81, 0xff, ...Array(12).fill(0)]);
  header.writeUInt32BE((64 << 20) + 1, 6);
  socket.write(UPGRADE);
  socket.write(header);
  socket.write(Buffer.alloc((64 << 20) + 1));
  const received = new Feed();
  socket.on("data", (chunk) => received.push(chunk));
  await received.find("a refusal", () => /64 MiB/.test(Buffer.concat(received.items)));

  const clients = [];
  while (clients.length < 511) clients.push(await AppClient.connect(path));
  assert.equal((await buffer(connect(path))).length, 0);
  await clients.at(-1).call("initialize");
  server.kill();
  assertMatches(await server.done(), { status: 0 });
});

onBridge("a history holds its newest 12 MiB", [], async ({ fake, client }) => {
  const threadId = await client.begin();
  await client.send(threadId, "Go");
  const turn = await fake.nextTurn();
  for (const name of "abcde") turn.command(name).finish("x".repeat(5 << 19));
  turn.end();
  await client.told("turn/completed");
  const { thread } = await client.call("thread/read", { threadId, includeTurns: true });
  assert.equal(thread.turns[0].items.map((item) => item.command).join(""), "bcde");
});

onBridge("a client has at most 256 threads", [], async ({ client }) => {
  const params = { threadSource: "thread_title", ephemeral: true };
  const threadId = await client.begin(params);
  for (let count = 1; count < 256; count++) await client.call("thread/start", params);
  assertMatches(await client.request("thread/start", {}), { error: { message: /at most 256/ } });
  await client.call("thread/unsubscribe", { threadId });
  await client.call("thread/start", {});
});

onBridge("a thread's sandbox can be repeated, and never changed", [], async ({ fake, client }) => {
  const threadId = await client.begin({ sandbox: "read-only" });
  fake.echo();
  const input = [{ text: "Hello" }];
  const { sandbox } = await client.call("thread/resume", { threadId, sandbox: "read-only" });
  assertMatches(sandbox, { type: "readOnly" });
  await client.call("thread/settings/update", { threadId, sandboxPolicy: sandbox });
  await client.call("turn/start", { threadId, input, sandboxPolicy: sandbox });
  for (const [method, params] of [
    ["thread/resume", { sandbox: "workspace-write" }],
    ["thread/fork", { sandbox: "workspace-write" }],
    ["turn/start", { input, sandboxPolicy: { type: "readOnly", networkAccess: true } }],
    ["thread/settings/update", { sandboxPolicy: { type: "dangerFullAccess" } }],
    ["thread/settings/update", { permissions: ":workspace" }],
  ]) {
    const error = { message: /^(sandbox|permissions)/ };
    assertMatches(await client.request(method, { threadId, ...params }), { error });
  }
  client.assertFitsCodex();
});

onBridge("the UI's config is not dropped if it has a sandbox", [], async ({ client }) => {
  await client.call("initialize", { clientInfo: { name: "codex-tui" } });
  const threadId = (await client.call("thread/start", {})).thread.id;
  await client.call("thread/resume", { threadId, config: { web_search: "live" } });
  const config = { sandbox_mode: "read-only" };
  assertMatches(await client.request("thread/resume", { threadId, config }), {
    error: { message: /sandbox_mode/ },
  });
});

onBridge(
  "an empty filter, an item as a cursor, and a mention of an app",
  [],
  async ({ fake, client }) => {
    const threadId = await client.begin();
    assertMatches(await client.call("thread/list", { includedThreadIds: [] }), { data: [] });
    fake.echo();
    const input = [{ text: "Use it" }, { type: "mention", name: "mail", path: "app://mail" }];
    await client.call("turn/start", { threadId, input });
    await client.told("turn/completed");
    assert.match(JSON.stringify(fake.process.calls("turn/start")), /[^/]app:\/\/mail/);
    const { data } = await client.call("thread/items/list", { threadId });
    const cursor = { type: "item", itemId: data[0].item.id };
    assert.deepEqual(
      (await client.call("thread/items/list", { threadId, cursor })).data,
      data.slice(1),
    );
  },
);
