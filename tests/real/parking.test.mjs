import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Dialogue } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { gate, run, say, serve } from "../support/model/script.mjs";
import { DEFAULT_REPLY } from "../support/model/server.mjs";
import { ended, isAlive, kill } from "../support/processes.mjs";
import { OPENCODE, PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const MCP_SERVER = fileURLToPath(new URL("../support/mcp-server.mjs", import.meta.url));

function pidIn(berth, name) {
  const path = join(berth.cwd, name);
  return eventually(
    "the server to start",
    () => fs.existsSync(path) && Number(fs.readFileSync(path, "utf8")),
  );
}

withRealAgents(PORTABLE_AGENTS, "parking waits for background work", async (context) => {
  const { berth, agent, model } = context;
  berth.configure("sessions", { park_after: 1 });
  const serving = await berth.create(agent, { approvals: "allow" });
  model.on("Serve", [serve("sh -c 'echo $$ >pid; exec sleep 600'")]);
  await serving.completes(await serving.send("Serve"));
  const server = await pidIn(berth, "pid");

  await serving.completes(await serving.send("Go on"), DEFAULT_REPLY);

  // This one is idle last, so the other's time has come once it is parked.
  const idle = new Dialogue(await berth.create(agent), model);
  await idle.talk("apples");
  await idle.session.reaches("parked");
  assertMatches(await serving.get(), { status: "idle" });
  assert.equal(isAlive(server), true);

  await idle.talk("pears");

  model.on("Talk", [serve("sh -c 'echo $$ >own; exec sleep 600'")], [say("Talking"), gate()]);
  await serving.send("Talk");
  await serving.streamed("Talking");
  const own = await pidIn(berth, "own");
  assertMatches(await serving.stop(), { outcome: "interrupted" });
  await ended(own);
  await serving.completes(await serving.send("Go on again"), DEFAULT_REPLY);
  assert.equal(isAlive(server), true);
  kill(server);
  await serving.reaches("parked");
});

withRealAgents(
  [OPENCODE],
  "a command holds parking off, and an MCP server does not",
  async (context) => {
    const { berth, agent, model } = context;
    berth.configure("sessions", { park_after: 1 });
    const mcpServers = [{ name: "pinger", command: process.execPath, args: [MCP_SERVER] }];
    const serving = await berth.create(agent, { approvals: "allow", mcpServers });
    model.on("Serve", [run("sleep 600 >/dev/null 2>&1 & echo $! >pid")]);
    await serving.completes(await serving.send("Serve"));
    const server = await pidIn(berth, "pid");
    await (await berth.create(await berth.fake("acp"))).reaches("parked");
    assertMatches(await serving.get(), { status: "idle" });
    kill(server);
    await serving.reaches("parked");
  },
);
