// A conversation through changes of its user's world.

import assert from "node:assert/strict";
import fs from "node:fs";
import { Dialogue } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { run, say, unauthorized } from "../support/model/script.mjs";
import { CLAUDE, PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { onEachRealAgent, onRealAgents } from "../support/scenario.mjs";

onEachRealAgent(
  "the conversation follows a renamed folder, and a rotated key",
  async ({ berth, row, agent, model, session }) => {
    await new Dialogue(session, model).talk("apples");
    const [first, second] = [berth.cwd, `${berth.cwd} moved`];
    fs.renameSync(first, (berth.cwd = second));
    assertMatches(await berth.json(["set", session.id, "--cwd", "."]), {
      cwd: second,
      status: "idle",
      conversation: session.created.conversation,
    });

    model.on("Expired", [unauthorized()]);
    const error = { cause: "sign_in", message: /berth relaunch 1 --fresh-env/ };
    assertMatches(await session.run("Expired"), { error });
    const env = { ...agent.env, [row.keyVariable]: "dummy-rotated" };
    await berth.json(["relaunch", session.id, "--fresh-env"], { env });
    model.on("Whither", [run("touch here")], [say("There")]);
    await session.completes(await session.send("Whither"));
    const request = await model.sees("Whither");
    assert.equal(request.key, "dummy-rotated");
    assert.match(JSON.stringify(request.history), /reply-apples/);
    assert.deepEqual([fs.existsSync(`${second}/here`), fs.existsSync(first)], [true, false]);
  },
  () => ({ approvals: "allow" }),
);

onRealAgents(
  PORTABLE_AGENTS,
  "a closed session and its fork move to another folder",
  async ({ berth, model, session }) => {
    const dialogue = new Dialogue(session, model);
    await dialogue.talk("apples");
    const fork = await dialogue.fork();
    for (const each of [dialogue, fork]) await each.session.close();
    fs.renameSync(berth.cwd, (berth.cwd = `${berth.cwd}-2`));
    for (const [each, topic] of [
      [fork, "pears"],
      [dialogue, "plums"],
    ]) {
      const { id } = each.session;
      assertMatches(await berth.json(["set", id, "--cwd", berth.cwd]), { status: "closed" });
      await berth.json(["restore", id]);
      await each.talk(topic);
    }
  },
);

onRealAgents([CLAUDE], "a swept transcript is made up for from the log", async (context) => {
  const { berth, agent, model, session } = context;
  await new Dialogue(session, model).talk("apples");
  await session.close();
  fs.rmSync(`${agent.env.HOME}/.claude/projects`, { recursive: true });
  assertMatches(await berth.cli(["restore", session.id]), {
    status: 1,
    stderr: /berth restore 1 --from-log/,
  });
  const { conversation } = await berth.json(["restore", session.id, "--from-log"]);
  assert.notEqual(conversation, session.created.conversation);
  await berth.killDaemon();
  for (const text of ["First", "Second"]) await session.completes(await session.send(text));
  const { history } = await model.sees("Second");
  assert.deepEqual(JSON.stringify(history).match(/(ask|reply)-apples/g), [
    "ask-apples",
    "reply-apples",
  ]);
});
