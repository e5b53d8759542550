import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { Dialogue } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { gate, say, serve } from "../support/model/script.mjs";
import { DEFAULT_REPLY } from "../support/model/server.mjs";
import { ended, isAlive, kill } from "../support/processes.mjs";
import { PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

withRealAgents(PORTABLE_AGENTS, "parking waits for background work", async (context) => {
  const { berth, row, agent, model } = context;
  berth.configure("sessions", { park_after: 1 });
  const serving = await berth.create(agent, { approvals: "allow" });
  model.on("Serve", [serve("sh -c 'echo $$ >pid; exec sleep 600'")]);
  await serving.completes(await serving.send("Serve"));
  const path = join(berth.cwd, "pid");
  const server = await eventually(
    "the server to start",
    () => fs.existsSync(path) && Number(fs.readFileSync(path, "utf8")),
  );

  await serving.completes(await serving.send("Go on"), DEFAULT_REPLY);

  // This one is idle last, so the other's time has come once it is parked.
  const idle = new Dialogue(await berth.create(agent), model);
  await idle.talk("apples");
  await idle.session.reaches("parked");
  assertMatches(await serving.get(), { status: "idle" });
  assert.equal(isAlive(server), true);

  await idle.talk("pears");

  model.on("Talk", [say("Talking"), gate()]);
  await serving.send("Talk");
  await serving.streamed("Talking");
  assertMatches(await serving.stop(), { outcome: "interrupted" });
  await serving.completes(await serving.send("Go on again"), DEFAULT_REPLY);
  if (row.stopEndsServers) await ended(server);
  else assert.equal(isAlive(server), true);
  kill(server);
  await serving.reaches("parked");
});
