import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { DEFAULT_REPLY } from "../support/model/server.mjs";
import { commandLine, processesUnder } from "../support/processes.mjs";
import { onEachRealAgent, withEachRealAgent } from "../support/scenario.mjs";

onEachRealAgent(
  "a restored session has its history and model",
  async ({ row, session, model }) => {
    await session.completes(await session.send("Remember the walrus"));
    await session.close();
    const restored = await session.call("session/restore");
    const { conversation } = session.created;
    assertMatches(restored, { conversation, generation: 2, model: row.models[1].name });

    await session.completes(await session.send("Are you there?"), DEFAULT_REPLY);
    const request = await model.sees("Are you there?");
    assert.equal(request.model, row.models[1].wire);
    assert.match(JSON.stringify(request.history), /walrus/);
    assert.equal((await session.events("turn.started")).length, 2);
  },
  (row) => ({ model: row.models[1].name }),
);

onEachRealAgent("an unknown conversation is an error", async ({ berth, agent, session }) => {
  const resume = session.created.conversation.replace(/.{6}$/, "000000");
  await assert.rejects(berth.create(agent, { resume }), { kind: "agent" });
  assertMatches((await berth.call("session/list", { all: true })).sessions, [{ id: session.id }]);
});

withEachRealAgent("the model sees the account's key, and nobody else", async (context) => {
  const { berth, row, agent, model } = context;
  const key = "dummy-key-of-the-account";
  berth.configure(`accounts.${row.name}.work`, { env: { [row.keyVariable]: key } });
  const session = await berth.create(agent, { account: "work" });
  await session.completes(await session.send("Hello"));

  assertMatches(model.requests.items, [{ key, model: row.models[0].wire }]);
  const commandLines = processesUnder(berth.root).map(commandLine);
  const visible = [commandLines, await session.get(), await berth.journal(), berth.log()];
  assert.doesNotMatch(JSON.stringify(visible), /dummy-key/);
});
