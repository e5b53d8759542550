// How the built-in agent reaches its model: TLS, proxies, retries, bad streams and providers.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { assertMatches } from "../support/match.mjs";
import { cut, overloaded, plan, say, think } from "../support/model/script.mjs";
import { DEFAULT_REPLY, LISTED_MODELS, ModelServer } from "../support/model/server.mjs";
import { BUILTIN, BUILTINS } from "../support/real-agents.mjs";
import { onRealAgents, withRealAgents } from "../support/scenario.mjs";
import { deferred, patiently } from "../support/wait.mjs";

const ON_MESSAGES = BUILTINS.filter((row) => row.wire === "messages");
const HI = `data: ${JSON.stringify({ choices: [{ delta: { content: "Hi" } }] })}\n\n`;

const withEnv = (agent, env) => ({ ...agent, env: { ...agent.env, ...env } });

function without(agent, names) {
  const kept = Object.entries(agent.env).filter(([name]) => !names.test(name));
  return { ...agent, env: Object.fromEntries(kept) };
}

/** Runs `body(url)` beside a server that answers with `handle`. */
async function serving(handle, body) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await body(`http://127.0.0.1:${server.address().port}`);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}

withRealAgents(BUILTINS, "TLS needs a certificate that is trusted", async (context) => {
  const { berth, row, agent } = context;
  const secure = await ModelServer.start(row.tools, { tlsFolder: berth.folder("tls") });
  try {
    const env = row.configure({ home: agent.env.HOME, url: secure.url, key: agent.key });
    const wary = await berth.create(withEnv(agent, env));
    const error = { cause: "network", message: /certificate.*SSL_CERT_FILE/ };
    assertMatches(await wary.run("Hello"), { outcome: "failed", error });
    assert.deepEqual(secure.requests.items, []);

    const session = await berth.create(
      withEnv(agent, { ...env, SSL_CERT_FILE: secure.certificate }),
    );
    await session.completes(await session.send("Hello"), DEFAULT_REPLY);
    assert.equal((await secure.sees("Hello")).key, agent.key);
  } finally {
    await secure.close();
  }
});

onRealAgents(BUILTINS, "a retry is shown, and Stop cuts its wait", async ({ session, model }) => {
  model.on("Once", [overloaded()], [say("Through")]);
  await session.completes(await session.send("Once"), "Through");
  await session.event("notice", { text: /HTTP 503: The server is overloaded; retry 1 of 3/ });

  // Any retry would get an answer, and complete the turn.
  model.on("Wait", [overloaded(60)], [say("Too late")]);
  model.on("Again");
  const sent = await session.send("Wait");
  await session.event("notice", { text: /in 60\.0 s/ });
  await session.stop();
  assertMatches(await session.ended(sent), { outcome: "interrupted" });
  await session.completes(await session.send("Again"), DEFAULT_REPLY);
  assert.equal(model.requests.items.length, 4);
});

withRealAgents(
  BUILTINS,
  "a cut or empty stream fails the turn",
  async ({ berth, agent, model }) => {
    const session = await berth.create(withEnv(agent, { BERTH_AGENT_RETRIES: "0" }));
    model.on("Cut", [say("Half"), cut()]);
    model.on("Empty", []);
    model.on("Again");
    assertMatches(await session.run("Cut"), { outcome: "failed", error: { cause: "network" } });
    assertMatches(await session.run("Empty"), {
      outcome: "failed",
      error: { message: /is empty/ },
    });
    await session.completes(await session.send("Again"), DEFAULT_REPLY);
    assert.deepEqual(model.refusals, []);
  },
);

onRealAgents(ON_MESSAGES, "thinking goes back signed, and prompts are cached", async (context) => {
  const { session, model } = context;
  model.on("Plan", [think("Hm"), plan([{ text: "Look", status: "pending" }])], [say("Planned")]);
  await session.completes(await session.send("Plan"), "Planned");

  const { body } = model.requests.items.at(-1);
  const cached = { cache_control: { type: "ephemeral" } };
  assertMatches(body, { thinking: { type: "adaptive" }, system: [cached] });
  assertMatches(body.tools.at(-1), cached);
  assertMatches(body.messages.slice(-2), [
    {
      content: [{ type: "thinking", thinking: "Hm", signature: "scripted" }, { type: "tool_use" }],
    },
    { content: [{ type: "tool_result", ...cached }] },
  ]);
  assert.deepEqual(model.refusals, []);
});

withRealAgents(BUILTINS, "a provider in the options wins over the variables", async (context) => {
  const { berth, row, agent, model } = context;
  const provider = {
    type: row.wire === "chat" ? "openai" : "anthropic",
    baseUrl: `${model.url}/v1`,
    apiKey: "dummy-key-of-the-options",
    headers: { "X-Team": "red" },
  };
  const session = await berth.create(agent, { options: { provider } });
  await session.completes(await session.send("Hello"), DEFAULT_REPLY);
  assertMatches(await model.sees("Hello"), { key: provider.apiKey, headers: { "x-team": "red" } });
});

withRealAgents([BUILTIN], "with no provider, the error says how to set one", async (context) => {
  const { berth, agent } = context;
  const program = `${agent.env.HOME}/bin/berth-agent`;
  const { env } = without(agent, /^OPENAI_/);
  const remedy = /OPENAI_API_KEY or ANTHROPIC_API_KEY.*--model scripted:FILE/;
  const { status, stderr } = await berth.cli(["-p", "Hello"], { program, env });
  assert.notEqual(status, 0);
  assert.match(stderr, remedy);
  await assert.rejects(berth.create({ ...agent, env }), { message: remedy });
});

withRealAgents([BUILTIN], "a base URL alone is enough", async ({ berth, agent, model }) => {
  const session = await berth.create(without(agent, /_KEY$|_MODEL$/));
  await session.completes(await session.send("Hello"), DEFAULT_REPLY);
  const request = await model.sees("Hello");
  assert.deepEqual([request.model, request.key], [LISTED_MODELS[0], undefined]);
});

withRealAgents([BUILTIN], "a redirect does not get the key", async ({ berth, agent, model }) => {
  const redirect = (request, response) =>
    response.writeHead(307, { location: model.url + request.url }).end();
  await serving(redirect, async (url) => {
    const session = await berth.create(withEnv(agent, { OPENAI_BASE_URL: url }));
    assertMatches(await session.run("Hello"), {
      outcome: "failed",
      error: { message: /redirect/ },
    });
    assert.deepEqual(model.requests.items, []);
  });
});

withRealAgents([BUILTIN], "calls go by the proxy, on one connection", async ({ berth, agent }) => {
  const seen = [];
  const proxy = (request, response) => {
    seen.push(`${request.url} from ${request.socket.remotePort}`);
    request.resume().on("end", () => response.end(`${HI}data: [DONE]\n\n`));
  };
  await serving(proxy, async (url) => {
    const env = { OPENAI_BASE_URL: "http://model.invalid/v1", http_proxy: url };
    const session = await berth.create(withEnv(agent, env));
    for (const text of ["One", "Two"]) await session.completes(await session.send(text), "Hi");
    assert.match(seen[0], /^http:\/\/model.invalid\/v1\/chat\/completions /);
    assert.deepEqual(seen, [seen[0], seen[0]]);
  });
});

withRealAgents([BUILTIN], "a stream left open after its end holds no turn", async (context) => {
  const { berth, agent } = context;
  const closed = deferred();
  const linger = (_, response) =>
    response.on("close", closed.resolve).write(`${HI}data: [DONE]\n\n`);
  await serving(linger, async (url) => {
    const session = await berth.create(withEnv(agent, { OPENAI_BASE_URL: url }));
    await session.completes(await session.send("Hello"), "Hi");
    await patiently("the agent to hang up", closed.promise);
  });
});
