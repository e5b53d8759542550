import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { edit, limits, plan, read, run, say, think, usage } from "../support/model/script.mjs";
import { REAL_AGENTS } from "../support/real-agents.mjs";
import { onEachRealAgent, onRealAgents } from "../support/scenario.mjs";

const allowAll = () => ({ approvals: "allow" });

onEachRealAgent(
  "reasoning, text, usage, cost and limits arrive",
  async ({ row, session, model }) => {
    const window = { usedPercent: 42, windowMinutes: 300, resetsAt: Date.UTC(2099, 0, 1) };
    const tokens = usage({ input: 100, cached: 40, output: 20, reasoning: 7 });
    const costs = [];
    // The second turn shows that usage is the turn's own, not a running total.
    for (const prompt of ["Hello", "Once more"]) {
      model.on(prompt, [limits(window), think("Let me ", "see"), say("Hi ", "thère 😀"), tokens]);
      const end = await session.run(prompt);
      const reasoningTokens = row.reports.reasoningTokens ? 7 : undefined;
      assertMatches(end, {
        items: [
          { kind: "reasoning", text: row.reports.headedThoughts ? /Let me.*see/s : "Let me see" },
          { kind: "text", text: "Hi thère 😀" },
        ],
        usage: { inputTokens: 100, cachedInputTokens: 40, outputTokens: 20, reasoningTokens },
      });
      costs.push(end.usage.costUsd);
    }
    if (row.reports.cost)
      assert.ok(costs[0] > 0 && Math.abs(costs[1] - costs[0]) < 1e-9, `${costs}`);
    else assert.deepEqual(costs, [undefined, undefined]);
    assertMatches((await session.get()).limits, row.reports.limits ? [window] : []);
  },
);

onEachRealAgent(
  "a command has its output and exit code",
  async ({ row, session, model }) => {
    model.on("Work", [run("echo one; echo two; exit 3")]);
    const { items } = await session.completes(await session.send("Work"));
    assertMatches(items[0], { kind: "tool", title: /./, text: /^one *\ntwo\n?$/ });
    const details = { command: /echo one/, exitCode: 3 };
    assertMatches(
      items[0],
      row.reports.commands ? details : { title: /echo one/, exitCode: undefined },
    );
  },
  allowAll,
);

onEachRealAgent("a file change shows its diff", async ({ berth, row, session, model }) => {
  const path = join(berth.cwd, "notes.txt");
  fs.writeFileSync(path, "first\nold\nlast\n");
  // An agent with a `read` step refuses to edit a file that it has not read.
  model.on("Edit", ...(row.tools.read ? [[read(path)]] : []), [edit(path, "old", "new")]);
  const sent = await session.send("Edit");
  const diff = /^-old\n(\\.*\n)?\+new$/m;
  const ask = await session.nextAsk();
  assert.match(ask.detail, diff);

  await session.decide(ask, "allow");
  const { items } = await session.completes(sent);
  assertMatches(items.at(-2), {
    kind: "file_change",
    status: "completed",
    changes: [{ path, diff }],
  });
  assert.equal(fs.readFileSync(path, "utf8"), "first\nnew\nlast\n");
});

onRealAgents(
  REAL_AGENTS.filter((row) => row.tools.plan),
  "a plan has its steps, or shows as a tool call",
  async ({ row, session, model }) => {
    const steps = [
      { text: "Read", status: "completed" },
      { text: "Write", status: "in_progress" },
    ];
    model.on("Make a plan", [plan(steps)]);
    const { items } = await session.completes(await session.send("Make a plan"));
    const expected = row.reports.plans ? { kind: "plan", steps } : { kind: "tool", text: /Write/ };
    assertMatches(
      items.filter((item) => item.kind !== "text"),
      [expected],
    );
  },
);
