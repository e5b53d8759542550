// What agents tell beside their turns' items, where the real ones cannot be made to on demand.

import assert from "node:assert/strict";
import { assertMatches } from "../support/match.mjs";
import { isAlive, kill } from "../support/processes.mjs";
import { beginTurn, onProtocol, scenario } from "../support/scenario.mjs";
import { Feed } from "../support/wait.mjs";

const VISIT = { mode: "url", message: "Sign in", url: "https://example.test/in" };

onProtocol("codex", "two rate limits are kept apart", async ({ session, fake }) => {
  for (const [limitId, usedPercent] of [
    ["codex", 100],
    ["spark", 3],
  ]) {
    const rateLimits = { limitId, primary: { usedPercent } };
    fake.process.send({ method: "account/rateLimits/updated", params: { rateLimits } });
  }
  const limits = [
    { name: "primary", usedPercent: 100 },
    { name: "spark primary", usedPercent: 3 },
  ];
  await session.event("limits.changed", { limits });
});

onProtocol("codex", "warnings and reviews are notices", async ({ session, fake }) => {
  assertMatches(fake.process.calls("thread/start"), [{ params: { approvalsReviewer: "user" } }]);
  const { sent, turn } = await beginTurn(session, fake);
  const review = { review: { status: "approved" }, action: { command: "rm x" } };
  for (const [method, params, text] of [
    ["guardianWarning", { message: "Risky" }, /Risky/],
    ["deprecationNotice", { summary: "Outdated" }, /Outdated/],
    ["item/autoApprovalReview/completed", review, /rm x: approved/],
    ["item/completed", { item: { type: "contextCompaction", id: "c" } }, /compacted/],
  ]) {
    turn.notify(method, params);
    await session.event("notice", { text });
  }
  turn.end();
  assertMatches(await session.completes(sent), { items: [] });
});

for (const [protocol, method, params] of [
  ["codex", "mcpServer/elicitation/request", VISIT],
  ["claude", "elicitation", VISIT],
  ["acp", "elicitation/create", VISIT],
]) {
  onProtocol(protocol, "a sign-in by URL is a notice", async ({ session, fake }) => {
    assertMatches(await fake.process.request(method, params).reply(), {
      result: { action: "cancel" },
    });
    await session.event("notice", { text: /open https:..example.test.in/ });
  });
}

onProtocol("claude", "a refusal and its fallback show", async ({ session, fake }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const system = (subtype, fields) => fake.process.send({ type: "system", subtype, ...fields });
  system("vcs_state_changed", {});
  system("model_refusal_fallback", { scope: "local", fallback_model: "aside", content: "Aside" });
  system("model_refusal_fallback", { fallback_model: "large", content: "Switched" });
  turn.end({ is_error: true, terminal_reason: "api_error", stop_reason: "refusal", result: "No" });
  assertMatches(await session.ended(sent), { error: { cause: "refusal" }, items: [] });
  assert.deepEqual(await session.changesOf("model"), [null, "small", "large"]);
});

scenario("Claude Code's own watchers do not hold parking off", async (berth) => {
  berth.configure("sessions", { park_after: 1 });
  const fake = await berth.fake("claude");
  const session = await berth.create(fake);
  const tasks = [{ task_id: "w", ambient: true }];
  fake.process.send({ type: "system", subtype: "background_tasks_changed", tasks });
  await session.reaches("parked");
});

for (const protocol of ["acp", "claude"]) {
  scenario(`what has left the agent holds parking off (${protocol})`, async (berth) => {
    berth.configure("sessions", { park_after: 1 });
    const fake = await berth.fake(protocol);
    const session = await berth.create(fake);
    const { sent, turn } = await beginTurn(session, fake);
    const command = ["sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!"];
    const server = Number((await fake.process.run(command)).stdout);
    turn.end();
    await session.completes(sent);
    await (await berth.create(fake)).reaches("parked");
    assert.equal(isAlive(server), true);
    assertMatches(await session.get(), { status: "idle" });
    kill(server);
    await session.reaches("parked");
  });
}

onProtocol("copilot", "a compaction that failed says so", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  turn.event("session.compaction_complete", { success: false, error: "Too busy" });
  await session.event("notice", { text: /could not be compacted: Too busy/ });
});

onProtocol("acp", "a model that the agent moves to is shown", async ({ session, fake }) => {
  const { turn } = await beginTurn(session, fake);
  const configOptions = [{ id: "model", category: "model", currentValue: "large" }];
  turn.update("config_option_update", { configOptions });
  await session.event("session.changed", { model: "large" });
});

scenario("paged lists are read to their end", async (berth) => {
  const paged =
    (key, entry) =>
    ({ params, reply }) => {
      const page = Number(params.cursor ?? 0);
      reply({ [key]: [entry(`n${page}`)], nextCursor: page < 2 ? `${page + 1}` : null });
    };
  const codex = await berth.fake("codex");
  codex.handle(
    "model/list",
    paged("data", (model) => ({ model })),
  );
  assert.match((await berth.cli(["models", codex.name])).stdout, /n0[^]*n1[^]*n2/);

  const acp = await berth.fake("acp");
  const agentCapabilities = { loadSession: true, sessionCapabilities: { list: {} } };
  acp.handle("initialize", (call) => call.reply({ protocolVersion: 1, agentCapabilities }));
  acp.handle(
    "session/list",
    paged("sessions", (sessionId) => ({ sessionId, cwd: berth.cwd })),
  );
  const { stdout } = await berth.cli(["import", acp.name]);
  for (const id of ["n0", "n1", "n2"]) assert.ok(stdout.includes(id), stdout);
});

scenario("usage marks the figures that leave something out", async (berth) => {
  const fake = await berth.fake("acp");
  fake.handle("initialize", (call) =>
    call.reply({ protocolVersion: 1, agentInfo: { name: "OpenCode" } }),
  );
  const session = await berth.create(fake);
  for (const amount of [0.002, null]) {
    fake.handle("session/prompt", ({ params: { sessionId }, process, reply }) => {
      const update = (update) =>
        process.send({ method: "session/update", params: { sessionId, update } });
      update({ sessionUpdate: "tool_call", toolCallId: "c", status: "completed" });
      update({ sessionUpdate: "usage_update", cost: { amount, currency: "USD" } });
      reply({ stopReason: "end_turn", usage: { inputTokens: 7, outputTokens: 2 } });
    });
    assertMatches(await session.run("Work"), { usage: { partial: true } });
  }
  assert.match((await berth.cli(["usage"])).stdout, /14\+ .* 4\+ +\$0\.002\+/);
});

onProtocol("acp", "programs that share a session each keep their tools", async (context) => {
  const { berth, session, fake } = context;
  const share = (client, name) =>
    session.call("tool/set", { client, shared: true, tools: [{ name, skipPermission: true }] });
  const first = await berth.client(new Feed());
  const { subscription } = await first.call("event/subscribe", { client: "one" });
  await share("one", "weather");
  assertMatches(await share("two", "time"), { tools: ["weather", "time"] });

  const { turn } = await beginTurn(session, fake);
  const result = session.call("tool/call", { name: "weather" });
  const { data } = await session.event("tool.called", { name: "weather", client: "one" });
  await session.call("tool/answer", { call: data.call, text: "Sleet" });
  await result;
  turn.end();

  await first.call("event/unsubscribe", { subscription });
  assertMatches(await share("two", "time"), { tools: ["time"] });
});
