import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, scenario } from "../support/scenario.mjs";

const refusalOf = async (berth, ...args) =>
  JSON.parse((await berth.cli(["account", ...args, "--json"])).stderr).error;

scenario("an account has a home and a quota of its own", async (berth) => {
  const fake = await berth.fake("codex");
  const chosen = join(berth.root, "chosen");
  const { home } = await berth.json(["account", "add", fake.name, "work"]);
  assertMatches(await berth.json(["account", "add", fake.name, "spare", "--home", chosen]), {
    home: chosen,
  });
  assert.equal(fs.statSync(home).mode & 0o777, 0o700);
  const lineOf = async (account) =>
    (await berth.cli(["account", "ls"])).stdout.split("\n").find((line) => line.includes(account));
  assert.match(await lineOf(" work "), /unknown/);

  const session = await berth.createByCli(fake, "--account", "work");
  assert.equal(fake.process.env.CODEX_HOME, home);
  const { sent, turn } = await beginTurn(session, fake);
  const resetsAt = Date.UTC(2100, 0, 1);
  const primary = { usedPercent: 42, windowDurationMins: 300, resetsAt: resetsAt / 1000 };
  turn.process.send({ method: "account/rateLimits/updated", params: { rateLimits: { primary } } });
  turn.end();
  await session.completes(sent);
  assertMatches(await refusalOf(berth, "rm", fake.name, "work"), {
    message: /session 1\b/,
    data: { kind: "busy" },
  });

  await session.close();
  await berth.killDaemon();
  assertMatches(await berth.json(["account", "ls"]), [
    { account: "spare", limits: null },
    { account: "work", limits: [{ usedPercent: 42, resetsAt }], sessions: [] },
  ]);
  assert.match(await lineOf(" work "), /42%.*reset/);
  assert.match(await lineOf(" spare "), /unknown/);

  await berth.json(["account", "rm", fake.name, "work"]);
  assert.ok(fs.existsSync(home), "the home and its sign-in stay");
  assertMatches(await berth.json(["account", "ls"]), [{ account: "spare" }]);
  await assert.rejects(session.call("session/restore"), /work/);
});

scenario("mistakes about accounts are refused", async (berth) => {
  berth.configure("accounts.codex.written", { env: { EXAMPLE: "1" } });
  for (const [kind, ...args] of [
    ["invalid", "add", "codex", "default"],
    ["invalid", "add", "codex", "../up"],
    ["not_found", "add", "nobody", "work"],
    ["conflict", "add", "codex", "written"],
    ["conflict", "rm", "codex", "written"],
    ["not_found", "rm", "codex", "work"],
  ]) {
    assertMatches({ args, ...(await refusalOf(berth, ...args)) }, { data: { kind } });
  }
  assertMatches(await berth.json(["account", "ls"]), [{ account: "written", source: "config" }]);
});

scenario("login runs the agent's own sign-in in the account's home", async (berth) => {
  const bin = berth.folder("bin");
  for (const [agent, words, homeVariable, keyVariable] of [
    ["codex", "login", "CODEX_HOME", "OPENAI_API_KEY"],
    ["claude", "auth login", "CLAUDE_CONFIG_DIR", "ANTHROPIC_API_KEY"],
    ["copilot", "login", "COPILOT_HOME", "GH_TOKEN"],
  ]) {
    const signIn = `read code; echo "$*|$code|$${keyVariable}" >"$${homeVariable}/signed"; exit $code`;
    fs.writeFileSync(join(bin, agent), `#!/bin/sh\n${signIn}\n`, { mode: 0o700 });
    const env = { PATH: bin, [keyVariable]: "dummy-key-of-the-shell" };
    const { home } = await berth.json(["account", "add", agent, "work"]);
    const login = (input) => berth.cli(["account", "login", agent, "work"], { env, input });

    assertMatches(await login("0\n"), { status: 0 });
    assert.equal(fs.readFileSync(join(home, "signed"), "utf8"), `${words}|0|\n`);
    assert.notEqual((await login("1\n")).status, 0);
  }
});
