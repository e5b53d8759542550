// The `berth` command as a person at a terminal meets it.

import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, onProtocol } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";
import { eventually } from "../support/wait.mjs";

const ESC = "\x1b";

function inTerminal(name, body) {
  onProtocol("codex", name, (given) =>
    Terminal.with(given.berth, (terminal) => body({ ...given, terminal })),
  );
}

inTerminal("send --wait has asks answered inline, one at a time", async ({ fake, terminal }) => {
  terminal.run("berth send 1 Go --wait");
  const turn = await fake.nextTurn();
  const first = turn.command("make clean").ask();
  await terminal.shows("Allow?");
  const second = turn.command("make deploy").ask();
  terminal.type("maybe");
  await terminal.shows("maybe\nAllow?");
  assert.doesNotMatch(terminal.screen(), /deploy/);
  terminal.type("y");
  assert.equal(await first.decision(), "allow");
  await terminal.shows(
    "$ make deploy\n? Approval a2: May run outside the sandbox. Run a command\nAllow?",
  );
  terminal.type("n not today");
  assert.equal(await second.decision(), "deny");

  const question = turn.question("Which colour?", ["red", "blue"]);
  await terminal.shows("Answer (a number, or text):");
  terminal.type("2");
  assert.equal(await question.answer(), "blue");
  turn.end();
  await terminal.exits(0);
});

inTerminal("a yes typed before the ask appeared allows nothing", async ({ fake, terminal }) => {
  terminal.run("berth send 1 Go --wait");
  const turn = await fake.nextTurn();
  terminal.type("y");
  await terminal.shows("\ny\n");
  const ask = turn.command("rm -r src").ask();
  await terminal.shows("Allow?");
  terminal.type("n");
  assert.equal(await ask.decision(), "deny");
});

inTerminal("a prompt ends when another client answers", async ({ fake, session, terminal }) => {
  terminal.run("berth send 1 Go --wait");
  const turn = await fake.nextTurn();
  turn.command("make").ask();
  await terminal.shows("Allow?");
  await session.decide(await session.nextAsk(), "allow");
  await terminal.shows("Another client answered first");
  turn.end();
  await terminal.exits(0);
});

inTerminal("Ctrl-C at a prompt stops the turn", async ({ fake, session, terminal }) => {
  terminal.run("berth send 1 Go --wait");
  (await fake.nextTurn()).command("make").ask();
  await terminal.shows("Allow?");
  terminal.press("C-c");
  await terminal.shows("t1 interrupted");
  await session.event("ask.resolved", { decision: "deny", by: "stop" });
});

inTerminal("a closed terminal stops nothing", async ({ berth, fake, session, terminal }) => {
  terminal.run("berth send 1 Go --wait");
  const turn = await fake.nextTurn();
  turn.command("make").ask();
  await terminal.shows("Allow?");
  assert.equal(berth.pidsOf("berth").length, 1);
  terminal.close();
  await eventually("the command to end", () => berth.pidsOf("berth").length === 0);
  assertMatches(await session.get(), { status: "asking" });
  await session.decide(await session.nextAsk(), "allow");
  turn.end();
  await session.completes({ message: "m1" });
});

inTerminal("approve with no id shows the ask, and needs a yes", async (given) => {
  const { fake, session, terminal } = given;
  const { turn } = await beginTurn(session, fake);
  const ask = turn.command(`rm -r src\r${ESC}[2Kls`).ask();
  await session.nextAsk();
  terminal.run("berth approve 1");
  await terminal.shows("│ rm -r src\\r\\x1b[2Kls\nAllow this? [y/N]");
  terminal.press("Enter");
  await terminal.exits(1);
  assertMatches(await session.get(), { status: "asking" });
  terminal.run("berth approve 1 --always");
  await terminal.shows("in the session's folder\nAllow this always? [y/N]");
  terminal.type("y");
  await terminal.exits(0);
  assert.notEqual(await ask.decision(), "deny");
  await session.event("ask.resolved", { decision: "allow_always" });
});

inTerminal("a diff is coloured, unless NO_COLOR is set", async ({ fake, session, terminal }) => {
  const { turn } = await beginTurn(session, fake);
  turn.edit("a.txt", "old", "new").ask();
  await session.nextAsk();
  terminal.run("NO_COLOR=1 berth asks");
  await terminal.exits(0);
  assert.match(terminal.screen(), /│ \+new/);
  assert.ok(!terminal.screen({ colour: true }).includes(ESC));
  terminal.type("berth asks; echo again=$?");
  await terminal.shows("again=0");
  assert.match(terminal.screen({ colour: true }), /\[32m\S*\+new/);
});
