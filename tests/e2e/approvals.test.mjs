// What an ask shows of each protocol's request, and who may answer it.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, onProtocol, scenario } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";

const ALLOW_ONCE = [{ optionId: "yes", kind: "allow_once", name: "Yes" }];

function askCodex(turn, method, params) {
  return turn.process.request(method, { threadId: turn.conversation, turnId: turn.id, ...params });
}

onProtocol("acp", "a call's paths are shown, and are part of its grant", async (given) => {
  const { berth, session, fake } = given;
  const { turn } = await beginTurn(session, fake);
  const remove = (path) =>
    turn.process.request("session/request_permission", {
      sessionId: turn.conversation,
      toolCall: { toolCallId: path, kind: "delete", title: "Delete file", locations: [{ path }] },
      options: ALLOW_ONCE,
    });
  remove(join(berth.cwd, "scratch"));
  const first = await session.nextAsk();
  assertMatches(first, { title: "Delete file", detail: "Path: scratch" });
  await session.decide(first, "allow_always");
  remove("/precious");
  assertMatches(await session.nextAsk(), {
    title: "Outside the session's folder. Delete file",
    detail: "Path: /precious",
    automatic: undefined,
  });
});

onProtocol("codex", "every permission that a command asks for is shown", async (given) => {
  const { turn } = await beginTurn(given.session, given.fake);
  const additionalPermissions = { network: { enabled: true }, fileSystem: { write: ["/etc"] } };
  askCodex(turn, "item/commandExecution/requestApproval", { command: "ls", additionalPermissions });
  assertMatches(await given.session.nextAsk(), { title: /network.*\/etc/, detail: "ls" });
});

onProtocol("codex", "a link out of the folder is named", async ({ berth, session, fake }) => {
  fs.symlinkSync(berth.folder("elsewhere"), join(berth.cwd, "link"));
  (await beginTurn(session, fake)).turn.edit(join(berth.cwd, "link/a.txt"), "old", "new").ask();
  assertMatches(await session.nextAsk(), { title: /^Leads to \/\S+\/elsewhere\/a\.txt\. / });
});

scenario("a folder that is reached by a link is still the session's", async (berth) => {
  const fake = await berth.fake("codex");
  const cwd = join(berth.root, "link");
  fs.symlinkSync(berth.cwd, cwd);
  const session = await berth.create(fake, { cwd });
  (await beginTurn(session, fake)).turn.edit(join(berth.cwd, "a.txt"), "old", "new").ask();
  assertMatches(await session.nextAsk(), { title: "Change files", detail: /^--- a\.txt\n/ });
});

onProtocol("codex", "a secret reaches the agent, and no event or screen", async (given) => {
  const { berth, session, fake } = given;
  const { turn } = await beginTurn(session, fake);
  const questions = [{ id: "q1", header: "Key", question: "Password?", isSecret: true }];
  const request = askCodex(turn, "item/tool/requestUserInput", { questions });
  assertMatches(await session.nextAsk(), { questions: [{ secret: true }] });
  await Terminal.with(berth, async (terminal) => {
    const modes = terminal.modes();
    terminal.run("berth answer 1");
    await terminal.shows("Answer:");
    terminal.type("hunter2");
    await terminal.exits(0);
    assert.doesNotMatch(terminal.screen(), /hunter2/);
    assert.deepEqual(terminal.modes(), modes);
  });
  assertMatches(await request.reply(), { result: { answers: { q1: { answers: ["hunter2"] } } } });
  assert.doesNotMatch(JSON.stringify(await berth.journal()), /hunter2/);
});

onProtocol("codex", "--json escapes what has no glyph", async ({ berth, session, fake }) => {
  const command = "ls \u202e\u009b";
  (await beginTurn(session, fake)).turn.command(command).ask();
  await session.nextAsk();
  const { stdout } = await berth.cli(["asks", "--json"]);
  assert.ok(stdout.includes(String.raw`ls \u202e\u009b`), stdout);
  assertMatches(JSON.parse(stdout), [{ detail: command }]);
});

const askClaude = (turn, more) =>
  turn.process.request("can_use_tool", { tool_name: "Bash", input: { command: "make" }, ...more });
const askCopilot = (turn, more) =>
  turn.event("permission.requested", {
    requestId: "r1",
    permissionRequest: { kind: "shell", fullCommandText: "make", ...more },
  });

for (const [protocol, ask, more] of [
  ["claude", askClaude, { requires_user_interaction: true }],
  ["claude", askClaude, { matched_ask_rule: { tool_name: "Bash" } }],
  ["copilot", askCopilot, { managedApprovalRequired: true }],
]) {
  scenario(`${Object.keys(more)} waits for a person (${protocol})`, async (berth) => {
    const fake = await berth.fake(protocol);
    const session = await berth.create(fake, { approvals: "allow" });
    ask((await beginTurn(session, fake)).turn, more);
    assertMatches(await session.nextAsk(), { automatic: undefined });
  });
}

onProtocol("copilot", "the agent's reasons are shown", async ({ session, fake }) => {
  askCopilot((await beginTurn(session, fake)).turn, {
    warning: "It erases data",
    requestSandboxBypass: true,
    requestSandboxBypassReason: "It detaches",
  });
  const title = "Outside the sandbox. It detaches. It erases data. Run a command";
  assertMatches(await session.nextAsk(), { title });
});
