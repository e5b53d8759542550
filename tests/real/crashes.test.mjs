import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { gate, run, say } from "../support/model/script.mjs";
import { DEFAULT_REPLY } from "../support/model/server.mjs";
import { kill } from "../support/processes.mjs";
import { onEachRealAgent } from "../support/scenario.mjs";

onEachRealAgent("a turn streams on through killed daemons", async ({ berth, session, model }) => {
  const words = (label) => Array.from({ length: 200 }, (_, n) => `${label}${n} `);
  const [before, during, after] = [words("a"), words("b"), words("c")];
  const [first, second] = [gate(), gate()];
  model.on("Talk", [say(...before), first, say(...during), second, say(...after, "end")]);
  const sent = await session.send("Talk");
  await session.streamed(before[100]);
  const keeper = session.keeperPid();

  first.release();
  await berth.killDaemon();
  await session.streamed(during[100]);
  await berth.killDaemon();
  second.release();

  await session.completes(sent, [...before, ...during, ...after, "end"].join(""));
  assert.equal(session.keeperPid(), keeper);
  assert.equal(model.requests.items.length, 1);
});

onEachRealAgent(
  "an ask keeps its id through a killed daemon",
  async ({ berth, session, model }) => {
    model.on("Work", [run("echo ran >> runs")]);
    const sent = await session.send("Work");
    const ask = await session.nextAsk();
    await berth.killDaemon();

    assertMatches((await berth.call("ask/list")).asks, [ask]);
    await session.decide(ask, "allow");
    await session.completes(sent, DEFAULT_REPLY);
    assert.equal(fs.readFileSync(join(berth.cwd, "runs"), "utf8"), "ran\n");
  },
);

onEachRealAgent("a lost turn's conversation resumes", async ({ session, model }) => {
  await session.completes(await session.send("Remember the walrus"));
  model.on("Talk", [say("Talking"), gate()]);
  const sent = await session.send("Talk");
  await session.streamed("Talking");
  kill(session.keeperPid());
  assertMatches(await session.ended(sent), { outcome: "lost" });

  await session.completes(await session.send("Are you there?"), DEFAULT_REPLY);
  assert.match(JSON.stringify((await model.sees("Are you there?")).history), /walrus/);
  assertMatches(await session.get(), { conversation: session.created.conversation, generation: 2 });
});
