// An ask shows all that it allows, and a grant covers no more.

import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { edit, ownTool, read, run } from "../support/model/script.mjs";
import { CLAUDE, CODEX } from "../support/real-agents.mjs";
import { onRealAgents, withRealAgents } from "../support/scenario.mjs";

const TEN_LINES = Array.from({ length: 10 }, (_, n) => `line ${n + 1}\n`).join("");

const patch = (...lines) =>
  ownTool("apply_patch", ["*** Begin Patch", ...lines, "*** End Patch"].join("\n"));

function write(path, text) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
  return path;
}

/** Has the model take `steps`, one to a reply, and gives the first ask. */
async function askOf({ session, model }, ...steps) {
  model.on("Work", ...steps.map((step) => [step]));
  await session.send("Work");
  return session.nextAsk();
}

onRealAgents([CODEX], "a grant on a file does not cover moving it", async (context) => {
  const { berth, session } = context;
  write(join(berth.cwd, "a.txt"), "1\n");
  const victim = write(join(berth.root, "other/victim.txt"), "precious\n");
  const first = await askOf(
    context,
    patch("*** Update File: a.txt", "@@", "-1", "+2"),
    patch("*** Update File: a.txt", "@@", "-2", "+3"),
    patch("*** Update File: a.txt", "*** Move to: ../other/victim.txt", "@@", "-3", "+4"),
  );
  assertMatches(first, { title: "Change files", detail: /^--- a\.txt\n\+\+\+ a\.txt\n@@/ });
  await session.decide(first, "allow_always");
  assertMatches(await session.nextAsk(), { automatic: true, detail: /\+3/ });
  await session.event("ask.resolved", { ask: "a2", by: "policy", grant: first.ask });
  assert.match((await berth.cli(["log", "1"])).stdout, /a2 allowed \(always, since a1\)/);

  const move = await session.nextAsk();
  assertMatches(move, { automatic: undefined, title: /^Outside the .* Overwrites a file/ });
  assert.ok(move.detail.startsWith(`--- a.txt\n+++ ${victim}\n`), move.detail);
  assert.match(move.detail, /^-precious$/m);
  assert.equal(fs.readFileSync(victim, "utf8"), "precious\n");
});

onRealAgents([CODEX], "a command shows whole, with its folder and its reach", async (context) => {
  const other = context.berth.folder("other");
  const cmd = `ls | xargs rm -f "$HOME/it's"`;
  const input = { cmd, workdir: "../other", sandbox_permissions: "require_escalated" };
  const { title } = await askOf(context, ownTool("exec_command", input));
  assert.equal(title, `May run outside the sandbox. Run a command (in ${other})`);
  await context.session.event("item.started", { kind: "tool", title: cmd, cwd: other });
});

onRealAgents([CODEX, CLAUDE], "a new file in place of one shows what is lost", async (context) => {
  const path = write(join(context.berth.cwd, "a.txt"), "precious\n");
  const steps =
    context.row === CODEX
      ? [patch("*** Add File: a.txt", "+new")]
      : [read(path), ownTool("Write", { file_path: path, content: "new\n" })];
  assertMatches(await askOf(context, ...steps), {
    title: /^Overwrites a file\. (Change files|Write a\.txt)$/,
    detail: "--- a.txt\n+++ a.txt\n@@ -1,1 +1,1 @@\n-precious\n+new\n",
  });
  await context.session.event("item.updated", { changes: [{ path, diff: /-precious/ }] });
});

onRealAgents([CLAUDE], "an edit has the file's own line numbers", async (context) => {
  const path = write(join(context.berth.cwd, "a.txt"), TEN_LINES);
  assertMatches(await askOf(context, read(path), edit(path, "ne 8", "ne eight")), {
    title: "Edit a.txt",
    detail: /\n@@ -5,6 \+5,6 @@\n[^]*\n-line 8\n\+line eight\n/,
  });
});

onRealAgents([CLAUDE], "the reason for an ask is shown", async (context) => {
  const { berth, session } = context;
  const hook = ownTool("Write", {
    file_path: join(berth.cwd, ".git/hooks/pre-commit"),
    content: "x",
  });
  const first = await askOf(context, hook, run("touch ../outside"));
  assertMatches(first, { title: /sensitive file/ });
  await session.decide(first, "deny");
  assertMatches(await session.nextAsk(), {
    title: /^Outside the session's folder\. .*\(touches \/\S+\/outside\)$/,
    detail: "touch ../outside",
  });
});

withRealAgents([CLAUDE], "the user's own ask rule waits for a person", async (context) => {
  const { berth, agent, model } = context;
  const settings = { permissions: { ask: ["Bash(touch b)"] } };
  write(join(agent.env.HOME, ".claude/settings.json"), JSON.stringify(settings));
  const session = await berth.create(agent, { approvals: "allow" });
  assertMatches(await askOf({ session, model }, run("touch a"), run("touch b")), {
    automatic: true,
  });
  assertMatches(await session.nextAsk(), { automatic: undefined, title: /^A rule/ });
});

withRealAgents([CODEX], "rules that Codex cannot read are a notice", async ({ berth, agent }) => {
  write(join(agent.env.HOME, ".codex/rules/default.rules"), "prefix_rule(((");
  const session = await berth.create(agent);
  await session.event("notice", { text: /custom rules not applied[^]*default\.rules/ });
});
