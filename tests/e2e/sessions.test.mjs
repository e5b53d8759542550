import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { isAlive, kill } from "../support/processes.mjs";
import {
  beginTurn,
  onEachProtocol,
  onProtocol,
  scenario,
  withEachProtocol,
} from "../support/scenario.mjs";

async function assertNoSession(berth) {
  assert.deepEqual((await berth.call("session/list", { all: true })).sessions, []);
}

withEachProtocol("a session is created as asked", async ({ berth, fake }) => {
  const asked = {
    id: randomUUID(),
    name: "docs",
    title: "Write the docs",
    model: "large",
    approvals: "deny",
    askTimeout: 30,
    metadata: { ticket: 7, price: 19.99 },
  };
  const session = await berth.create(fake, asked);
  const [conversation] = fake.conversations.keys();
  const expected = { ...asked, conversation, cwd: berth.cwd, generation: 1, status: "idle" };
  for (const name of [1, "1", "docs", asked.id]) {
    assertMatches(await berth.call("session/get", { session: name }), expected);
  }
  assert.equal(fake.process.cwd, berth.cwd);
  assert.deepEqual(fake.process.args, fake.protocol === "codex" ? ["app-server"] : []);
  assert.equal((await beginTurn(session, fake)).turn.model, "large");
});

withEachProtocol("options and MCP servers reach each launch", async ({ berth, fake }) => {
  const mcpServers = [{ name: "search", command: "/opt/search-server", args: ["--fast"] }];
  const session = await berth.create(fake, { mcpServers, options: { custom: { depth: 2 } } });
  await beginTurn(session, fake);
  await session.close();
  await session.call("session/restore");

  const [first, second] = fake.processes.items;
  const launches = [...first.calls(fake.methods.start), ...second.calls(fake.methods.resume)];
  assert.equal(launches.length, 2);
  for (const { params } of launches) {
    assertMatches(params, { custom: { depth: 2 } });
    assert.match(JSON.stringify(params), /search-server.*--fast|--fast.*search-server/);
  }
});

onProtocol("acp", "a bad set of tools is refused, and names the tool", async ({ session }) => {
  for (const [tools, message] of [
    [[{ name: "two words" }], /"two words": a name is/],
    [[{ name: "twin" }, { name: "twin" }], /"twin": two have this name/],
    [[{ name: "list", schema: { type: "array" } }], /"list": .* must be object/],
    [[{ name: "odd", schema: { required: 1 } }], /"odd": /],
    [[{ name: "typo", terminl: true }], /terminl/],
  ]) {
    await assert.rejects(session.call("tool/set", { tools }), { kind: "invalid", message });
  }
  assert.deepEqual((await session.call("tool/list")).tools, []);
});

scenario("a name is unique, and cannot look like a number or an id", async (berth) => {
  const fake = await berth.fake("acp");
  const { id } = await berth.create(fake, { name: "taken" });
  await assert.rejects(berth.create(fake, { name: "taken" }), { kind: "conflict" });
  await assert.rejects(berth.create(fake, { id }), { kind: "conflict" });
  await assert.rejects(berth.create(fake, { name: "12" }), { kind: "invalid" });
  await assert.rejects(berth.create(fake, { name: randomUUID() }), { kind: "invalid" });
});

scenario("what a launch lacks is named, and no session remains", async (berth) => {
  const fake = await berth.fake("acp");
  berth.configure("agents.ghost", { protocol: "acp", command: ["no-such-program"] });
  const cwd = join(berth.root, "no-such-folder");
  const emptyPath = { ...berth.env, PATH: berth.folder("empty") };

  await assert.rejects(berth.create({ name: "ghost" }), /no-such-program/);
  await assert.rejects(berth.create({ name: "codex", env: emptyPath }), /codex.*PATH|PATH.*codex/s);
  await assert.rejects(berth.create({ name: "no-such-agent" }), /no-such-agent/);
  await assert.rejects(berth.create(fake, { cwd }), /no-such-folder/);
  await assert.rejects(berth.create(fake, { cwd: "relative" }), { kind: "invalid" });
  await assert.rejects(berth.create(fake, { account: "no-such-account" }), /no-such-account/);
  await assert.rejects(berth.create(fake, { model: "no-such-model" }), /no-such-model/);
  await assertNoSession(berth);
});

scenario("a config error names its line, and an edit needs no restart", async (berth) => {
  const fake = await berth.fake("acp");
  const path = berth.file("config.toml");
  const sound = fs.readFileSync(path, "utf8");
  await berth.connect();

  for (const mistake of ["env = = 1", "comand = []", "env = 7"]) {
    fs.writeFileSync(path, `${sound}${mistake}\n`);
    await assert.rejects(berth.create(fake), /config\.toml\D*5\b/);
  }
  await assertNoSession(berth);
  fs.writeFileSync(path, sound);
  assertMatches((await berth.create(fake)).created, { status: "idle" });
});

withEachProtocol("an agent that fails to start says why", async ({ berth, fake }) => {
  fake.handle("initialize", ({ process }) => process.exit(2, "unknown option --frob"));
  await assert.rejects(berth.create(fake), { kind: "agent", message: /unknown option --frob/ });
  fake.handle("initialize", null);
  fake.handle(fake.methods.start, (call) => call.refuse("Authentication required", -32000));
  await assert.rejects(berth.create(fake), { kind: "agent", message: /Authentication required/ });
  await assertNoSession(berth);
});

onEachProtocol("closing ends the whole tree and no other", async ({ berth, session, fake }) => {
  const { sent } = await beginTurn(session, fake);
  const agent = fake.process;
  await agent.beStubborn();
  const child = await agent.spawn("trap '' TERM; exec sleep 600");
  const daemonized = await agent.run(["sh", "-c", "setsid env -i sleep 600 >&- 2>&- & echo $!"]);
  await berth.create(fake);
  const others = [fake.process.pid, await fake.process.spawn()];

  assertMatches(await session.close(), { status: "closed" });
  assert.deepEqual([agent.pid, child, Number(daemonized.stdout)].filter(isAlive), []);
  assert.deepEqual(others.filter(isAlive), others);
  assertMatches(await session.ended(sent), { outcome: "interrupted" });
  assertMatches((await berth.call("session/list")).sessions, [{ number: 2 }]);
  await assert.rejects(session.send("Anyone?"), /restore/);
});

withEachProtocol("restoring resumes the conversation and model", async ({ berth, fake }) => {
  const session = await berth.create(fake, { model: "large" });
  fake.echo();
  await session.run("One");
  await session.close();
  await berth.killDaemon();

  const { conversation } = session.created;
  const restored = await session.call("session/restore");
  assertMatches(restored, { status: "idle", conversation, generation: 2, model: "large" });
  await session.completes(await session.send("Two"), "echo: Two");
  assert.deepEqual(fake.conversations.get(conversation), ["One", "Two"]);
  assert.equal(fake.turns.items[1].model, "large");
});

onEachProtocol("a session with no turn yet can be restored", async ({ session, fake }) => {
  await session.close();
  await session.call("session/restore");
  fake.echo();
  await session.completes(await session.send("First"), "echo: First");
});

onEachProtocol("a forgotten conversation is never replaced", async ({ session, fake }) => {
  fake.echo();
  await session.run("One");
  fake.conversations.clear();
  kill(session.keeperPid());
  await session.reaches("parked");

  assertMatches(await session.run("Two"), { outcome: "failed", error: { cause: "launch" } });
  await session.close();
  await assert.rejects(session.call("session/restore"), { kind: "agent" });
  assertMatches(await session.get(), { conversation: session.created.conversation });
  assert.equal(fake.conversations.size, 0);
});

onProtocol("codex", "a resume that gives another conversation fails", async ({ session, fake }) => {
  fake.echo();
  await session.run("One");
  await session.close();
  fake.handle("thread/resume", (call) => call.reply({ thread: { id: "other" }, model: "small" }));
  await assert.rejects(session.call("session/restore"), { kind: "agent" });
  assertMatches(await session.get(), { conversation: session.created.conversation });
});

withEachProtocol("a conversation is adopted by one session only", async ({ berth, fake }) => {
  await assert.rejects(berth.create(fake, { resume: "begun-elsewhere" }), { kind: "agent" });
  await assertNoSession(berth);

  fake.conversations.set("begun-elsewhere", ["Earlier"]);
  const session = await berth.create(fake, { resume: "begun-elsewhere", name: "holder" });
  assert.equal(session.created.conversation, "begun-elsewhere");
  await assert.rejects(berth.create(fake, { resume: "begun-elsewhere" }), { kind: "conflict" });
});

onProtocol(
  "acp",
  "deleting erases the history, not the number",
  async ({ berth, session, fake }) => {
    await beginTurn(session, fake);
    await session.call("session/delete");

    assert.equal(isAlive(fake.process.pid), false);
    await assertNoSession(berth);
    assertMatches(await berth.journal(), [{ type: "session.deleted", session: session.id }]);
    await berth.killDaemon();
    assertMatches((await berth.create(fake)).created, { number: 2 });
  },
);
