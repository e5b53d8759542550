import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { BIN, REPOSITORY } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { CLAUDE, REAL_AGENTS } from "../support/real-agents.mjs";
import { withEachRealAgent, withRealAgents } from "../support/scenario.mjs";

const read = (path) => fs.readFileSync(join(REPOSITORY, path), "utf8");

/** The agent's column of the table in docs/agents.md, as an object of booleans. */
function documentedCapabilities(agent) {
  const table = read("docs/agents.md").match(/^\| Capability .*\n(\|.*\n)+/m)[0];
  const cellsOf = (line) => line.split("|").map((cell) => cell.trim().replaceAll("`", ""));
  const [head, , ...rows] = table.trim().split("\n").map(cellsOf);
  assert.ok(head.includes(agent), `the table has a column for ${agent}`);
  const cells = rows.map((row) => [row[1], { yes: true, no: false }[row[head.indexOf(agent)]]]);
  return Object.fromEntries(cells);
}

function pinnedVersion({ program }) {
  if (!program) return read("CMakeLists.txt").match(/project\(berth VERSION (\S+)/)[1];
  const name = program.match(/^(@[^/]+\/)?[^/]+/)[0];
  return JSON.parse(read(`tests/node_modules/${name}/package.json`)).version.split("-")[0];
}

async function printed(berth, agent, ...args) {
  const { status, stdout, stderr } = await berth.cli(args, { env: agent.env });
  assert.equal(status, 0, stderr);
  return stdout;
}

withEachRealAgent(
  "berth agents gives the version and the documented capabilities",
  async (context) => {
    const { berth, row, agent, model } = context;
    const agents = JSON.parse(await printed(berth, agent, "agents", "--json"));
    const own = agents.find((entry) => entry.agent === row.name);
    assertMatches(own, {
      installed: true,
      program: row.program ? join(agent.env.HOME, "bin", row.label) : join(BIN, row.label),
      version: pinnedVersion(row),
      problem: undefined,
    });
    for (const { name } of REAL_AGENTS.filter((other) => other.program && other !== row)) {
      const entry = agents.find((listed) => listed.agent === name);
      assertMatches(entry, { installed: false, problem: /npm install/ });
    }

    const models = JSON.parse(await printed(berth, agent, "models", row.name, "--json"));
    const ids = models.map(({ id }) => id);
    assert.ok(ids.includes(row.listedModel ?? row.models[0].name), `${ids} has the model`);
    assert.deepEqual([await berth.journal(), model.requests.items], [[], []]);

    const session = await berth.create(agent);
    assert.equal(session.created.number, 1);
    assert.deepEqual(session.capabilities, own.capabilities);
    assert.deepEqual(own.capabilities, documentedCapabilities(row.name));
  },
);

withRealAgents([CLAUDE], "agents and models are listed for people too", async (context) => {
  const { berth, row, agent } = context;
  const agents = await printed(berth, agent, "agents");
  assert.match(agents, new RegExp(`^claude .*${pinnedVersion(row)}`, "m"));
  assert.match(await printed(berth, agent, "models", "claude"), new RegExp(row.listedModel));
  const missing = await berth.cli(["models", "codex"], { env: agent.env });
  assertMatches(missing, { status: 1, stderr: /npm install/ });
});

// opencode has models that need no account, so it is never signed out.
const withSignIn = REAL_AGENTS.filter((row) => row.signIn);

withRealAgents(withSignIn, "an agent that is signed out names the remedy", async (context) => {
  const { berth, row, agent } = context;
  row.signOut({ home: agent.env.HOME, env: agent.env });
  const { status, stderr } = await berth.cli(["new", row.name], { env: agent.env });
  assert.equal(status, 1);
  assert.match(stderr, /sign/i);
  assert.match(stderr, new RegExp(`[\`:] ?${row.signIn}\\b`));
  assertMatches(await berth.call("session/list", { all: true }), { sessions: [] });
});
