// What goes wrong around an agent, and what its own default model does differently.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { Dialogue } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import {
  delegate,
  edit,
  gate,
  overloaded,
  question,
  read,
  run,
  say,
} from "../support/model/script.mjs";
import {
  BUILTIN,
  CLAUDE,
  CODEX,
  CODEX_ON_DEFAULT,
  COPILOTS,
  GEMINI,
} from "../support/real-agents.mjs";
import { onRealAgents, withRealAgents } from "../support/scenario.mjs";

const [COPILOT] = COPILOTS;

withRealAgents(
  [CODEX, CLAUDE, COPILOT, GEMINI, BUILTIN],
  "a retry and a broken MCP server show",
  async (context) => {
    const { berth, row, agent, model } = context;
    if (row === CODEX) {
      const path = join(agent.env.HOME, ".codex/config.toml");
      fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace("stream_max_retries = 0", ""));
    }
    const mcpServers = [{ name: "broken", command: "/bin/false" }];
    const session = await berth.create(agent, { mcpServers });
    const [before, after] = [gate(), gate()];
    model.on("Hello", [overloaded()], [before, say("Back"), after]);
    const sent = await session.send("Hello");
    await session.event("session.changed", {
      stall: { cause: "model", message: /503|overloaded/ },
    });
    assert.match((await berth.cli(["ls"])).stdout, /retrying \(model\)/);
    before.release();
    await session.streamed("Back");
    assertMatches(await session.get(), { status: "working", stall: undefined });
    after.release();
    await session.completes(sent, "Back");
    // ACP has no word for it.
    if (row !== GEMINI) await session.event("notice", { text: /MCP server broken/ });
  },
);

withRealAgents([CODEX_ON_DEFAULT], "commands, edits, questions and sub-agents", async (context) => {
  const { berth, agent, model } = context;
  berth.configure("sessions", { park_after: 1 });
  const session = await berth.create(agent);
  const path = join(berth.cwd, "made");
  model.on("Work", [run("echo old > made")], [edit(path, "old", "new")]);
  const work = await session.send("Work");
  await session.decide(await session.nextAsk(), "allow");
  await session.decide(await session.nextAsk(), "allow");
  const { items } = await session.completes(work);
  assertMatches(
    items.map(({ kind }) => kind),
    ["tool", "file_change", "text"],
  );
  assert.equal(fs.readFileSync(path, "utf8"), "new\n");

  model.on("Choose", [question("Which fruit?", ["Apple", "Pear"])], [say("I will wait")]);
  const choice = await session.send("Choose");
  const { ask, questions } = await session.nextAsk();
  assertMatches(questions, [
    { text: "Which fruit?", choices: [{ label: "Apple" }, { label: "Pear" }] },
  ]);
  await session.streamed("I will wait");
  await session.call("ask/answer", { ask, answers: ["Pear"] });
  await session.completes(choice);
  await model.sees("> Which fruit?\n\nPear");
  await session.reaches("idle");

  // The news of its end comes after the turn's, and is no work.
  const pause = gate();
  model.on("Delegate", [delegate("Errand")]);
  model.on("Errand", [pause]);
  const { turn } = await session.completes(await session.send("Delegate"));
  pause.release();
  await session.reaches("parked");
  assert.equal((await session.events("turn.started")).at(-1).turn, turn);
});

onRealAgents([CLAUDE], "a fork after Stop has the last tool's result", async (context) => {
  const { berth, session, model } = context;
  const path = join(berth.cwd, "memo");
  fs.writeFileSync(path, "The walrus is in the garden\n");
  const pause = gate();
  model.on("Read it", [read(path)], [pause]);
  await session.send("Read it");
  await pause.reached();
  await session.stop();
  const fork = await berth.session((await session.call("session/fork")).id);
  await fork.completes(await fork.send("Go on"));
  assert.match(JSON.stringify((await model.sees("Go on")).body), /walrus is in/);
});

onRealAgents([COPILOT], "a fork with no turn can be forked", async ({ session, model }) => {
  const dialogue = new Dialogue(session, model);
  await dialogue.talk("apples");
  await (await (await dialogue.fork()).fork()).talk("pears");
});
