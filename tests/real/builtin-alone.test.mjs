// berth-agent with no berth: under an editor, and in a terminal.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { BIN } from "../support/berth.mjs";
import { Editor } from "../support/editor.mjs";
import { assertMatches } from "../support/match.mjs";
import {
  edit,
  gate,
  plan,
  question,
  run,
  say,
  serve,
  think,
  unauthorized,
} from "../support/model/script.mjs";
import { ended } from "../support/processes.mjs";
import { BUILTIN } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";
import { eventually } from "../support/wait.mjs";

const program = join(BIN, "berth-agent");

/** `body` also gets `start(capabilities)` for an editor, and `place` to open a session in. */
function alone(name, body) {
  withRealAgents([BUILTIN], name, (context) => {
    const { berth, agent } = context;
    const start = (capabilities) =>
      Editor.start(berth, [], { program, env: agent.env, capabilities });
    return body({ ...context, start, place: { cwd: berth.cwd, mcpServers: [] } });
  });
}

alone("an editor prompts, approves, cancels and loads", async ({ berth, model, start, place }) => {
  const editor = await start();
  const { sessionId } = await editor.request("session/new", place);
  const path = join(berth.cwd, "notes.txt");
  fs.writeFileSync(path, "old\n");
  const steps = [{ text: "Edit", status: "in_progress" }];
  model.on(
    "Work",
    [think("Hm"), plan(steps), edit(path, "old", "new"), run("touch ran")],
    [say("Edited")],
  );
  const working = editor.prompt(sessionId, "Work");
  const first = await editor.nextAsk();
  assertMatches(first.params.toolCall.content, [
    { type: "diff", path, oldText: "old\n", newText: "new\n" },
  ]);
  first.choose("allow_once");
  (await editor.nextAsk()).choose("reject_once");
  assertMatches(await working, {
    stopReason: "end_turn",
    usage: { inputTokens: 20, outputTokens: 10 },
  });
  await editor.update({ sessionUpdate: "plan", entries: [{ content: "Edit" }] });
  assert.deepEqual(
    [fs.readdirSync(berth.cwd), fs.readFileSync(path, "utf8")],
    [["notes.txt"], "new\n"],
  );

  model.on("Talk", [say(" Half"), gate()]);
  const talking = editor.prompt(sessionId, "Talk");
  await editor.update({ content: { text: " Half" } });
  await assert.rejects(editor.prompt(sessionId, "Again"), /in a turn/);
  await editor.cancel(sessionId);
  assertMatches(await talking, { stopReason: "cancelled" });
  model.on("Fail", [unauthorized()]);
  await assert.rejects(editor.prompt(sessionId, "Fail"), { code: -32000 });
  await assert.rejects(editor.request("no/such", {}), { code: -32601 });

  const later = await start();
  await assert.rejects(later.request("session/load", { sessionId, ...place }), /another program/);
  await editor.close();
  assertMatches(await later.request("session/list", {}), {
    sessions: [{ sessionId, title: "Work" }],
  });
  await later.request("session/load", { sessionId, ...place });
  assert.deepEqual(
    [later.said("user_message_chunk"), later.said()],
    ["WorkTalkFail", "Edited Half"],
  );
  await later.update({ sessionUpdate: "tool_call", title: "touch ran", status: "failed" });
  await later.close();
});

alone(
  "an editor sets the mode and model, and answers in a form",
  async ({ model, start, place }) => {
    const editor = await start({ elicitation: { form: {} } });
    const { sessionId, configOptions } = await editor.request("session/new", place);
    const { options } = configOptions.find(({ id }) => id === "model");
    assert.ok(options.some(({ value }) => value === "scripted-small"));
    await editor.request("session/set_config_option", {
      sessionId,
      configId: "model",
      value: "scripted-small",
    });
    await editor.request("session/set_mode", { sessionId, modeId: "plan" });
    model.on("Choose", [question("Which colour?", ["Red"])]);
    const choosing = editor.prompt(sessionId, "Choose");
    (await editor.nextAsk()).reply({ action: "accept", content: { answer: "Teal" } });
    await choosing;
    const request = await model.sees("Teal");
    assert.deepEqual([request.model, BUILTIN.isPlanning(request)], ["scripted-small", true]);
    await editor.close();
  },
);

alone("allow-always lasts, and an editor's end ends the jobs", async (context) => {
  const { berth, model, start, place } = context;
  const editor = await start();
  const { sessionId } = await editor.request("session/new", place);
  const server = serve("echo $$ >> pids; exec sleep 600");
  model.on("Serve", [server], [server]);
  const serving = editor.prompt(sessionId, "Serve");
  (await editor.nextAsk()).choose("allow_always");
  await serving;
  const file = join(berth.cwd, "pids");
  const pids = () => (fs.existsSync(file) ? fs.readFileSync(file, "utf8").match(/\d+/g) : null);
  await eventually("both servers", () => pids()?.length === 2);
  await editor.close();
  await Promise.all(pids().map((pid) => ended(Number(pid))));
});

alone("a terminal approves and stops, and is not driven by text", async (context) => {
  const { berth, agent, model } = context;
  const variables = Object.entries(agent.env).map(([name, value]) => `${name}=${value}`);
  model.on("Work", [run("touch ran")], [say("Red \x1b[31m")]);
  model.on("Talk", [say("Talking"), gate()]);
  await Terminal.with(berth, async (terminal) => {
    terminal.run(`env ${variables.join(" ")} berth-agent`);
    await terminal.shows("/exit leaves");
    terminal.type("Work");
    await terminal.shows("Allow it?");
    terminal.type("y");
    await terminal.shows("Red \\x1b[31m");
    terminal.type("Talk");
    await terminal.shows("Talking");
    terminal.press("C-c");
    await terminal.shows("Stopped.");
  });
  assert.deepEqual(fs.readdirSync(berth.cwd), ["ran"]);
});

alone("with nobody to approve, one message changes nothing", async ({ berth, agent, model }) => {
  const cli = (...args) => berth.cli(args, { program, env: agent.env });
  model.on("Work", [run("touch ran")], [say("I may not")]);
  assertMatches(await cli("-p", "Work"), { status: 0, stdout: /I may not\n$/ });
  assert.deepEqual(fs.readdirSync(berth.cwd), []);
  assertMatches(await cli("--modle", "x"), { status: 2, stderr: /--modle is no option/ });
  assertMatches(await cli("--open", "../x"), { status: 1, stderr: /no conversation/ });
});
