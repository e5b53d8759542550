import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { Dialogue } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { serve } from "../support/model/script.mjs";
import { isAlive, kill } from "../support/processes.mjs";
import { PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

withRealAgents(PORTABLE_AGENTS, "parking waits for background work", async (context) => {
  const { berth, agent, model } = context;
  berth.configure("sessions", { park_after: 1 });
  const env = { ...agent.env, TMPDIR: berth.folder("tmp") };
  const serving = await berth.create(agent, { approvals: "allow", env });
  model.on("Serve", [serve("sh -c 'echo $$ >pid; exec sleep 600'")]);
  await serving.completes(await serving.send("Serve"));
  const path = join(berth.cwd, "pid");
  const server = await eventually(
    "the server to start",
    () => fs.existsSync(path) && Number(fs.readFileSync(path, "utf8")),
  );

  // This one is idle last, so the other's time has come once it is parked.
  const idle = new Dialogue(await berth.create(agent), model);
  await idle.talk("apples");
  await idle.session.reaches("parked");
  assertMatches(await serving.get(), { status: "idle" });
  assert.equal(isAlive(server), true);

  kill(server);
  await idle.talk("pears");
  await serving.reaches("parked");
});
