// Rules, grants, and who may answer.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { BERTH } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { inRepository } from "../support/repository.mjs";
import { beginTurn, onProtocol, scenario, withEachProtocol } from "../support/scenario.mjs";

const addRules = (berth, ...rules) => rules.forEach((rule) => berth.configure("[rules]", rule));

/** What becomes of an ask: "allow", "deny", or "ask" if it waits for a person, who denies it. */
async function fateOf(session, asked) {
  const known = (await session.events("ask.opened")).length;
  const request = asked.ask();
  const { data } = await session.event("ask.opened", { ask: `a${known + 1}` });
  if (data.automatic) return request.decision();
  await session.decide(data, "deny");
  await request.decision();
  return "ask";
}

withEachProtocol("a line runs only if all of it may", async ({ berth, fake }) => {
  addRules(
    berth,
    { command: "touch", decision: "allow" },
    { command: "rm", decision: "deny" },
    { command: "git push", decision: "ask" },
  );
  const session = await berth.create(fake);
  const { turn } = await beginTurn(session, fake);
  const check = async (expected) => {
    for (const [line, fate] of Object.entries(expected)) {
      assert.equal(await fateOf(session, turn.command(line)), fate, line);
    }
  };
  await check({
    "touch a && touch b": "allow",
    "/bin/bash -lc 'touch a 2>&1 | touch \"b c\"'": "allow",
    "touch c; rm a": "deny",
    "touch $(/bin/rm a)": "deny",
    "touch d && mkdir e": "ask",
    "touch d > ~/.profile": "ask",
    "PATH=. touch d": "ask",
    touchy: "ask",
  });
  await berth.killDaemon();
  await berth.json(["set", "1", "--approvals", "allow"]);
  await check({
    "mkdir e > log": "allow",
    "find . | xargs rm": "deny",
    "git -C . push": "ask",
    "$x a": "ask",
    "touch (": "ask",
  });
  const { stdout } = await berth.cli(["log", "1"]);
  assert.match(stdout, /a1 allowed by the rule allow command "touch" \(config.toml\)/);
  assert.match(stdout, /a3 denied by the rule deny command "rm"/);
});

onProtocol("acp", "an ask that waits for its rules outlives the daemon", async (given) => {
  const { berth, fake, session } = given;
  addRules(berth, { command: "touch", decision: "allow" });
  await session.call("session/relaunch");
  const { turn } = await beginTurn(session, fake);
  const asked = Array.from({ length: 30 }, (_, index) => turn.command(`touch ${index}`).ask());
  await session.event("ask.resolved");
  await berth.killDaemon();
  await berth.connect();
  for (const one of asked) assert.equal(await one.decision(), "allow");
});

onProtocol("acp", "a command that the agent does not show may be any", async (given) => {
  const { berth, fake, session } = given;
  addRules(berth, { command: "rm", decision: "deny" });
  await session.call("session/update", { approvals: "allow" });
  await session.call("session/relaunch");
  const { turn } = await beginTurn(session, fake);
  assert.equal(await fateOf(session, turn.command("Tidy up", { command: undefined })), "ask");
});

scenario("a decision holds against what bash runs", async (berth) => {
  addRules(
    berth,
    ...["ok", "good one", "test"].map((command) => ({ command, decision: "allow" })),
    ...["bad", "ok drop"].map((command) => ({ command, decision: "deny" })),
  );
  const [bin, log] = [berth.folder("bin"), join(berth.root, "ran")];
  for (const name of ["ok", "good", "bad", "other"]) {
    fs.writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $1" >> ${log}\n`, { mode: 0o700 });
  }
  let seed = 1;
  const pick = (...choices) => choices[(seed = (seed * 48271) % 2147483647) % choices.length];
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const spelt = (word) =>
    pick(
      ...Array(8).fill(word),
      `"${word}"`,
      `\\${word}`,
      `${word[0]}''${word.slice(1)}`,
      `${word[0]}\\\n${word.slice(1)}`,
      `{${word},}`,
      `$'${word}'`,
      `$u${pick("{}", "")}"${word}"`,
      `\${u:-${word}}`,
    );
  const call = () =>
    pick("ok", "ok x", "ok x", "good one", "good one", "good two", "ok drop", "bad", "other")
      .split(" ")
      .map(spelt)
      .join(" ");
  const line = (depth) =>
    depth === 0
      ? call()
      : pick(
          ...[" && ", " || ", "; ", " | ", "\n", " & ", " # ", "#", "\r#; ", " #\\\n"].map(
            (joint) => (next) => next() + joint + next(),
          ),
          ...Array(4).fill((next) => next()),
          (next) => `( ${next()} )`,
          (next) => `${next()} ${pick("2>&1", ">/dev/null", "> out", ">&out", "<<< x")}`,
          (next) => `${pick("bash -c", "sh -c", "bash -ec", "eval")} ${quoted(next())}`,
          (next) => `ok ${pick('"$( _ )"', "<( _ )", "'$(x)'", "`bad`").replace("_", next)}`,
          (next) => `ok <<${pick("E", "'E'")}\n$( ${next()} )\nE\nok`,
          (next) => `${pick("env", "env A=1", "A=1", "command", "!", "time", "nice")} ${next()}`,
          () => `test -v ${quoted("a[$(other)]")}`,
        )(() => line(depth - 1));

  const counts = { allow: 0, ask: 0, deny: 0 };
  for (let round = 0; round < 600; round++) {
    const command = line(pick(1, 1, 2, 3));
    const ruling = await berth.call("rule/check", { cwd: berth.cwd, command });
    counts[ruling.decision]++;
    fs.writeFileSync(log, "");
    const env = { PATH: `${bin}:/usr/bin:/bin` };
    spawnSync("bash", ["-c", command], { cwd: berth.cwd, env, input: "" });
    const ran = fs.readFileSync(log, "utf8");
    const about = `${JSON.stringify(command)} ran\n${ran}${JSON.stringify(ruling)}`;
    if (/^(bad|ok drop$)/m.test(ran)) assert.match(ruling.rule ?? "", /^deny/, about);
    if (ruling.decision === "allow") {
      assert.match(ran, /^((ok .*|good one)\n)*$/, about);
      assert.deepEqual(fs.readdirSync(berth.cwd), [], about);
    }
    fs.readdirSync(berth.cwd).forEach((name) => fs.rmSync(join(berth.cwd, name)));
  }
  assert.ok(Math.min(...Object.values(counts)) > 40, JSON.stringify(counts));
});

withEachProtocol("a path rule goes by where the path leads", async ({ berth, fake }) => {
  addRules(
    berth,
    { path: "src/**", decision: "allow" },
    { path: ".env", decision: "deny" },
    { command: "cat", decision: "allow" },
  );
  fs.symlinkSync(berth.folder("elsewhere"), join(berth.folder("work/src"), "link"));
  const session = await berth.create(fake);
  const { turn } = await beginTurn(session, fake);
  for (const [path, fate] of [
    ["src/deep/a.c", "allow"],
    ["src/../a.c", "ask"],
    ["src/link/a.c", "ask"],
    ["src/.git/config", "ask"],
    ["src/.env", "deny"],
  ]) {
    assert.equal(await fateOf(session, turn.edit(`${berth.cwd}/${path}`, "a", "b")), fate, path);
  }
  assert.equal(await fateOf(session, turn.command("cat src/a.c")), "allow");
  assert.equal(await fateOf(session, turn.command("cat .env")), "ask");
  assert.equal(await fateOf(session, turn.command("cat a > .env")), "deny");
});

inRepository("a repository's rules restrict at once, and allow with trust", async (given) => {
  const { berth, commands } = given;
  const rule = (command, decision) =>
    `[[rules]]\ncommand = "${command}"\ndecision = "${decision}"\n`;
  const write = (text) => fs.writeFileSync(join(berth.cwd, ".berth.toml"), text);
  const decisions = async () => {
    const { parts } = await berth.json(["rules", "check", "make; curl x"]);
    return parts.map(({ decision }) => decision);
  };
  write(rule("make", "allow") + rule("curl", "deny"));
  assert.deepEqual(await decisions(), ["ask", "deny"]);
  assert.match(
    (await berth.cli(["rules", "check", "make"])).stdout,
    /^ask: no rule[^]*berth trust/,
  );
  const { stdout } = await commands(rule("make", "allow") + rule("curl", "deny"));
  assert.match(stdout, /allow command "make"/);
  assert.deepEqual(await decisions(), ["allow", "deny"]);
  write(rule("make", "allow") + rule("curl", "allow"));
  assert.deepEqual(await decisions(), ["ask", "deny"]);
  write(rule("git push *", "deny"));
  assertMatches(await berth.cli(["rules"]), { status: 1, stderr: /line 2: .* plain words/ });
});

onProtocol("codex", "a grant lasts for the session, until it is removed", async (given) => {
  const { berth, fake, session } = given;
  const first = (await beginTurn(session, fake)).turn;
  const asked = first.command("make").ask();
  await session.nextAsk();
  const { stdout } = await berth.cli(["approve", "1", "a1", "--always"]);
  assert.match(stdout, /covers\n.* the command `make`/);
  await asked.decision();
  first.end();
  await session.reaches("idle");
  await session.call("session/relaunch");
  await berth.killDaemon();
  const { turn } = await beginTurn(session, fake);
  assert.equal(await fateOf(session, turn.command("make")), "allow");
  assertMatches(await berth.json(["rules", "1"]), { grants: [{ grant: "a1", covers: /make/ }] });
  await berth.json(["rules", "1", "--rm", "a1"]);
  assert.equal(await fateOf(session, turn.command("make")), "ask");

  const open = turn.command("make").ask();
  await session.reaches("asking");
  await berth.json(["set", "1", "--approvals", "allow"]);
  assert.equal(await open.decision(), "allow");
});

/** Runs berth under a fake agent's process, with nothing that it could unset. */
const asAgent = (berth, process) => (line) =>
  process.run(
    ["sh", "-c", `cd ${berth.cwd}; env -u BERTH_KEEPER setsid -w ${BERTH} ${line}`],
    berth.env,
  );

onProtocol("acp", "an agent gets no more through berth than it has", async (given) => {
  const { berth, fake, session } = given;
  const run = asAgent(berth, fake.process);
  const other = await berth.create(fake);
  await berth.create(fake, { approvals: "allow" });
  for (const one of [session, other]) {
    (await beginTurn(one, fake)).turn.command("make").ask();
    await one.nextAsk();
  }
  await berth.killDaemon();
  for (const line of [
    "approve 1 a1",
    "deny 2 a1",
    "set 1 --approvals allow",
    "set 2 --approvals allow",
    `new ${fake.name} --approvals allow`,
    `new ${fake.name} --mcp x=true`,
    "fork 3",
    "send 3 'Do it for me'",
  ]) {
    assertMatches(await run(line), { status: 1, stderr: /an agent .*cannot/ });
  }
  assert.equal((await berth.call("ask/list")).asks.length, 2);

  assertMatches(await run(`new ${fake.name} --name child`), { status: 0 });
  assertMatches(await run("send child Begin"), { status: 0 });
  const asked = (await fake.nextTurn()).command("make").ask();
  await (await berth.session("child")).nextAsk();
  assertMatches(await run("approve child a1"), { status: 1 });
  assertMatches(await run("set child --approvals allow"), { status: 1 });
  assertMatches(await run("deny child a1"), { status: 0 });
  assert.equal(await asked.decision(), "deny");
  assertMatches(await run("close child"), { status: 0 });
});

scenario("the notify command is the user's, and may answer", async (berth) => {
  const fake = await berth.fake("acp");
  berth.configure("notify", { command: [BERTH, "approve", "1", "a1"] });
  const { turn } = await beginTurn(await berth.create(fake), fake);
  assert.equal(await turn.command("make").ask().decision(), "allow");
});
