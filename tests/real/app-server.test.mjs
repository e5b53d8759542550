// Codex's own terminal UI as a client of `berth app-server`.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { Dialogue } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { edit, gate, read, run, say } from "../support/model/script.mjs";
import { CLAUDE, CODEX } from "../support/real-agents.mjs";
import { onRealAgents, withRealAgents } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";
import { eventually } from "../support/wait.mjs";

withRealAgents([CLAUDE], "Codex's UI sends, approves, stops and resumes", async (context) => {
  const { berth, agent, model } = context;
  const codex = await berth.real(CODEX);
  const address = `unix://${join(berth.root, "app.sock")}`;
  const server = berth.spawn(["app-server", "--agent", agent.name, "--listen", address], agent);
  await server.prints("Listening");
  const ui = `HOME=${codex.env.HOME} ${codex.env.HOME}/bin/codex --remote ${address}`;
  const stuck = gate();
  const made = join(berth.cwd, "made");
  const steps = [run("echo 'old' > made; true"), read(made), edit(made, "old", "new")];
  model.on("make-a-file", ...steps.map((step) => [step]), [say("The file is there.")]);
  model.on("take-long", [say("Starting slowly.\n"), stuck]);
  model.on("once-more", [say("Here again.")]);

  await Terminal.with(berth, async (terminal) => {
    terminal.run(ui);
    const { session: id } = await berth.connect().then(() => berth.events.next("a session"));
    const session = await berth.session(id);
    await terminal.shows("To get started");
    await terminal.paste("make-a-file");
    await terminal.shows("Yes, proceed");
    await terminal.shows("$ echo 'old' > made; true");
    assert.equal(fs.existsSync(made), false);
    terminal.press("Enter");
    await terminal.shows("make the following edits");
    terminal.press("Enter");
    await terminal.shows("The file is there.");
    assert.equal(fs.readFileSync(made, "utf8"), "new\n");
    await session.event("turn.ended", { outcome: "completed" });

    await terminal.paste("take-long");
    await terminal.shows("Starting slowly.");
    terminal.press("Escape");
    await session.event("turn.ended", { outcome: "interrupted" });
    await terminal.shows("interrupted");
    await terminal.paste("/exit");
    await terminal.exits(0);

    terminal.run(`clear; ${ui} resume ${id}`);
    await eventually("the screen to clear", () => !terminal.screen().includes("exit=0"));
    await terminal.shows("The file is there.");
    await terminal.paste("once-more");
    await terminal.shows("Here again.");
    assertMatches(await berth.call("session/list", { all: true }), { sessions: [{ id }] });
  });
  assert.deepEqual(codex.model.requests.items, []);
  server.kill();
  await server.done();
});

withRealAgents([CLAUDE], "a sandbox in Codex's UI is stood in for, or refused", async (context) => {
  const { berth, agent, model } = context;
  const { HOME } = (await berth.real(CODEX)).env;
  fs.mkdirSync(join(agent.env.HOME, ".claude"), { recursive: true });
  const settings = { permissions: { allow: ["Bash"], defaultMode: "acceptEdits" } };
  fs.writeFileSync(join(agent.env.HOME, ".claude/settings.json"), JSON.stringify(settings));
  let count = 0;
  async function withUi(hosted, flags, body) {
    const address = `unix://${join(berth.root, `${++count}.sock`)}`;
    const server = berth.spawn(["app-server", "--agent", hosted.name, "--listen", address], agent);
    await server.prints("Listening");
    await Terminal.with(berth, (terminal) => {
      terminal.run(`HOME=${HOME} ${HOME}/bin/codex --remote ${address} ${flags}`);
      return body(terminal);
    });
    server.kill();
    await server.done();
  }

  for (const [flags, shown, isMade] of [
    ["-s read-only", "Yes, proceed", false],
    ["-s workspace-write -a never", "It is over.", false],
    ["-s danger-full-access", "It is over.", true],
  ]) {
    const made = `made-${count}`;
    model.on(`make-${count}`, [run(`touch ${made}`)], [say("It is over.")]);
    await withUi(agent, flags, async (terminal) => {
      await terminal.shows("To get started");
      await terminal.paste(`make-${count - 1}`);
      await terminal.shows(shown);
      assert.equal(fs.existsSync(join(berth.cwd, made)), isMade, flags);
    });
  }
  const other = await berth.fake("acp");
  for (const flags of ["", "-s read-only", "-s workspace-write"]) {
    await withUi(other, flags, async (terminal) => {
      await terminal.exits(1);
      assert.match(terminal.screen().replaceAll("\n", ""), /pass -s danger-full-access/);
    });
  }
  await withUi(other, "-s danger-full-access", async (terminal) => {
    await terminal.shows("To get started");
    await terminal.paste("hello-there");
    (await other.nextTurn()).say("It works.\n");
    await terminal.shows("It works.");
  });
});

onRealAgents([CODEX], "closing the terminal of `berth open` leaves the turn", async (context) => {
  const { berth, session, model } = context;
  const dialogue = new Dialogue(session, model);
  await dialogue.talk("apples");
  const pause = gate();
  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth open 1");
    await terminal.shows("reply-apples");
    await terminal.paste("/status");
    await terminal.shows("15 total");
    terminal.press("Escape");
    await eventually("the status to close", () => !terminal.screen().includes("15 total"));
    for (const [typed, shown] of [
      ["!uname", "berth does not serve a ! command"],
      ["/stop", "berth does not serve thread/background"],
    ]) {
      terminal.pasteText(typed);
      await terminal.shows(typed.replace("!", ""));
      terminal.press("Enter");
      await terminal.shows(shown);
    }
    await terminal.paste(dialogue.expect("pears", pause));
    await pause.reached();
  });
  await eventually("`berth open` to end", () => berth.pidsOf("berth").length === 0);
  pause.release();
  await session.event("turn.ended", { outcome: "completed" }, { turn: "t2" });
  await dialogue.check();
  assertMatches(await session.get(), { generation: session.created.generation });
});

onRealAgents([CODEX], "Codex's UI compacts, reviews and runs a skill", async (context) => {
  const { berth, session, model } = context;
  const skill = "---\nname: greet\ndescription: Greets a person\n---\nSay marmalade.\n";
  fs.writeFileSync(join(berth.folder("work/.agents/skills/greet"), "SKILL.md"), skill);
  await session.call("session/relaunch");
  await session.run("Hello");
  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth open 1");
    await terminal.shows("Done.");
    await terminal.paste("/compact");
    await terminal.shows("Context compacted");
    await session.event("turn.ended", { outcome: "completed" }, { turn: "t2" });
    model.on("the locking", [say("No faults found.")]);
    await terminal.paste("/review the locking");
    await terminal.shows("No faults found.");
    await session.event("turn.ended", { outcome: "completed" }, { turn: "t3" });
    terminal.write("$gree");
    await terminal.shows("Greets a person");
    terminal.press("Tab");
    await terminal.paste("Ada");
    await model.sees("marmalade");
    await session.event("turn.ended", { outcome: "completed" }, { turn: "t4" });
  });
});
