// Files and conversation go back together, and come back together.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { filesWith } from "../support/accounts.mjs";
import { AppClient } from "../support/app-server.mjs";
import { withCopilotSdk } from "../support/copilot-sdk.mjs";
import { linesOf } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { gate, run, say } from "../support/model/script.mjs";
import { BUILTIN, COPILOTS, OPENCODE, PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { onRealAgents, withRealAgents } from "../support/scenario.mjs";

const allowed = () => ({ approvals: "allow" });

/** A turn that makes the file `topic`. Gives the exchanges that the model was told of before it. */
async function work(session, model, topic) {
  model.on(`ask-${topic}`, [run(`echo made > ${topic}`)], [say(`reply-${topic}`)]);
  const known = model.requests.items.length;
  await session.completes(await session.send(`ask-${topic}`), `reply-${topic}`);
  const { history } = model.requests.items[known];
  const said = history.filter(({ role }) => role === "user" || role === "assistant");
  return said.flatMap(({ text }) => text.match(/\b(ask|reply)-[a-z]+\b/g) ?? []).slice(0, -1);
}

onRealAgents(
  PORTABLE_AGENTS,
  "a rewind leaves no trace for the model, and can be undone",
  async ({ berth, session, model }) => {
    const files = () => fs.readdirSync(berth.cwd).sort();
    const rewind = (...options) => berth.json(["rewind", session.id, ...options]);
    for (const topic of ["apples", "pears", "plums"]) await work(session, model, topic);

    assertMatches(await rewind(), { turns: [{ turn: "t3" }], paths: [{ path: "plums" }] });
    await rewind("--to", "t1");
    assert.deepEqual(files(), ["apples"]);
    await berth.killDaemon();
    assert.deepEqual(await work(session, model, "figs"), linesOf(["apples"]));
    assert.doesNotMatch(JSON.stringify(model.requests.items.at(-1).body), /\b(pears|plums)/);

    const fork = await berth.session((await berth.json(["fork", session.id])).id);
    assert.deepEqual(await fork.transcript(), linesOf(["apples", "figs"]));
    await fork.close();

    await rewind("--undo");
    assert.deepEqual(files(), ["apples", "pears"]);
    assert.deepEqual(await work(session, model, "dates"), linesOf(["apples", "pears"]));

    await rewind("--to", "t0");
    assert.deepEqual(files(), []);
    assert.deepEqual(await work(session, model, "limes"), []);
  },
  allowed,
);

onRealAgents(
  PORTABLE_AGENTS,
  "a stopped turn can be taken back, or kept",
  async ({ berth, session, model }) => {
    await work(session, model, "apples");
    for (const topic of ["pears", "plums"]) {
      const held = gate();
      model.on(`ask-${topic}`, [run(`echo made > ${topic}`)], [held]);
      await session.send(`ask-${topic}`);
      await held.reached();
      await session.stop();
    }
    await berth.json(["rewind", session.id]);
    assert.deepEqual(await work(session, model, "figs"), [...linesOf(["apples"]), "ask-pears"]);
    assert.deepEqual(fs.readdirSync(berth.cwd).sort(), ["apples", "figs", "pears"]);
  },
  allowed,
);

onRealAgents(
  [OPENCODE],
  "an agent that cannot is named, and its files still go back",
  async ({ berth, session, model }) => {
    await work(session, model, "apples");
    assertMatches(await berth.cli(["rewind", session.id]), {
      status: 1,
      stderr: /opencode cannot .*--files-only/,
    });
    await berth.json(["rewind", session.id, "--files-only"]);
    assert.deepEqual(fs.readdirSync(berth.cwd), []);
  },
  allowed,
);

withRealAgents([BUILTIN], "rm erases what was taken back too", async ({ berth, agent, model }) => {
  const env = { ...agent.env, BERTH_AGENT_HOME: join(berth.home, "agent") };
  const session = await berth.create({ ...agent, env }, allowed());
  for (const topic of ["apples", "xyzzy"]) await work(session, model, topic);
  await berth.json(["rewind", session.id, "--id", "key"]);
  await berth.json(["rm", session.id]);
  assert.deepEqual(filesWith(berth.home, "xyzzy"), []);
});

withRealAgents([BUILTIN], "a thread is reverted through the app-server", async (given) => {
  const { berth, agent, model } = given;
  const client = AppClient.spawn({ spawn: (args) => berth.spawn(args, agent) }, agent);
  const threadId = await client.begin({ approvalPolicy: "never", sandbox: "danger-full-access" });
  const session = await berth.session(threadId);
  for (const topic of ["apples", "pears"]) await work(session, model, topic);
  await client.call("thread/revert", { threadId, beforeTurnId: "1.t2" });
  await client.told("thread/reverted", { threadId });
  assert.deepEqual(await work(session, model, "figs"), linesOf(["apples"]));
  assertMatches(await client.call("thread/read", { threadId, includeTurns: true }), {
    thread: { turns: [{ id: "1.t1" }, { id: "1.t3" }] },
  });
  await client.call("thread/revert", { threadId, beforeTurnId: "1.t3" });
  assertMatches(await client.request("thread/revert", { threadId, beforeTurnId: "1.t2" }), {
    error: { message: /no such turn/ },
  });
  assert.deepEqual(fs.readdirSync(berth.cwd).sort(), ["apples", "figs", "pears"]);
  client.assertFitsCodex();
  await client.close();
});

withCopilotSdk([BUILTIN, COPILOTS[1]], "a program rewinds through berth-copilot", async (given) => {
  const { berth, model, start, open } = given;
  const program = await open(start());
  const session = await berth.session(1);
  for (const topic of ["apples", "pears"]) await work(session, model, topic);
  const { history } = program.rpc;
  const { points } = await history.listRewindPoints();
  assertMatches(points, [
    { userMessage: "ask-apples", fileCount: 2 },
    { fileCount: 1, linesAdded: 1 },
  ]);
  const { eventId } = points[1];
  const path = join(berth.cwd, "pears");
  assertMatches(await history.previewRewind({ eventId }), {
    files: [{ path, changeType: "created" }],
  });
  assertMatches(await history.rewind({ eventId, mode: "conversation-and-files" }), {
    outcome: "success",
    restoredFiles: [path],
  });
  await program.heard.event("session.snapshot_rewind", { upToEventId: eventId });
  assert.doesNotMatch(JSON.stringify(await program.getEvents()), /\bpears/);
  assert.deepEqual(await work(session, model, "figs"), linesOf(["apples"]));
  await history.truncate({ eventId: points[0].eventId });
  assert.deepEqual(await work(session, model, "limes"), []);
  assert.deepEqual(fs.readdirSync(berth.cwd).sort(), ["apples", "figs", "limes"]);
});
