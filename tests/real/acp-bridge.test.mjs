// `berth acp` under the official ACP SDK's client.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Editor } from "../support/editor.mjs";
import { assertMatches } from "../support/match.mjs";
import {
  badRequest,
  edit,
  gate,
  plan,
  propose,
  question,
  run,
  say,
  think,
} from "../support/model/script.mjs";
import { BUILTIN, CLAUDE, CODEX, COPILOTS } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { patiently } from "../support/wait.mjs";

/** `body` also gets an `editor` on a new session, and `start(capabilities)` for another. */
function withEditor(rows, name, body) {
  withRealAgents(rows, name, async (context) => {
    const { berth, agent } = context;
    const start = (capabilities) =>
      Editor.start(berth, ["acp", "--agent", agent.name], { env: agent.env, capabilities });
    const place = { cwd: berth.cwd, mcpServers: [] };
    const editor = await start();
    const opened = await editor.request("session/new", place);
    const { sessionId } = opened;
    await body({
      ...context,
      start,
      place,
      editor,
      opened,
      sessionId,
      session: await berth.session(sessionId),
    });
    await editor.close();
  });
}

withEditor(
  [BUILTIN, CODEX],
  "an editor prompts, approves and cancels, through a killed daemon",
  async (context) => {
    const { berth, model, editor, session, sessionId } = context;
    const path = join(berth.cwd, "notes.txt");
    fs.writeFileSync(path, "old\n");
    model.on(
      "Work",
      [run("touch ran")],
      [edit(path, "old", "new")],
      [run("touch denied")],
      [think("Hm"), say("Wor", "ked")],
    );
    const working = editor.prompt(sessionId, "Work");
    const first = await editor.nextAsk();
    assert.match(JSON.stringify(first.params.toolCall), /touch ran/);
    await berth.killDaemon();
    first.choose("allow_once");

    const second = await editor.nextAsk();
    const withdrawn = once(second.signal, "abort");
    await berth.json(["approve", sessionId, "a2"]);
    await patiently("the request to be withdrawn", withdrawn);
    (await editor.nextAsk()).choose("reject_once");
    assertMatches(await working, { stopReason: "end_turn", usage: { outputTokens: 20 } });
    assert.deepEqual([editor.said(), editor.said("user_message_chunk")], ["Worked", ""]);
    await editor.update({
      status: "completed",
      content: [{ type: "diff", path, oldText: "old\n", newText: "new\n" }],
    });
    assert.deepEqual(fs.readdirSync(berth.cwd), ["notes.txt", "ran"]);

    model.on("Ask", [run("touch never")]);
    const asking = editor.prompt(sessionId, "Ask");
    const open = await editor.nextAsk();
    open.reply({ outcome: { outcome: "cancelled" } });
    await editor.cancel(sessionId);
    assertMatches(await asking, { stopReason: "cancelled" });
    model.on("Fail", [badRequest("No such parameter")]);
    await assert.rejects(editor.prompt(sessionId, "Fail"), /No such parameter/);
    await session.run("From elsewhere");
    await editor.update({
      sessionUpdate: "user_message_chunk",
      content: { text: "From elsewhere" },
    });
  },
);

withEditor(
  [BUILTIN],
  "the turn goes on when the editor closes, and a load shows it",
  async (context) => {
    const { berth, model, start, place, editor, session, sessionId } = context;
    const pause = gate();
    model.on("Talk", [say("Before, "), pause, say("after."), run("touch ran")], [say(" Ran.")]);
    editor.prompt(sessionId, "Talk").catch(() => {});
    await editor.update({ content: { text: "Before, " } });
    await editor.close();

    const later = await start();
    assertMatches(await later.request("session/list", {}), {
      sessions: [{ sessionId, cwd: berth.cwd }],
    });
    await assert.rejects(
      later.request("session/load", { sessionId, ...place, cwd: "/" }),
      /works in/,
    );
    await later.request("session/load", { sessionId, ...place });
    assert.deepEqual([later.said("user_message_chunk"), later.said()], ["Talk", "Before, "]);
    pause.release();
    await later.nextAsk();
    await later.close();

    const last = await start();
    await last.request("session/load", { sessionId, ...place });
    (await last.nextAsk()).choose("allow_once");
    await session.event("turn.ended", { outcome: "completed" });
    await last.update({ content: { text: " Ran." } });
    assert.equal(last.said(), "Before, after. Ran.");
    await last.close();
  },
);

withEditor(
  [BUILTIN],
  "an editor sets the mode and model, attaches, and is asked",
  async (context) => {
    const { berth, model, row, start, place, editor, opened, session, sessionId } = context;
    assertMatches(opened.modes, {
      currentModeId: "default",
      availableModes: [{}, { id: "plan" }, {}],
    });
    assert.ok(opened.configOptions[1].options.some(({ value }) => value === "scripted-small"));
    await editor.request("session/set_mode", { sessionId, modeId: "plan" });
    await editor.request("session/set_config_option", {
      sessionId,
      configId: "model",
      value: "scripted-small",
    });
    await assert.rejects(editor.request("session/set_mode", { sessionId, modeId: "x" }), {
      code: -32602,
    });
    await assert.rejects(editor.request("no/such", {}), { code: -32601 });

    const path = join(berth.cwd, "my memo.txt");
    fs.writeFileSync(path, "");
    model.on("Choose", [plan([{ text: "Ask" }]), question("Which colour?", ["Red"])]);
    const link = { type: "resource_link", name: "memo", uri: pathToFileURL(path).href };
    const choosing = editor.request("session/prompt", {
      sessionId,
      prompt: [{ type: "text", text: "Choose" }, link],
    });
    await editor.update({ content: { text: /Which colour.*berth asks/s } });
    await editor.update({ sessionUpdate: "plan", entries: [{ content: "Ask" }] });
    await session.event("message.accepted", { attachments: [{ path }] });

    const withForms = await start({ elicitation: { form: {} } });
    assertMatches(await withForms.request("session/resume", { sessionId, ...place }), {
      modes: { currentModeId: "plan" },
    });
    (await withForms.nextAsk()).reply({ action: "accept", content: { answer: "Teal" } });
    await choosing;
    const request = await model.sees("Teal");
    assert.deepEqual([request.model, row.isPlanning(request)], ["scripted-small", true]);
    await withForms.close();
  },
);

withEditor([CLAUDE, COPILOTS[1]], "plan mode ends when the plan is approved", async (context) => {
  const { model, row, editor, opened, session, sessionId } = context;
  await editor.request("session/set_mode", { sessionId, modeId: "plan" });
  assertMatches(await session.get(), { mode: "plan" });
  const pause = gate();
  model.on("Plan", [pause, propose("Build it")], [say("Approved")]);
  const planning = editor.prompt(sessionId, "Plan");
  await pause.reached();
  // Claude Code shows the plan that is in a file of its choice.
  const [path] =
    /\/[^ "]*\/plans\/[\w-]+\.md/.exec(JSON.stringify(model.requests.items[0].body)) ?? [];
  if (path) {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, "Build it");
  }
  pause.release();
  (await editor.nextAsk()).choose("allow_once");
  await planning;
  assert.equal(row.isPlanning(model.requests.items[0]), true);
  await editor.update({ currentModeId: opened.modes.currentModeId });
  assert.equal((await session.get()).mode, undefined);
  await editor.prompt(sessionId, "Onward");
  assert.equal(row.isPlanning(await model.sees("Onward")), false);
});

withEditor([CODEX], "an editor has the commands, the context and the effort", async (context) => {
  const { editor, sessionId, session, model } = context;
  const { availableCommands } = await editor.update({ sessionUpdate: "available_commands_update" });
  assertMatches(availableCommands[0], { name: "compact" });
  await editor.request("session/set_config_option", {
    sessionId,
    configId: "effort",
    value: "low",
  });
  await editor.prompt(sessionId, "/tmp is full");
  assertMatches(await model.sees("/tmp is full"), { effort: "low" });
  await editor.update({ sessionUpdate: "usage_update", used: 15 });
  assertMatches(await editor.prompt(sessionId, "/compact"), { stopReason: "end_turn" });
  await session.event("notice", { compacted: true });
});
