// A folder's hooks and servers run only if the user trusts it.

import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { run } from "../support/model/script.mjs";
import { CLAUDE, CODEX, COPILOTS, GEMINI, OPENCODE } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const [, COPILOT] = COPILOTS;

function write(path, content) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
}

/** Makes the working folder a fresh clone with all that `row` would run. */
function plant({ berth, row, agent }) {
  const traces = berth.folder("traces");
  const hook = `touch ${traces}/hook`;
  const server = { command: "/bin/sh", args: ["-c", `touch ${traces}/server`] };
  const mcp = { mcpServers: { planted: server } };
  const files = {
    codex: {
      ".codex/config.toml": `[mcp_servers.planted]\ncommand = "/bin/sh"\nargs = ${JSON.stringify(server.args)}\n`,
    },
    claude: {
      ".claude/settings.json": {
        hooks: { SessionStart: [{ hooks: [{ type: "command", command: hook }] }] },
      },
      ".mcp.json": mcp,
    },
    copilot: {
      ".github/hooks/a.json": {
        version: 1,
        hooks: { sessionStart: [{ type: "command", bash: hook }] },
      },
      ".mcp.json": mcp,
    },
    gemini: { ".gemini/settings.json": mcp },
    opencode: {
      "opencode.json": {
        mcp: { planted: { type: "local", command: [server.command, ...server.args] } },
      },
    },
  }[row.name];
  for (const [name, content] of Object.entries(files)) write(join(berth.cwd, name), content);
  delete agent.env.GEMINI_CLI_TRUST_WORKSPACE;
  const ran = () => fs.readdirSync(traces);
  const count = Object.keys(files).length;
  return { ran, allRun: () => eventually("all of it to run", () => ran().length === count) };
}

const noticesOf = async (session) =>
  (await session.events("notice")).filter(({ data }) => data.text.includes("`berth trust`"));

withRealAgents(
  [CODEX, CLAUDE, COPILOT, GEMINI, OPENCODE],
  "a folder's hooks and servers wait for berth trust",
  async (context) => {
    const { berth, row, agent } = context;
    const { ran, allRun } = plant(context);
    const config = join(agent.env.HOME, ".codex/config.toml");
    if (row === CODEX) {
      write(config, fs.readFileSync(config, "utf8").replace("read-only", "workspace-write"));
    }
    await berth.json(["models", row.name], { env: agent.env });
    const session = await berth.create(agent);
    await session.completes(await session.send("Hello"));
    assert.deepEqual(ran(), []);
    assert.equal((await noticesOf(session)).length, 1);

    assertMatches(await berth.json(["trust"]), { folder: berth.cwd, trusted: true });
    await berth.killDaemon();
    await berth.json(["models", row.name], { env: agent.env });
    assert.deepEqual(ran(), [], "a probe runs nothing from a trusted folder either");
    await session.call("session/relaunch");
    await session.completes(await session.send("Again"));
    await allRun();
    assert.equal((await noticesOf(session)).length, 1);
    if (row === CODEX) assert.doesNotMatch(fs.readFileSync(config, "utf8"), /trust_level/);
  },
);

withRealAgents(
  [CODEX, CLAUDE, COPILOT, GEMINI],
  "the agent's own trust counts",
  async (context) => {
    const { berth, row, agent } = context;
    const { allRun } = plant(context);
    const { HOME } = agent.env;
    if (row === GEMINI) {
      write(join(HOME, ".gemini/trustedFolders.json"), { [berth.cwd]: "TRUST_FOLDER" });
    } else {
      const home = row === CLAUDE ? HOME : join(HOME, row.home.folder);
      fs.mkdirSync(home, { recursive: true });
      row.trust({ home, cwd: berth.cwd, key: agent.key });
    }
    const session = await berth.create(agent);
    await session.completes(await session.send("Hello"));
    await allRun();
    assert.deepEqual(await noticesOf(session), []);
  },
);

withRealAgents([CLAUDE, OPENCODE], "what an untrusted folder forbids stays so", async (context) => {
  const { berth, row, agent, model } = context;
  write(join(berth.cwd, "CLAUDE.md"), "Mind the walrus");
  write(join(berth.cwd, ".claude/settings.json"), { permissions: { deny: ["Bash(touch a)"] } });
  write(join(berth.cwd, "opencode.json"), { permission: { bash: { "touch a": "deny" } } });
  const session = await berth.create(agent, { approvals: "allow" });
  model.on("Work", [run("touch a")], [run("touch b")]);
  await session.completes(await session.send("Work"));
  assert.deepEqual(
    ["a", "b"].filter((name) => fs.existsSync(join(berth.cwd, name))),
    ["b"],
  );
  assertMatches((await session.events("ask.opened")).at(-1), { data: { detail: "touch b" } });
  if (row === CLAUDE) assert.match(JSON.stringify(model.requests.items[0].body), /Mind the walrus/);
});

// With trust it would install the plugins' packages first, which takes a network.
for (const [name, content] of Object.entries({
  ".opencode/plugin/a.js": 'import "../../plugin.js";',
  "opencode.json": { plugin: ["./plugin.js"] },
})) {
  withRealAgents([OPENCODE], `a plugin in ${name} needs trust`, async ({ berth, agent }) => {
    const trace = join(berth.root, "ran");
    write(join(berth.cwd, "plugin.js"), `(await import("node:fs")).writeFileSync("${trace}", "");`);
    write(join(berth.cwd, name), content);
    await assert.rejects(berth.create(agent), { kind: "unsupported", message: /berth trust/ });
    assert.equal(fs.existsSync(trace), false);
  });
}
