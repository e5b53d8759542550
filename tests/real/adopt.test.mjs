// Conversations that begin in the agent's own CLI.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { defaultHome, filesWith, twoAccounts } from "../support/accounts.mjs";
import { Dialogue, linesOf } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { gate, say } from "../support/model/script.mjs";
import { CLAUDE, GEMINI, OPENCODE, PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { onRealAgents, withRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

/** Has an exchange about apples without berth, and gives what `berth import` then lists. */
async function beginOutside({ berth, row, agent, model }, meanwhile) {
  const { env } = agent;
  const held = gate();
  model.on("ask-apples", [held, say("reply-apples")]);
  const program = join(env.HOME, "bin", row.label);
  const outside = berth.cli(row.oneShot("ask-apples"), { program, env });
  await held.reached();
  await meanwhile?.();
  held.release();
  assertMatches(await outside, { status: 0 });
  const listed = await berth.json(["import", row.name], { env });
  assertMatches(listed, [
    { conversation: /./, cwd: berth.cwd, title: /ask-apples|Scripted title/ },
  ]);
  return listed[0];
}

async function adopt({ berth, row, agent, model }, conversation) {
  const { env } = agent;
  const options = ["--resume", conversation, "--model", row.models[1].name];
  const session = await berth.createByCli(agent, ...options);
  assertMatches(session.created, { conversation, cwd: berth.cwd, title: /./ });
  assert.deepEqual(await session.transcript(), linesOf(["apples"]));
  assertMatches(await session.events("turn.started"), [{ data: { past: true } }]);

  assert.deepEqual(await berth.json(["import", row.name], { env }), []);
  const again = await berth.cli(["new", row.name, "--resume", conversation, "--json"], { env });
  const holder = new RegExp(`^session ${session.created.number} already has`);
  const refusal = { message: holder, data: { kind: "conflict" } };
  assertMatches(JSON.parse(again.stderr).error, refusal);

  const dialogue = new Dialogue(session, model, ["apples"]);
  await dialogue.talk("pears", { model: row.models[1].wire });
  return dialogue;
}

function contentsOf(home, names) {
  return names.map((name) => fs.readFileSync(join(home, name), "base64"));
}

withRealAgents(
  PORTABLE_AGENTS,
  "a conversation is adopted, and never lost quietly",
  async (context) => {
    const { berth, row, agent, model } = context;
    const { work } = twoAccounts(context);
    const { conversation } = await beginOutside(context, async () => {
      const inUse = await eventually(
        "the conversation to be listed",
        async () => (await berth.json(["import", row.name], agent))[0],
      );
      const refusal = { kind: "conflict", message: /another program/ };
      await assert.rejects(berth.create(agent, { resume: inUse.conversation }), refusal);
    });
    const home = defaultHome(context);
    const files = filesWith(home, conversation);
    const before = contentsOf(home, files);
    await berth.json(["import", row.name], { env: agent.env });
    assert.deepEqual(contentsOf(home, files), before, "listing titles writes nothing");
    assert.deepEqual(await berth.json(["import", row.name, "--account", "work"], agent), []);

    const dialogue = await adopt(context, conversation);
    const { session } = dialogue;
    const fork = await dialogue.fork({ at: 1 });
    await fork.talk("plums", { model: row.models[1].wire });
    await fork.session.close();

    await session.call("session/update", { account: "work" });
    await dialogue.talk("figs", { key: work.key });
    await session.close();
    for (const name of filesWith(work.home, "reply-apples")) fs.rmSync(join(work.home, name));
    const requests = model.requests.items.length;
    await assert.rejects(session.call("session/restore"), { kind: "agent" });
    assertMatches(await session.get(), { status: "closed", conversation });
    assert.equal(model.requests.items.length, requests);
  },
);

withRealAgents([OPENCODE], "a conversation is adopted, and forked at its end", async (context) => {
  const { berth, row } = context;
  const parent = await adopt(context, (await beginOutside(context)).conversation);
  const { id, conversation } = parent.session.created;
  await assert.rejects(berth.call("session/fork", { session: id, at: "t1" }), {
    kind: "unsupported",
  });
  const fork = await parent.fork();
  assert.notEqual(fork.session.created.conversation, conversation);
  await parent.talk("figs");
  // The fork has no turn of its own yet, and its parent has moved on.
  const grandchild = await fork.fork();
  await grandchild.talk("limes");
  await fork.talk("plums", { model: row.models[1].wire });
});

onRealAgents(
  [CLAUDE],
  "a conversation is not adopted by its title or its file",
  async (context) => {
    const { berth, agent, session, model } = context;
    await new Dialogue(session, model).talk("apples");
    const home = defaultHome(context);
    const file = await eventually("the transcript", () =>
      filesWith(home, "reply-apples").find((name) => name.endsWith(".jsonl")),
    );
    for (const resume of ["fruit", join(home, file)]) {
      await assert.rejects(berth.create(agent, { resume }), { kind: "not_found" });
    }
  },
  () => ({ title: "fruit" }),
);

withRealAgents([GEMINI], "a replayed conversation is adopted", async ({ berth, agent, model }) => {
  const first = await berth.create(agent);
  await new Dialogue(first, model).talk("apples");
  await first.call("session/delete");
  const session = await berth.createByCli(agent, "--resume", first.created.conversation);
  await new Dialogue(session, model, ["apples"]).talk("pears");
});
