// What only Copilot has, on both of its programs.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { badRequest, complete, gate, run, say, serve } from "../support/model/script.mjs";
import { DEFAULT_REPLY } from "../support/model/server.mjs";
import { COPILOTS } from "../support/real-agents.mjs";
import { onRealAgents, withRealAgents } from "../support/scenario.mjs";

onRealAgents(COPILOTS, "autopilot's continuations are one turn", async (context) => {
  const { berth, session, model } = context;
  model.on("Fly", [say("First leg. ")]);
  // Copilot's own message that continues the work names this tool.
  model.on("task_complete", [say("Second leg. ")], [say("Landed."), complete("All flown")]);
  const args = ["send", session.id, "Fly", "--mode", "autopilot", "--wait"];
  const { status, stderr } = await berth.cli(args);
  assert.equal(status, 0, stderr);
  await session.completes({ message: "m1" }, /^First leg\. Second leg\. Landed\./);
  assert.equal((await session.events("turn.started")).length, 1);

  const before = model.requests.items.length;
  await session.completes(await session.send("Walk"), DEFAULT_REPLY);
  assert.equal(model.requests.items.length, before + 1, "the next message is not on autopilot");
});

onRealAgents(COPILOTS, "the system prompt stays out of the journal", async (context) => {
  const { berth, session, model } = context;
  model.on("Work", [run("touch ran")], [say("Talking"), gate()]);
  await session.send("Work");
  await session.decide(await session.nextAsk(), "allow");
  await session.streamed("Talking");
  assertMatches(await session.stop(), { outcome: "interrupted" });
  await session.completes(await session.send("Carry on"), DEFAULT_REPLY);
  assertMatches(await session.get(), { generation: 1 });

  const [system] = model.requests.items[0].history;
  const opening = system.text.slice(0, 40);
  assertMatches(system, { role: "system", text: /^You are [\w ,.]{32}/ });
  const stored = fs.readdirSync(berth.home).filter((name) => name.startsWith("journal.db"));
  const bytes = Buffer.concat(stored.map((name) => fs.readFileSync(berth.file(name))));
  assert.deepEqual([bytes.includes("Talking"), bytes.includes(opening)], [true, false]);
  const kinds = (await session.events("item.completed")).map(({ data }) => data.kind);
  assert.deepEqual(kinds, ["tool", "text", "text"]);
});

withRealAgents(
  COPILOTS,
  "the provider's variables hold on create and on resume",
  async (context) => {
    const { berth, agent, model } = context;
    const decoy = join(berth.cwd, "decoy");
    fs.writeFileSync(decoy, `#!/bin/sh\ntouch ${decoy}.ran\n`, { mode: 0o755 });
    Object.assign(agent.env, {
      COPILOT_CLI_PATH: decoy,
      COPILOT_PROVIDER_TYPE: "anthropic",
      COPILOT_PROVIDER_BASE_URL: model.url,
      COPILOT_MODEL: "claude-haiku-4-5",
    });
    const session = await berth.create(agent);
    await session.completes(await session.send("Remember the walrus"), DEFAULT_REPLY);
    await session.close();
    await session.call("session/restore");
    await session.completes(await session.send("Are you there?"), DEFAULT_REPLY);

    const request = { headers: { "x-api-key": agent.key, "anthropic-version": /./ } };
    assertMatches(model.requests.items, [request, request]);
    assert.match(JSON.stringify(model.requests.items[1].history), /walrus/);
    assert.equal(fs.existsSync(`${decoy}.ran`), false, "COPILOT_CLI_PATH is not run");
  },
);

onRealAgents(COPILOTS, "Stop ends autopilot in a continuation", async ({ session, model }) => {
  model.on("Fly", [say("First leg. ")]);
  model.on("task_complete", [say("Second leg"), gate()]);
  model.on("Walk", [say("Walking")]);
  const sent = await session.send("Fly", { mode: "autopilot" });
  await session.streamed("Second leg");
  await session.stop();
  assertMatches(await session.ended(sent), { outcome: "interrupted", text: /Second leg$/ });
  await session.completes(await session.send("Walk"), "Walking");
  assertMatches(await session.get(), { generation: 1 });
});

onRealAgents(
  COPILOTS,
  "an error ends autopilot beside an earlier turn's server",
  async ({ session, model }) => {
    model.on("Serve", [serve("sleep 600")]);
    await session.completes(await session.send("Serve"));
    model.on("Fly", [badRequest("Grounded")]);
    model.on("task_complete", [badRequest("Grounded")]);
    assertMatches(await session.run("Fly", { mode: "autopilot" }), {
      outcome: "failed",
      error: { message: /Grounded/ },
    });
    model.on("Walk", [say("Walking")]);
    await session.completes(await session.send("Walk"), "Walking");
  },
  () => ({ approvals: "allow" }),
);
