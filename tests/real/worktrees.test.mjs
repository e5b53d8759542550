// Each agent works in worktrees of two repositories, and its fork in its own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { run, say } from "../support/model/script.mjs";
import { PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";

withRealAgents(PORTABLE_AGENTS, "a fork goes on in its own worktrees", async (given) => {
  const { berth, agent, model } = given;
  const library = berth.folder("library");
  const sh = (script, cwd) =>
    execFileSync("sh", ["-ec", script], { cwd, env: berth.env, encoding: "utf8" });
  for (const folder of [berth.cwd, library])
    sh(
      "git init -q; git -c user.name=A -c user.email=a@localhost commit -qm One --allow-empty",
      folder,
    );
  async function make(session, name) {
    model.on(
      `make-${name}`,
      [run(`touch ${name} ${session.created.addDirs[0]}/${name}`)],
      [say("Done")],
    );
    await session.completes(await session.send(`make-${name}`));
    return JSON.stringify(model.requests.items.at(-1).history);
  }
  const files = ({ created }) =>
    [created.cwd, ...created.addDirs].map((folder) => sh("echo *", folder).trim());

  const parent = await berth.create(agent, {
    worktree: "",
    addDirs: [library],
    approvals: "allow",
  });
  await make(parent, "one");
  const fork = await berth.session((await parent.call("session/fork")).id);
  const told = await make(fork, "two");
  assert.match(told, /make-one/);
  assert.ok(told.includes(`its worktree, ${fork.created.addDirs[0]}`));
  assert.deepEqual([...files(parent), ...files(fork)], ["one", "one", "one two", "one two"]);
});
