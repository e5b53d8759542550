import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { gate, run, say } from "../support/model/script.mjs";
import { ended, isAlive } from "../support/processes.mjs";
import { COPILOTS, REAL_AGENTS } from "../support/real-agents.mjs";
import { onEachRealAgent, onRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

/** The agent obeyed Stop: the same process answers the next message. */
async function assertCarriesOn(session, model) {
  model.on("Carry on", [say("Carrying on")]);
  await session.completes(await session.send("Carry on"), "Carrying on");
  assertMatches(await session.get(), { generation: 1 });
}

onEachRealAgent("Stop while streaming keeps the partial text", async ({ session, model }) => {
  model.on("Talk", [say("Half a ", "sen"), gate()]);
  const sent = await session.send("Talk");
  await session.streamed("Half a sen");
  await session.stop();
  assertMatches(await session.ended(sent), { outcome: "interrupted", text: "Half a sen" });
  await assertCarriesOn(session, model);
});

onEachRealAgent("Stop ends a running command", async ({ berth, session, model }) => {
  const pidFile = join(berth.cwd, "pid");
  model.on("Work", [run("sleep 600 & echo $! > pid.new; mv pid.new pid; wait")]);
  await session.send("Work");
  await session.decide(await session.nextAsk(), "allow");
  await eventually("the command to start", () => fs.existsSync(pidFile));
  const pid = Number(fs.readFileSync(pidFile, "utf8"));
  assert.equal(isAlive(pid), true);

  assertMatches(await session.stop(), { outcome: "interrupted" });
  await ended(pid);
  await assertCarriesOn(session, model);
});

const EVERY_PROGRAM = [...REAL_AGENTS, COPILOTS[1]];

onRealAgents(EVERY_PROGRAM, "Stop straight after a send interrupts it", async (context) => {
  const { session, model } = context;
  for (let round = 0; round < 30; round++) {
    model.on(`Round ${round}`, [gate()]);
    const sent = await session.send(`Round ${round}`);
    assertMatches(await session.stop(), {
      outcome: "interrupted",
      turn: await session.turnOf(sent),
    });
  }
  await assertCarriesOn(session, model);
});

onEachRealAgent("a message behind a Stop gets its own turn", async ({ session, model }) => {
  model.on("Talk", [say("Talking"), gate()]);
  model.on("Carry on", [say("Carrying on")]);
  await session.send("Talk");
  await session.streamed("Talking");
  const [stop, next] = await Promise.all([
    session.stop(),
    session.send("Carry on", { delivery: "steer" }),
  ]);

  assertMatches([stop, next], [{ outcome: "interrupted" }, { delivery: "queue" }]);
  await session.completes(next, "Carrying on");
  assertMatches(await session.get(), { generation: 1 });
});

onEachRealAgent("Stop denies an open ask, and nothing runs", async ({ berth, session, model }) => {
  model.on("Work", [run("touch ran")]);
  await session.send("Work");
  await session.nextAsk();
  assertMatches(await session.stop(), { outcome: "interrupted" });
  await session.event("ask.resolved", { decision: "deny", by: "stop" });
  await assertCarriesOn(session, model);
  assert.equal(fs.existsSync(join(berth.cwd, "ran")), false);
});
