import assert from "node:assert/strict";
import fs from "node:fs";
import { filesWith } from "../support/accounts.mjs";
import { assertMatches } from "../support/match.mjs";
import { commandLine, processesUnder } from "../support/processes.mjs";
import { beginTurn, scenario, withEachProtocol } from "../support/scenario.mjs";

scenario("an agent gets the client's environment, then the config's", async (berth) => {
  const fake = await berth.fake("acp", { env: { FROM_AGENT: "agent", FROM_ACCOUNT: "agent" } });
  berth.configure(`accounts.${fake.name}.work`, { env: { FROM_ACCOUNT: "account" } });
  await berth.cli(["daemon", "start"], { env: { FROM_DAEMON: "daemon" } });
  const env = { ...berth.env, FROM_CLIENT: "client", FROM_AGENT: "client" };
  await berth.create({ name: fake.name, env }, { account: "work" });

  const { BERTH_KEEPER, ...rest } = fake.process.env;
  assert.match(BERTH_KEEPER, /\.1$/);
  assert.deepEqual(rest, { ...env, FROM_AGENT: "agent", FROM_ACCOUNT: "account" });
});

scenario("an account selects a home and drops inherited credentials", async (berth) => {
  const fake = await berth.fake("codex");
  const home = berth.folder("home/work");
  berth.configure(`accounts.${fake.name}.work`, { home: "~/work" });
  const agent = { name: fake.name, env: { ...berth.env, OPENAI_API_KEY: "dummy-personal" } };

  await berth.create(agent);
  assertMatches(fake.process.env, { OPENAI_API_KEY: "dummy-personal", CODEX_HOME: undefined });
  const session = await berth.create(agent, { account: "work" });
  assertMatches(fake.process.env, { OPENAI_API_KEY: undefined, CODEX_HOME: home });
  assert.equal(session.created.account, "work");
});

scenario("an account of an ACP agent drops any provider's key", async (berth) => {
  const fake = await berth.fake("acp");
  berth.configure(`accounts.${fake.name}.work`, {});
  const env = { ...berth.env, OPENROUTER_API_KEY: "dummy", AWS_PROFILE: "own", EDITOR: "vi" };
  await berth.create({ name: fake.name, env }, { account: "work" });
  assertMatches(fake.process.env, {
    ...env,
    OPENROUTER_API_KEY: undefined,
    AWS_PROFILE: undefined,
  });
});

withEachProtocol(
  "secrets stay out of events, listings, logs, argv and backups",
  async ({ berth, fake }) => {
    const session = await berth.create(
      { name: fake.name, env: { ...berth.env, TOKEN: "hush-env" } },
      {
        opId: "launch",
        options: { token: "hush-option" },
        mcpServers: [{ name: "search", command: "search", env: { TOKEN: "hush-mcp" } }],
      },
    );
    const { sent } = await beginTurn(session, fake);
    await berth.killDaemon();
    await berth.connect();
    const commandLines = processesUnder(berth.root).map(commandLine);
    fake.process.exit(1);
    await session.ended(sent);
    await beginTurn(session, fake);

    assert.equal(fake.process.env.TOKEN, "hush-env");
    const listing = await berth.call("session/list");
    const visible = [commandLines, listing, await berth.journal(), berth.log()];
    assert.doesNotMatch(JSON.stringify(visible), /hush-/);

    // During a launch the adapter holds them too.
    await session.stop();
    const resume = fake.hold(fake.methods.resume);
    await session.call("session/relaunch", { wait: false });
    const held = await resume.arrived();
    const { path } = await berth.json(["backup", "copy.db"]);
    assert.ok(!fs.readFileSync(path).includes("hush-"));
    held.proceed();
    await session.call("session/delete");
    assert.deepEqual(filesWith(berth.home, "hush-"), []);
  },
);

scenario("the state is for its owner alone", async (berth) => {
  fs.rmdirSync(berth.home);
  await berth.connect();
  for (const path of [berth.home, berth.file("journal.db")]) {
    assert.equal(fs.statSync(path).mode & 0o077, 0, path);
  }
});
