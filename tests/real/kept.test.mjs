// `berth open --keep`: an agent's own UI outlives its terminal and the daemon.

import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { twoAccounts } from "../support/accounts.mjs";
import { Dialogue } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { gate, question, run } from "../support/model/script.mjs";
import { startPushService } from "../support/push-service.mjs";
import { BUILTIN, CLAUDE, CODEX, COPILOTS, PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";
import { eventually } from "../support/wait.mjs";
import { startWeb, subscribe } from "../support/web.mjs";

const SHIFT_ENTER = "\x1b[13;2u";

/** A session that has had one exchange, and whose agent's UI would ask nothing as it starts. */
async function begin(context) {
  const { berth, row, agent, model } = context;
  const { work } = twoAccounts(context);
  row.trust({ ...work, cwd: berth.cwd });
  const session = await berth.create(agent, { account: "work", model: row.models[1].name });
  const dialogue = new Dialogue(session, model);
  await dialogue.talk("apples");
  return { session, dialogue };
}

const reads = (session, wanted) =>
  eventually(`the session to read ${JSON.stringify(wanted)}`, async () => {
    const now = await session.get();
    return Object.entries(wanted).every(([key, value]) => now[key] === value);
  });

withRealAgents(PORTABLE_AGENTS, "a kept UI outlives its terminal and the daemon", async (given) => {
  const { berth, row, model } = given;
  const { session, dialogue } = await begin(given);
  const isLent = row.name !== CODEX.name;
  const held = gate();
  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth open 1 --keep");
    await terminal.shows("reply-apples");
    await terminal.paste(dialogue.expect("pears", held));
    await held.reached();
    if (isLent) await reads(session, { status: "external", activity: "working" });
  });
  await berth.killDaemon();
  await eventually("the daemon to be started again", () => berth.pidsOf("berthd").length > 0);
  held.release();
  await reads(session, { attention: "unread" });
  const waiting = await session.send(dialogue.expect("plums"));

  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth open 1");
    await terminal.shows(isLent ? "reply-pears" : "reply-plums");
    terminal.press("C-\\");
    await terminal.exits(0);
    if (isLent) assertMatches(await session.get(), { status: "external", queued: 1 });

    terminal.type("clear; berth");
    await terminal.shows("attach");
    terminal.write("o");
    await terminal.shows("Ctrl-\\ detaches");
    await terminal.paste("/exit");
    await terminal.shows("Enter attach");
    await session.completes(waiting);
  });
  await model.sees("ask-pears");
  await dialogue.check();
  assert.equal((await session.get()).terminals, undefined);
});

withRealAgents([CLAUDE, COPILOTS[0], BUILTIN], "a kept UI calls the user", async (given) => {
  const { berth, row, model } = given;
  const told = join(berth.root, "told");
  berth.configure("notify", { command: ["sh", "-c", `jq -r .occasion >> ${told}`] });
  const { session } = await begin(given);
  const occasions = () => (fs.existsSync(told) ? fs.readFileSync(told, "utf8") : "");
  await eventually("the first turn's notification", occasions);
  fs.rmSync(told);
  const held = gate();
  const asking = row.name === CLAUDE.name ? question("Which?", ["A", "B"]) : run("touch made");
  const editsLines = row.name !== BUILTIN.name;
  model.on("Second line", [asking], [held]);

  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth open 1 --keep");
    await terminal.shows("reply-apples");
    await reads(session, { activity: "idle", attention: "resting" });
    if (editsLines) {
      terminal.pasteText("First line");
      await terminal.shows("First line");
      terminal.write(SHIFT_ENTER);
    }
    await terminal.paste("Second line");
    await reads(session, { activity: "asking", attention: "asking" });
    const { body } = await model.sees("Second line");
    if (editsLines) assert.match(JSON.stringify(body), /First line\\nSecond/);
    assert.match((await berth.cli(["ls"])).stdout, /external, asking/);
    // A UI ignores keys for a moment after it has begun to ask.
    await eventually("the UI to take the answer", async () => {
      terminal.press("Enter");
      return (await session.get()).activity === "working";
    });
    await held.reached();
    assertMatches(await session.get(), { attention: "working" });
    assert.match((await berth.cli(["stop", "1"])).stdout, /own UI can stop/);
    terminal.press("C-z");
    await terminal.exits(0);
    held.release();
    await eventually("two notifications", () => occasions() === "asks\nfinished\n");

    terminal.run("clear; berth open 1 --keep");
    await terminal.shows("Ctrl-\\ detaches");
    await reads(session, { unread: false });
    if (row.name === CLAUDE.name) {
      model.on("Afresh", [gate()]);
      await terminal.paste("/clear");
      await eventually("an empty screen", () => !terminal.screen().includes("Second line"));
      await terminal.paste("Afresh");
      await reads(session, { activity: "working" });
    }
    const [ui] = berth.pidsOf(row.label);
    assert.ok(ui);
    await session.close();
    assert.deepEqual(berth.pidsOf(row.label), []);
    await terminal.shows("The UI of session 1 has ended");
  });
  // An ACP agent has to run to tell what it has missed.
  if (row.name === BUILTIN.name) await session.call("session/restore");
  assert.equal((await session.events("turn.ended")).length, 2);
});

withRealAgents([CLAUDE], "a kept UI that cannot run says why", async ({ berth, row, agent }) => {
  const program = join(berth.root, "stand-in");
  const script = `case "$*" in *stream-json*) exec claude "$@" ;; esac; echo Broken; exit 3`;
  fs.writeFileSync(program, `#!/bin/sh\n${script}\n`, { mode: 0o700 });
  berth.configure(`agents.${row.name}`, { command: [program] });
  const session = await berth.create(agent);
  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth open 1 --keep");
    await terminal.exits(1);
    assert.match(terminal.screen(), /send a message first/);
    await session.run("Hello");
    terminal.run("clear; berth open 1 --keep");
    await terminal.shows("exited with 3\n  │ Broken\nexit=1");
  });
  await session.run("Again");
});

withRealAgents([BUILTIN], "what a UI waits for reaches a phone", async ({ berth, agent }) => {
  const session = await berth.create(agent);
  await session.run("Hello");
  await session.call("session/lend", { pid: process.pid });
  const file = (await session.call("session/command")).command.env.BERTH_AGENT_ACTIVITY;
  const service = await startPushService();
  const web = await startWeb(berth);
  await subscribe(web, service.subscription);
  fs.writeFileSync(file, "asking\n");
  await service.accepted(/^Needs an answer in its terminal$/);
  fs.writeFileSync(file, "idle");
  await service.accepted(/^Finished$/);
  await session.call("session/reclaim");
  assert.equal(fs.existsSync(dirname(file)), false);
  await web.stop();
});
