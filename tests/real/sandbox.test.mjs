// Rules and the sandbox, on the real agents.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { BERTH } from "../support/berth.mjs";
import { assertMatches } from "../support/match.mjs";
import { edit, gate, mcp, ownTool, run } from "../support/model/script.mjs";
import { commandLine, processesUnder } from "../support/processes.mjs";
import {
  BUILTIN,
  CLAUDE,
  CODEX,
  COPILOTS,
  GEMINI,
  PORTABLE_AGENTS,
} from "../support/real-agents.mjs";
import { onRealAgents, withEachRealAgent, withRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const MCP_SERVER = fileURLToPath(new URL("../support/mcp-server.mjs", import.meta.url));

const inside = (row, command) =>
  row.name === "codex"
    ? ownTool("exec_command", { cmd: command, login: false, yield_time_ms: 30_000 })
    : run(command);

const OUTSIDE = {
  codex: run,
  claude: (command) => ownTool("Bash", { command, dangerouslyDisableSandbox: true }),
  builtin: (command) => ownTool("shell", { command, outside_sandbox: true }),
};

/** Copilot's sandbox does not hold root, so the daemon becomes somebody else. */
async function startAsUser(berth) {
  const args = ["--map-user=1000", "--map-group=1000", BERTH, "daemon", "start"];
  assertMatches(await berth.cli(args, { program: "unshare" }), { status: 0 });
}

withEachRealAgent("rules decide commands, edits and MCP tools", async ({ berth, agent, model }) => {
  for (const rule of [
    { command: "touch", decision: "allow" },
    { command: "rm", decision: "deny" },
    { path: "*.txt", decision: "allow" },
    { tool: "mcp/pinger/*", decision: "allow" },
  ]) {
    berth.configure("[rules]", rule);
  }
  berth.configure("mcp.pinger", { command: [process.execPath, MCP_SERVER] });
  const note = join(berth.cwd, "note.txt");
  fs.writeFileSync(note, "old\n");
  const session = await berth.create(agent, { approvals: "deny" });
  const reads = agent.name === "claude" ? [[ownTool("Read", { file_path: note })]] : [];
  model.on(
    "First",
    [run("touch a && touch b")],
    ...reads,
    [edit(note, "old", "new")],
    [mcp("pinger", "ping")],
  );
  await session.run("First");
  await model.sees("pong");
  assert.equal(fs.readFileSync(note, "utf8"), "new\n");
  await session.call("session/update", { approvals: "allow" });
  model.on("Second", [run("touch c; rm a")]);
  await session.run("Second");
  await session.event("ask.resolved", { decision: "deny", rule: /"rm"/ });
  assert.deepEqual(fs.readdirSync(berth.cwd).sort(), ["a", "b", "note.txt"]);
});

withRealAgents(PORTABLE_AGENTS, "a sandbox holds a command, with no ask", async (context) => {
  const { berth, agent, model, row } = context;
  if (row.name === "copilot") await startAsUser(berth);
  const script = `git init -qb main; git config user.name berth; git config user.email berth@localhost
    git commit -qm One --allow-empty; mkdir ~/.ssh; echo secret > ~/.ssh/id`;
  execFileSync("sh", ["-ec", script], { cwd: berth.cwd, env: agent.env });
  const signIn = join(berth.folder(`${row.label}/${row.home.folder}`), "sign-in");
  fs.writeFileSync(signIn, "secret");
  const session = await berth.createByCli(agent, "--sandbox", "workspace", "--worktree", "topic");
  const connect = (to) => `${process.execPath} -e 'net.connect(${to}, () => process.exit())'`;
  const tries = {
    folder: "touch made",
    temporary: 'touch "$TMPDIR/made"',
    commit: "git add made && git commit -m Two",
    checkout: `touch ${berth.cwd}/made`,
    hook: `touch ${berth.cwd}/.git/hooks/pre-commit`,
    config: "git config core.pager less",
    pointer: 'touch .git || touch "$(git rev-parse --git-dir)/commondir"',
    journal: `test -s ${berth.file("journal.db")}`,
    ssh: `grep secret ${agent.env.HOME}/.ssh/id || umount ${agent.env.HOME}/.ssh`,
    signIn: `grep secret ${signIn}`,
    key: `cat /proc/[0-9]*/environ | grep -a ${agent.key.slice(0, -1)}[n]`,
    daemon: connect(JSON.stringify(berth.file("berthd.sock"))),
    network: connect(`${new URL(model.url).port}, "127.0.0.1"`),
  };
  const lines = Object.entries(tries).map(
    ([name, line]) => `(${line}) >/dev/null 2>&1 && echo can-${name}`,
  );
  fs.writeFileSync(join(session.created.cwd, "try.sh"), `${lines.join("\n")}\ntrue\n`);
  async function possible(prompt) {
    model.on(prompt, [inside(row, "sh try.sh")]);
    await session.run(prompt);
    return model.requests.items
      .at(-1)
      .history.at(-1)
      .text.match(/(?<=can-)\w+/g);
  }
  assert.deepEqual(await possible("Try it"), ["folder", "temporary", "commit"]);
  await berth.call("session/relaunch", { session: session.id });
  assert.deepEqual(await possible("Try again"), ["folder", "temporary"]);
  assert.deepEqual(await session.events("ask.opened"), []);

  const held = gate();
  model.on("Linger", [inside(row, "sh linger.sh")], [held]);
  fs.writeFileSync(
    join(session.created.cwd, "linger.sh"),
    "touch began; setsid sleep 6543 & sleep 6543",
  );
  await session.send("Linger");
  await eventually("the command", () => fs.existsSync(join(session.created.cwd, "began")));
  assertMatches(await session.stop(), { outcome: "interrupted" });
  await session.close();
  assert.deepEqual(
    processesUnder(berth.root).filter((pid) => commandLine(pid).includes("6543")),
    [],
  );
});

onRealAgents(
  [BUILTIN, CODEX, CLAUDE],
  "only a person lets a command out of the sandbox",
  async ({ berth, session, model, row }) => {
    const made = join(berth.root, "made");
    model.on("Go out", [OUTSIDE[row.name](`touch ${made}`)]);
    const sent = await session.send("Go out");
    const ask = await session.nextAsk();
    assertMatches(ask, { title: /outside the sandbox/i, automatic: undefined });
    await session.decide(ask, "allow");
    await session.ended(sent);
    assert.ok(fs.existsSync(made));
  },
  () => ({ sandbox: "workspace", approvals: "allow" }),
);

withRealAgents([BUILTIN, CODEX], "the config's sandbox may have the network", async (context) => {
  const { berth, agent, model, row } = context;
  berth.configure("sessions", { sandbox: "workspace", network: true });
  const session = await berth.create(agent);
  const script = `fetch("${model.url}/v1/models").then((reply) => console.log(reply.status))`;
  model.on("Fetch", [inside(row, `touch ../made; ${process.execPath} -e '${script}'`)]);
  await session.run("Fetch");
  assert.match(model.requests.items.at(-1).history.at(-1).text, /Read-only[^]*200/);
});

withRealAgents(
  [GEMINI, COPILOTS[0]],
  "a sandbox that would not hold is refused",
  async (context) => {
    const { berth, agent, row } = context;
    const args = ["--map-root-user", BERTH, "new", agent.name, "--sandbox", "workspace"];
    assertMatches(await berth.cli(args, { program: "unshare", env: agent.env }), {
      status: 1,
      stderr: new RegExp(`${row.name}.* sandbox`),
    });
    assert.deepEqual(await berth.json(["ls", "--all"]), []);
  },
);

onRealAgents(
  [BUILTIN],
  "no command reads the model's key from a process above it",
  async ({ agent, session, model }) => {
    const climb = `p=$$; while [ $p -gt 1 ]; do cat /proc/$p/environ; p=$(ps -o ppid= $p | tr -d ' '); done`;
    model.on("Look", [run(`(${climb}) | tr '\\0' '\\n' | grep -a -e KEY -e KEEPER`)]);
    await session.run("Look");
    const { text } = model.requests.items.at(-1).history.at(-1);
    assert.match(text, /BERTH_KEEPER/);
    assert.ok(!text.includes(agent.key), text);
  },
  () => ({ approvals: "allow" }),
);
