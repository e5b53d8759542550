// What a rewind touches and refuses, and how it outlives a kill.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, scenario } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";

/** `body` gets a session that has had two turns, each of which wrote "shared" and a file of its own. */
function afterTwoTurns(name, body) {
  scenario(name, async (berth) => {
    const fake = await berth.fake("codex");
    const fork = (call) => call.process.dialect.serve("thread/start", call);
    fake.handle("thread/fork", fork);
    const write = (file, text) => fs.writeFileSync(join(berth.cwd, file), text);
    const read = (file) => [file, fs.readFileSync(join(berth.cwd, file), "utf8")];
    const files = () => Object.fromEntries(fs.readdirSync(berth.cwd).map(read));
    write("shared", "none");
    const session = await berth.create(fake);
    async function turn(text) {
      const begun = await beginTurn(session, fake, text);
      for (const file of ["shared", text]) write(file, text);
      begun.turn.say(`Wrote ${text}`);
      begun.turn.end();
      await session.completes(begun.sent);
    }
    for (const text of ["one", "two"]) await turn(text);
    const rewind = (...options) => berth.cli(["rewind", "1", ...options]);
    await body({ berth, fake, fork, session, write, files, turn, rewind });
  });
}

const AFTER_ONE = { shared: "one", one: "one" };
const AFTER_TWO = { shared: "two", one: "one", two: "two" };

afterTwoTurns("a rewind spares other people's work", async ({ write, files, rewind, session }) => {
  write("mine", "mine");
  write("shared", "mine");
  const before = files();
  assertMatches(await rewind(), { status: 1, stderr: /changed shared since.*--force/ });
  assertMatches(await rewind("--dry-run"), { status: 0, stdout: /shared.*somebody else/ });
  assert.deepEqual(files(), before);
  assertMatches(await session.get(), { generation: 1, status: "idle", takenBack: undefined });

  assertMatches(await rewind("--force"), { status: 0, stdout: /Took back .* t2/ });
  assert.deepEqual(files(), { ...AFTER_ONE, mine: "mine" });
  write("two", "mine too");
  assertMatches(await rewind("--undo"), { status: 1, stderr: /changed two since/ });
  assertMatches(await rewind("--undo", "--force"), { status: 0, stdout: /Brought back .* t2/ });
  assert.deepEqual(files(), before);
  assertMatches(await session.get(), { conversation: session.created.conversation });
  assertMatches(await rewind("--undo"), { status: 1, stderr: /no rewind to undo/ });
});

afterTwoTurns(
  "an edit before a turn that the agent began is not taken for its own",
  async (context) => {
    const { fake, session, write, rewind } = context;
    write("mine", "mine");
    const turn = fake.process.dialect.unpromptedTurn();
    turn.say("The build is done");
    turn.end();
    await session.event("turn.ended", {}, { turn: "t3" });
    assertMatches(await rewind(), { status: 1, stderr: /may have changed mine/ });
  },
);

afterTwoTurns("each half goes back by itself, and the journal marks it", async (context) => {
  const { berth, files, rewind, session } = context;
  await rewind("--conversation-only");
  assert.deepEqual(files(), AFTER_TWO);
  const { conversation, generation } = await session.get();
  assert.notEqual(conversation, session.created.conversation);
  assertMatches(await berth.cli(["fork", "1", "--at", "t2"]), { status: 1, stderr: /taken back/ });
  await rewind("--files-only", "--to", "t0");
  assert.deepEqual(files(), { shared: "none" });
  const takenBack = [
    { turn: "t1", files: true, conversation: false },
    { turn: "t2", files: true, conversation: true },
  ];
  assertMatches(await session.get(), { conversation, generation, takenBack });
  const { entries } = await session.call("entry/read");
  assertMatches(
    entries.filter(({ end }) => end),
    takenBack.map(({ turn, ...halves }) => ({ turn, takenBack: halves })),
  );
  assertMatches(await berth.cli(["log", "1"]), {
    stdout: /t1: files taken back\n> one.*t2: taken back\n> two/s,
  });
  assertMatches(await berth.cli(["export", "1"]), { stdout: /\(taken back\)\*\n\ntwo/ });
  assertMatches(await rewind("--files-only"), { status: 1, stderr: /no turn to take back/ });
  assertMatches(await rewind("--to", "t9"), { status: 1, stderr: /no turn t9/ });
  await rewind("--undo");
  await rewind("--undo");
  assert.deepEqual(files(), AFTER_TWO);
  assertMatches(await session.get(), { takenBack: undefined });
});

afterTwoTurns("an undoing that takes back a newer turn loses nothing", async (context) => {
  const { files, rewind, turn } = context;
  await rewind();
  await turn("three");
  const afterThree = files();
  assertMatches(await rewind("--undo"), { stdout: /Brought back .* t2\. Took back .* t3/ });
  assert.deepEqual(files(), AFTER_TWO);
  await rewind("--undo");
  assert.deepEqual(files(), afterThree);
});

afterTwoTurns("a rewind that cannot be done has no effect", async (context) => {
  const { fake, files, rewind, session } = context;
  const { sent, turn } = await beginTurn(session, fake);
  assertMatches(await rewind(), { status: 1, stderr: /in a turn/ });
  turn.end();
  await session.ended(sent);
  await assert.rejects(session.call("session/rewind", { ifTurn: "t2" }), { kind: "stale" });

  fake.handle("thread/fork", (call) => call.refuse("It cannot"));
  assertMatches(await rewind("--to", "t1"), { status: 1, stderr: /It cannot/ });
  const { conversation } = session.created;
  assertMatches(await session.get(), { status: "idle", conversation, takenBack: undefined });

  const forking = fake.hold("thread/fork");
  const closed = rewind("--to", "t1");
  await forking.arrived();
  await session.close();
  assertMatches(await closed, { status: 1, stderr: /closed meanwhile/ });
  assert.deepEqual(files(), AFTER_TWO);
});

afterTwoTurns("a rewind outlives a kill, and a retry has one effect", async (context) => {
  const { berth, fake, fork, files, rewind, session } = context;
  const forking = fake.hold("thread/fork");
  const first = rewind("--id", "key");
  const call = await forking.arrived();
  const sent = await session.send("Next");
  await berth.killDaemon();
  fake.handle("thread/fork", fork);
  fake.onTurn((turn) => {
    turn.say(JSON.stringify(files()));
    turn.end();
  });
  fork(call);
  assertMatches(await first, { status: 0 });
  assertMatches(await berth.json(["rewind", "1", "--id", "key"]), { replayed: true });
  assert.deepEqual(JSON.parse((await session.completes(sent)).text), AFTER_ONE);
  assert.equal((await session.events("session.rewound")).length, 1);
});

afterTwoTurns("on a terminal a rewind is shown first", async ({ berth, files }) => {
  for (const [answer, status, after] of [
    ["n", 1, AFTER_TWO],
    ["y", 0, AFTER_ONE],
  ]) {
    await Terminal.with(berth, async (terminal) => {
      terminal.run("berth rewind 1");
      await terminal.shows("  change shared\n  remove two\nGo on?");
      terminal.type(answer);
      await terminal.exits(status);
      assert.deepEqual(files(), after);
    });
  }
});

afterTwoTurns("attach shows each turn's changes, and takes turns back", async (context) => {
  const { berth, files, write } = context;
  await Terminal.with(berth, async (terminal) => {
    async function press(key, expected) {
      terminal.press(key);
      await terminal.shows(expected);
    }
    terminal.run("berth attach 1");
    await terminal.shows("Wrote two");
    await press("C-t", "+two");
    await press("Left", "-none");
    await press("b", "Session 2 goes on");
    await press("Right", "t2 of 2");
    await press("r", "remove two");
    assert.deepEqual(files(), AFTER_TWO);
    await press("y", "Took back the files and the conversation of t2");
    assert.match(terminal.screen(), /↶ > two[^]*↶ ─ completed · taken back/);
    assert.deepEqual(files(), AFTER_ONE);

    write("shared", "mine");
    await press("C-t", "t2 of 2 · taken back");
    await press("u", "somebody else has changed it");
    await press(["y", "!"], "Brought back");
    assert.doesNotMatch(terminal.screen(), /↶/);
    assert.deepEqual(files(), AFTER_TWO);
    await press("C-q", "exit=0");
  });
});
