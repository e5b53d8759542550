import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { question, run } from "../support/model/script.mjs";
import { DEFAULT_REPLY } from "../support/model/server.mjs";
import { onEachRealAgent } from "../support/scenario.mjs";

const COUNT_A_RUN = run("echo ran >> runs");

function runsIn(berth) {
  const path = join(berth.cwd, "runs");
  return fs.existsSync(path) ? fs.readFileSync(path, "utf8").split("\n").length - 1 : 0;
}

onEachRealAgent("a command runs once, after it is allowed", async ({ berth, session, model }) => {
  model.on("Work", [COUNT_A_RUN]);
  const sent = await session.send("Work");
  const ask = await session.nextAsk();
  assertMatches(ask, { kind: "approval", detail: /echo ran >> runs/ });
  assert.equal(runsIn(berth), 0);

  await session.decide(ask, "allow");
  await session.completes(sent, DEFAULT_REPLY);
  assert.equal(runsIn(berth), 1);
});

onEachRealAgent("a denied command never runs; the model hears why", async (context) => {
  const { berth, session, model } = context;
  model.on("Work", [COUNT_A_RUN]);
  const sent = await session.send("Work");
  await session.decide(await session.nextAsk(), "deny", { reason: "Not on a Friday" });

  await session.completes(sent);
  await model.sees("Not on a Friday");
  await session.reaches("idle");
  await session.event("item.completed", { kind: "tool", status: "declined" });
  assert.equal(runsIn(berth), 0);
});

onEachRealAgent("allow-always covers a repeat", async ({ berth, session, model }) => {
  model.on("Work", [COUNT_A_RUN], [COUNT_A_RUN]);
  const sent = await session.send("Work");
  await session.decide(await session.nextAsk(), "allow_always");
  await session.completes(sent, DEFAULT_REPLY);
  assert.equal(runsIn(berth), 2);
});

onEachRealAgent("a question takes a choice or free text", async ({ row, session, model }) => {
  if (!row.tools.question) {
    await session.run("Hello");
    const offered = model.requests.items[0].tools.filter((tool) =>
      /question|user_input/i.test(tool),
    );
    return assert.deepEqual(offered, [], "this agent offers its model no way to ask");
  }
  assert.equal(session.capabilities.questions, true);
  for (const answer of ["Blue", "Teal, I think"]) {
    model.on("Choose", [question("Which colour?", ["Red", "Blue"])]);
    const sent = await session.send("Choose");
    const { ask, questions } = await session.nextAsk();
    const choices = [{ label: "Red" }, { label: "Blue" }];
    assertMatches(questions, [{ text: "Which colour?", choices }]);

    await session.call("ask/answer", { ask, answers: [answer] });
    await session.completes(sent);
    const result = model.requests.items.at(-1).history.findLast(({ role }) => role === "tool");
    assert.ok(result.text.includes(answer), result.text);
  }
});
