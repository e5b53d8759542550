// `berth open`: a conversation is lent to the agent's own terminal UI, and comes back.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { twoAccounts } from "../support/accounts.mjs";
import { Dialogue, linesOf } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { run } from "../support/model/script.mjs";
import { isAlive, kill } from "../support/processes.mjs";
import { BUILTIN, CLAUDE, CODEX, COPILOTS, PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { onRealAgents, withRealAgents } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";

withRealAgents(PORTABLE_AGENTS, "the agent's own UI takes a turn", async (context) => {
  const { berth, row, agent, model } = context;
  const { work } = twoAccounts(context);
  const cwd = berth.folder("project");
  row.trust({ ...work, cwd });
  const params = { cwd, account: "work", model: row.models[1].name, title: "Fruit basket" };
  const session = await berth.create(agent, params);
  const dialogue = new Dialogue(session, model);
  const request = { key: work.key, model: row.models[1].wire };
  await dialogue.talk("apples", request);

  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth open 1");
    await terminal.shows("reply-apples");
    await terminal.shows(cwd);
    await terminal.paste(dialogue.expect("pears"));
    await terminal.shows("reply-pears");
    const waiting = await session.send(dialogue.expect("plums"));
    // Codex's UI is a client of berth, and needs no loan.
    if (row.name === CODEX.name) await terminal.shows("reply-plums");
    else assertMatches(await session.get(), { status: "external", queued: 1 });

    await terminal.paste("/exit");
    await terminal.exits(0);
    await session.completes(waiting);
  });
  assertMatches(await model.sees("ask-pears"), request);
  await dialogue.check(request);
  const { conversation } = session.created;
  assertMatches(await session.get(), { status: "idle", conversation, title: "Fruit basket" });
  assert.doesNotMatch(JSON.stringify(await session.events("notice")), /own UI/);
});

onRealAgents(
  [CODEX],
  "a fork whose first turn was taken on loan can be forked",
  async ({ berth, row, agent, session, model }) => {
    const parent = new Dialogue(session, model);
    await parent.talk("apples");
    const fork = await parent.fork();
    await fork.session.call("session/lend", { pid: process.pid });
    const { conversation } = fork.session.created;
    const { command } = await fork.session.call("session/command");
    assert.match(command.argv.join(" "), new RegExp(` resume --no-daemon .* ${conversation}$`));
    const args = ["exec", "--skip-git-repo-check", "resume", conversation, fork.expect("pears")];
    const program = join(agent.env.HOME, "bin", row.label);
    assertMatches(await berth.cli(args, { program, env: agent.env }), { status: 0 });
    await fork.session.call("session/reclaim");

    const grandchild = await fork.fork();
    await grandchild.talk("plums");
  },
);

withRealAgents([BUILTIN], "the agent's own UI keeps the session's setup", async (context) => {
  const { berth, agent, model } = context;
  const provider = { type: "openai", baseUrl: `${model.url}/v1`, apiKey: "key-of-the-options" };
  const params = { options: { provider, budget: { steps: 1 } }, instructions: "Mind the walrus" };
  await (await berth.create(agent, params)).run("Hello");
  model.on("Work", [run("env > seen")]);
  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth open 1");
    await terminal.shows("Done.");
    await terminal.paste("Work");
    await terminal.shows("Allow");
    terminal.type("y");
    await terminal.shows("budget");
    await terminal.paste("/exit");
    await terminal.exits(0);
  });
  const { key, body } = await model.sees("Work");
  assert.equal(key, provider.apiKey);
  assert.match(JSON.stringify(body), /Mind the walrus/);
  assert.doesNotMatch(fs.readFileSync(join(berth.cwd, "seen"), "utf8"), /key-of-the-options/);
});

withRealAgents(
  [COPILOTS[1]],
  "the agent's own UI keeps the session's provider",
  async (context) => {
    const { berth, agent, model } = context;
    const provider = { apiKey: "key-of-the-options", baseUrl: `${model.url}/v1` };
    const session = await berth.create(agent, { options: { provider } });
    await session.run("Hello");
    await session.call("session/lend", { pid: process.pid });
    assertMatches(await session.call("session/command"), {
      command: { env: { COPILOT_PROVIDER_API_KEY: provider.apiKey } },
    });
    await session.call("session/reclaim");
  },
);

/** In place of the UI, it has one exchange, says its pid and arguments, and waits for a line. */
const STAND_IN = `#!/bin/sh
case "$*" in *stream-json*) exec claude "$@" ;; esac
claude -p "$(cat prompt)" "$@" </dev/null
printf '%s\\n' "$@" "pid $$ is up"
read -r line
`;

/** Each ends the loan in its own way. */
const ENDINGS = {
  async killed({ session, ui }) {
    for (const method of ["session/relaunch", "session/fork"]) {
      await assert.rejects(session.call(method), { kind: "busy" });
    }
    await assert.rejects(session.call("session/lend", { pid: process.pid }), { kind: "busy" });
    kill(ui);
  },

  orphaned({ berth }) {
    const commands = berth.pidsOf("berth");
    assert.equal(commands.length, 1);
    kill(commands[0]);
  },

  async outliving({ berth, session, terminal, ui }) {
    await berth.killDaemon();
    assertMatches(await session.get(), { status: "external" });
    assert.equal(isAlive(ui), true);
    await berth.killDaemon();
    terminal.type("quit");
    await terminal.exits(0);
  },

  async closed({ session, dialogue, ui }) {
    assertMatches(await session.close(), { status: "closed" });
    assert.equal(isAlive(ui), false);
    assert.deepEqual(await session.transcript(), linesOf(dialogue.topics));
    await session.call("session/restore");
  },

  abandoned: ({ terminal }) => terminal.close(),

  rebooted({ berth, terminal }) {
    terminal.open = false;
    return berth.reboot();
  },
};

withRealAgents([CLAUDE], "a conversation comes back however its UI ends", async (context) => {
  const { berth, row, agent, model } = context;
  const program = join(berth.root, "stand-in");
  fs.writeFileSync(program, STAND_IN, { mode: 0o700 });
  berth.configure(`agents.${row.name}`, { command: [program] });
  const session = await berth.create(agent, { title: "Fruit basket" });
  assertMatches(await berth.cli(["open", "1"]), { status: 2, stderr: /needs a terminal/ });
  await assert.rejects(session.call("session/lend", { pid: process.pid }), /send a message first/);
  const dialogue = new Dialogue(session, model);
  await dialogue.talk("first");

  for (const [topic, end] of Object.entries(ENDINGS)) {
    fs.writeFileSync(join(berth.cwd, "prompt"), dialogue.expect(topic));
    await Terminal.with(berth, async (terminal) => {
      terminal.run("berth open 1");
      await terminal.shows(" is up");
      assert.match(terminal.screen(), /--name=Fruit basket/);
      assertMatches(await session.get(), { status: "external" });
      const ui = Number(terminal.screen().match(/pid (\d+)/)[1]);

      await end({ berth, session, dialogue, terminal, ui });
      await session.reaches("idle");
      assert.equal(isAlive(ui), false, topic);
    });
    await dialogue.check();
  }
  await dialogue.talk("last");
});
