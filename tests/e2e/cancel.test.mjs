// What a cancel touches, through each bridge, on a fake agent.

import { CopilotClient, RuntimeConnection } from "@github/copilot-sdk";
import assert from "node:assert/strict";
import { AppClient } from "../support/app-server.mjs";
import { BERTH_COPILOT } from "../support/copilot-sdk.mjs";
import { Editor } from "../support/editor.mjs";
import { assertMatches } from "../support/match.mjs";
import { beginTurn, scenario } from "../support/scenario.mjs";
import { patiently } from "../support/wait.mjs";

// Each opens a session. `jam` starts an agent, and `follow` is a call that waits for that one.
const BRIDGES = {
  async acp(berth, fake) {
    const editor = await Editor.start(berth, ["acp", "--agent", fake.name], {});
    const place = { cwd: berth.cwd, mcpServers: [] };
    const { sessionId } = await editor.request("session/new", place);
    return {
      id: sessionId,
      editor,
      send: (text) => editor.prompt(sessionId, text),
      cancel: () => editor.cancel(sessionId),
      jam: () => editor.request("session/new", { ...place, sessionId: "jam" }),
      follow: () => editor.request("authenticate", { sessionId: "jam", methodId: "" }),
      close: () => editor.close(),
    };
  },

  async copilot(berth, fake) {
    const client = new CopilotClient({
      connection: RuntimeConnection.forStdio({ path: BERTH_COPILOT }),
      env: { ...berth.env, BERTH_AGENT: fake.name },
      workingDirectory: berth.cwd,
    });
    const session = await client.createSession({});
    const call = (method) => client.connection.sendRequest(method, { sessionId: "jam" });
    return {
      id: session.sessionId,
      send: (text) => session.send(text),
      cancel: () => session.abort(),
      jam: () => call("session.create"),
      follow: () => call("session.tools.set"),
      close: () => client.forceStop(),
    };
  },

  async "app-server"(berth, fake) {
    const client = AppClient.spawn(berth, fake);
    const threadId = await client.begin();
    const call = async (method, params) => {
      const { error } = await client.request(method, params);
      if (error) throw new Error(error.message);
    };
    return {
      id: threadId,
      send: (text) => call("turn/start", { threadId, input: [{ text }] }),
      cancel: () => call("turn/interrupt", { threadId, turnId: "" }),
      jam: () => call("model/list", {}),
      follow: () => call("model/list", {}),
      close: () => client.close(),
    };
  },
};

function onBridges(names, name, body) {
  for (const kind of names) {
    scenario(`${name} (${kind})`, async (berth) => {
      const fake = await berth.fake("acp");
      const bridge = await BRIDGES[kind](berth, fake);
      try {
        await body({ berth, fake, bridge, session: await berth.session(bridge.id) });
      } finally {
        await bridge.close();
      }
    });
  }
}

const ALL = Object.keys(BRIDGES);

onBridges(ALL, "a cancel leaves other clients' work alone", async ({ fake, bridge, session }) => {
  const { sent, turn } = await beginTurn(session, fake);
  const theirs = await session.send("Theirs");
  await bridge.cancel();
  const sending = Promise.allSettled([bridge.send("Mine")]);
  const { message } = (await session.event("message.accepted", { text: "Mine" })).data;
  await bridge.cancel();
  await session.event("message.changed", { message, state: "withdrawn" });
  await sending;
  assertMatches(await session.get(), { status: "working", queued: 1, held: 0 });
  fake.onTurn((next) => next.end());
  turn.end();
  await session.completes(sent);
  await session.completes(theirs);
});

onBridges(ALL, "a cancel stops its own turn, past 512 calls", async (context) => {
  const { fake, bridge, session } = context;
  const sending = bridge.send("Mine");
  await fake.nextTurn();
  const held = fake.hold(fake.methods.start);
  const jam = [bridge.jam()];
  const start = await held.arrived();
  while (jam.length < 520) jam.push(bridge.follow());
  const ended = Promise.allSettled(jam);
  await assert.rejects(patiently("a refusal", jam.at(-1)), /512 calls/);
  await bridge.cancel();
  await session.event("turn.ended", { outcome: "interrupted" });
  start.proceed();
  await Promise.all([sending, ended]);
});

onBridges(["acp"], "a cancelled editor leaves another client's ask open", async (context) => {
  const { fake, bridge, session } = context;
  const { sent, turn } = await beginTurn(session, fake);
  const ask = turn.command("make").ask();
  (await bridge.editor.nextAsk()).reply({ outcome: { outcome: "cancelled" } });
  const prompt = bridge.send("Mine");
  await session.event("message.accepted", { text: "Mine" });
  await bridge.cancel();
  assertMatches(await prompt, { stopReason: "cancelled" });
  await session.decide(await session.nextAsk(), "allow");
  assert.equal(await ask.decision(), "allow");
  turn.end();
  await session.completes(sent);
});
