// The examples, as scripts/build-examples built them on the installed package.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { say } from "../support/model/script.mjs";
import { REPOSITORY } from "../support/paths.mjs";
import { CODEX } from "../support/real-agents.mjs";
import { scenario } from "../support/scenario.mjs";

const BUILT = join(REPOSITORY, "build/examples");

function example(berth, name, args, options) {
  const program = join(BUILT, name);
  assert.ok(fs.existsSync(program), `there is no ${program}: run scripts/build-examples`);
  return berth.cli(args, { program, ...options });
}

async function output(...call) {
  const { status, stdout, stderr } = await example(...call);
  assert.equal(status, 0, stderr);
  return stdout;
}

/** The arguments for the built-in agent on a scripted model. */
function scripted(berth, ...rules) {
  fs.writeFileSync(join(berth.cwd, "script.json"), JSON.stringify({ rules }));
  return ["builtin", "scripted:script.json"];
}

const HELLO = { when: "Say hello", replies: [{ text: "Hello there." }] };

for (const way of ["installed", "pkg-config"]) {
  scenario(`hello starts the daemon that came with the library (${way})`, async (berth) => {
    assert.equal(await output(berth, `${way}/hello`, scripted(berth, HELLO)), "Hello there.\n");
    const daemon = fs.readlinkSync(`/proc/${await berth.daemonPid()}/exe`);
    assert.equal(daemon, fs.realpathSync(join(BUILT, "prefix/bin/berthd")));
  });
}

scenario("a fetched SDK builds a daemon, or else takes the one on PATH", async (berth) => {
  const plan = fs.readFileSync(join(BUILT, "fetched/plan.txt"), "utf8");
  assert.match(plan, /-o \S*berth-build\/bin\/berthd /);
  assert.doesNotMatch(plan, /_test/);

  const args = scripted(berth, HELLO);
  const { status, stderr } = await example(berth, "fetched/hello", args, { env: { PATH: "/no" } });
  assert.equal(status, 1);
  assert.match(stderr, /put berthd on PATH, or set ClientOptions::daemon/);
  const env = { PATH: join(BUILT, "prefix/bin") };
  assert.equal(await output(berth, "fetched/hello", args, { env }), "Hello there.\n");
});

scenario("streaming prints the text, and not the reasoning", async (berth) => {
  const agent = scripted(berth, { replies: [{ thinking: "Hm.", text: "One two three" }] });
  assert.equal(await output(berth, "installed/streaming", [...agent, "Count"]), "One two three\n");
});

scenario("host_tool runs its tool only when the user allows it", async (berth) => {
  const calls = [{ name: "count_stock", arguments: { part: "bolt" } }];
  const agent = scripted(berth, { replies: [{ calls }, { text: "Counted." }] });
  const allowed = await output(berth, "installed/host_tool", agent, { input: "y\n" });
  assert.match(allowed, /Allow\? \[y\/N\] Counting: bolt\nCounted\.\n$/);
  const denied = await output(berth, "installed/host_tool", agent, { input: "n\n" });
  assert.match(denied, /Allow\? \[y\/N\] Counted\.\n$/);
});

scenario("review gives each of two agents the other's answer", async (berth) => {
  const { env, model } = await berth.real(CODEX);
  model.on("Name a prime", [say("Seven")]);
  model.on("Nine", [say("Nine is three squared")]);
  const builtin = scripted(
    berth,
    { when: "Seven", replies: [{ text: "Seven is right" }] },
    { when: "Name a prime", replies: [{ text: "Nine" }] },
  );
  assert.equal(
    await output(berth, "installed/review", ["Name a prime", "codex", "", ...builtin], { env }),
    "codex on builtin: Nine is three squared\nbuiltin on codex: Seven is right\n",
  );
});
