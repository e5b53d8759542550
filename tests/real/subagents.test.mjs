import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import {
  awaitDelegate,
  badRequest,
  delegate,
  gate,
  run,
  say,
  serve,
} from "../support/model/script.mjs";
import { ended, isAlive } from "../support/processes.mjs";
import { CLAUDE, CODEX, REAL_AGENTS } from "../support/real-agents.mjs";
import { onRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const DELEGATORS = REAL_AGENTS.filter((row) => row.tools.delegate);
const FROM_A_CHILD = { subagent: /./ };

const allowing = () => ({ approvals: "allow" });

/** The replies that give a sub-agent its errand and wait for it. */
const handOver = ({ tools }) => [
  [delegate("Child's errand")],
  ...(tools.awaitDelegate ? [[awaitDelegate()]] : []),
];

/** A command that never ends, and leaves a pid in the file `name`. */
const endless = (name) => `sleep 600 & echo $! > ${name}.new; mv ${name}.new ${name}; wait`;

async function pidIn(berth, name) {
  const path = join(berth.cwd, name);
  await eventually(`the ${name} to start`, () => fs.existsSync(path));
  return Number(fs.readFileSync(path, "utf8"));
}

const indentOf = (log, text) =>
  log
    .split("\n")
    .find((line) => line.includes(text))
    .search(/\S/);

onRealAgents(
  DELEGATORS,
  "a sub-agent's work is marked, and its end is not the turn's",
  async (context) => {
    const { berth, row, session, model } = context;
    const pause = gate();
    model.on("Hand it over", ...handOver(row), [pause, say("Parent's word")]);
    model.on("Child's errand", [say("Child's word"), run("touch ran")], [say("Finished")]);
    const sent = await session.send("Hand it over");
    const ask = await session.event("ask.opened", { detail: /touch ran/ }, FROM_A_CHILD);
    await session.decide(ask.data, "allow");
    await pause.reached();
    const { subagent } = ask;
    await session.event("item.completed", { kind: "text", text: "Child's word" }, { subagent });
    await session.event("item.completed", { command: /touch ran/ }, { subagent });
    assertMatches(await session.get(), { status: "working" });

    pause.release();
    await session.completes(sent, "Parent's word");
    assert.equal(fs.existsSync(join(berth.cwd, "ran")), true);
    assert.equal((await session.events("turn.started")).length, 1);
    const { stdout } = await berth.cli(["log", session.id]);
    assert.ok(indentOf(stdout, "Child's word") > indentOf(stdout, "Parent's word"), stdout);
  },
);

onRealAgents(
  DELEGATORS,
  "a sub-agent's error does not fail the turn",
  async ({ row, session, model }) => {
    model.on("Hand it over", ...handOver(row), [say("Parent's word")]);
    model.on("Child's errand", [badRequest("The child is refused")]);
    await session.completes(await session.send("Hand it over"), "Parent's word");
    await model.sees("The child is refused");
  },
);

const CONCURRENT = DELEGATORS.filter((row) => !row.delegatesInForeground);

onRealAgents(CONCURRENT, "a background sub-agent's approval can be answered", async (context) => {
  const { berth, session, model } = context;
  const pause = gate();
  model.on(
    "Hand it over",
    [delegate("Child's errand", { background: true })],
    [say("Handed over")],
  );
  model.on("Child's errand", [pause, run("touch ran")], [say("Child's word")]);
  const sent = await session.send("Hand it over");
  await session.event("item.completed", { text: "Handed over" });
  pause.release();

  const ask = await session.event("ask.opened", { detail: /touch ran/ }, FROM_A_CHILD);
  await session.decide(ask.data, "allow");
  await session.event("item.completed", { text: "Child's word" }, FROM_A_CHILD);
  assert.equal(fs.existsSync(join(berth.cwd, "ran")), true);
  await session.completes(sent);
  assertMatches(await session.reaches("idle"), { lastOutcome: "completed", generation: 1 });
});

onRealAgents([CLAUDE], "a turn that the agent starts by itself has no message", async (context) => {
  const { session, model } = context;
  const pause = gate();
  model.on(
    "Hand it over",
    [delegate("Child's errand", { background: true })],
    [say("Handed over")],
  );
  model.on("Child's errand", [pause, say("Child's word")]);
  await session.completes(await session.send("Hand it over"), "Handed over");
  model.on("Hand it over", [say("The child is back")]);
  model.on("Child's word", [say("The child is back")]);
  pause.release();

  const { turn } = await session.event(
    "item.completed",
    { text: "The child is back" },
    { subagent: undefined },
  );
  await session.event("turn.started", { message: undefined }, { turn });
  await session.event("turn.ended", { outcome: "completed" }, { turn });
  model.on("Carry on", [say("Carrying on")]);
  await session.completes(await session.send("Carry on"), "Carrying on");
});

onRealAgents(DELEGATORS, "Stop reaches a sub-agent's open approval", async (context) => {
  const { berth, row, session, model } = context;
  model.on("Hand it over", ...handOver(row));
  model.on("Child's errand", [run("touch ran")]);
  model.on("Carry on", [say("Carrying on")]);
  await session.send("Hand it over");
  await session.event("ask.opened", {}, FROM_A_CHILD);
  assertMatches(await session.stop(), { outcome: "interrupted" });

  await session.completes(await session.send("Carry on"), "Carrying on");
  assertMatches(await session.get(), { generation: 1 });
  assert.equal(fs.existsSync(join(berth.cwd, "ran")), false);
});

onRealAgents(
  DELEGATORS,
  "Stop ends a sub-agent and its running command",
  async ({ berth, row, session, model }) => {
    model.on("Hand it over", ...handOver(row));
    model.on("Child's errand", [run(endless("command"))], [run("touch ran")]);
    model.on("Carry on", [say("Carrying on")]);
    await session.send("Hand it over");
    const command = await pidIn(berth, "command");
    assertMatches(await session.stop(), { outcome: "interrupted" });
    await ended(command);

    await session.completes(await session.send("Carry on"), "Carrying on");
    assertMatches(await session.get(), { generation: 1 });
    assert.equal(fs.existsSync(join(berth.cwd, "ran")), false);
  },
  allowing,
);

/** Has a sub-agent start a command after its parent's turn, and gives the command's pid. */
async function outlastTurn({ berth, session, model }, ...earlierReplies) {
  const pause = gate();
  model.on(
    "Hand it over",
    ...earlierReplies,
    [delegate("Child's errand", { background: true })],
    [say("Handed over")],
  );
  model.on("Child's errand", [pause, run(endless("command"))]);
  await session.completes(await session.send("Hand it over"), "Handed over");
  pause.release();
  await session.event("item.started", { kind: "tool" }, { turn: "t2", ...FROM_A_CHILD });
  return pidIn(berth, "command");
}

/** Waits for as long as it takes silence to end a turn, by having it end another session's. */
async function outwaitSilence(berth) {
  const fake = await berth.fake("acp");
  const session = await berth.create(fake);
  fake.process.dialect.unpromptedTurn().say("Tick");
  await session.event("turn.ended");
}

onRealAgents(
  [CLAUDE],
  "a background sub-agent's silent command keeps a turn open for Stop",
  async (context) => {
    const { berth, session } = context;
    const command = await outlastTurn(context);
    await outwaitSilence(berth);
    assertMatches(await session.get(), { status: "working", turn: "t2" });
    assertMatches(await session.stop(), { outcome: "interrupted" });
    await ended(command);
  },
  allowing,
);

onRealAgents(
  [CLAUDE],
  "Stop of a background sub-agent spares an earlier turn's server",
  async (context) => {
    const { berth, session, model } = context;
    const command = await outlastTurn(context, [serve(endless("server"))]);
    const server = await pidIn(berth, "server");
    assertMatches(await session.stop(), { outcome: "interrupted" });
    await ended(command);
    model.on("Carry on", [say("Carrying on")]);
    await session.completes(await session.send("Carry on"));
    assert.equal(isAlive(server), true);
  },
  allowing,
);

onRealAgents(
  DELEGATORS,
  "a server that a sub-agent leaves does not hold the turn open",
  async ({ berth, row, session, model }) => {
    model.on("Hand it over", ...handOver(row), [say("Parent's word")]);
    model.on("Child's errand", [serve(endless("server"))], [say("Child's word")]);
    const sent = await session.send("Hand it over");
    await pidIn(berth, "server");
    await session.completes(sent, "Parent's word");
  },
  allowing,
);

onRealAgents(
  [CODEX],
  "a server that a background sub-agent leaves holds up no message",
  async ({ session, model }) => {
    const pause = gate();
    model.on(
      "Hand it over",
      [delegate("Child's errand", { background: true })],
      [say("Handed over")],
    );
    model.on("Child's errand", [pause, serve("sleep 600")], [say("Child's word")]);
    await session.completes(await session.send("Hand it over"), "Handed over");
    pause.release();
    await session.event("item.delta", { text: "Child's word" }, FROM_A_CHILD);
    model.on("Carry on", [say("Carrying on")]);
    await session.completes(await session.send("Carry on"), "Carrying on");
  },
  allowing,
);
