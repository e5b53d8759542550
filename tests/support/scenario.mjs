// How a test is declared. Each gets an installation of its own, which is verified after it.

import { test } from "node:test";
import { Berth } from "./berth.mjs";
import { PROTOCOLS } from "./fake/agent.mjs";
import { REAL_AGENTS } from "./real-agents.mjs";

function explain(t, berth) {
  for (const { seq, turn, subagent = "", type, data } of berth.events.items.slice(-25)) {
    t.diagnostic(`${seq} ${turn ?? "-"} ${subagent} ${type} ${JSON.stringify(data).slice(0, 240)}`);
  }
  for (const line of berth.log().split("\n").filter(Boolean).slice(-10)) {
    t.diagnostic(`log: ${line.slice(0, 240)}`);
  }
}

/** `body(berth)`. */
export function scenario(name, body) {
  test(name, async (t) => {
    const berth = new Berth();
    try {
      await body(berth);
      await berth.verify();
    } catch (error) {
      explain(t, berth);
      throw error;
    } finally {
      await berth.destroy();
    }
  });
}

/** `body({berth, fake, session})` on a new session of a fake agent that speaks `protocol`. */
export function onProtocol(protocol, name, body) {
  scenario(`${name} (${protocol})`, async (berth) => {
    const fake = await berth.fake(protocol);
    await body({ berth, fake, session: await berth.create(fake) });
  });
}

export function onEachProtocol(name, body) {
  for (const protocol of PROTOCOLS) onProtocol(protocol, name, body);
}

/** `body({berth, fake})`, for tests that create the session themselves. */
export function withEachProtocol(name, body) {
  for (const protocol of PROTOCOLS) {
    scenario(`${name} (${protocol})`, async (berth) => {
      await body({ berth, fake: await berth.fake(protocol) });
    });
  }
}

/** `body({berth, row, agent, model})` for each of `rows`, for tests that create the session. */
export function withRealAgents(rows, name, body) {
  for (const row of rows) {
    scenario(`${name} (${[row.label, row.wire].filter(Boolean).join(" on ")})`, async (berth) => {
      const agent = await berth.real(row);
      await body({ berth, row, agent, model: agent.model });
    });
  }
}

/** Like `withRealAgents`, with a new `session` too. `params(row)` adds to its creation. */
export function onRealAgents(rows, name, body, params = () => ({})) {
  withRealAgents(rows, name, async (context) => {
    const session = await context.berth.create(context.agent, params(context.row));
    await body({ ...context, session });
  });
}

export const withEachRealAgent = (...rest) => withRealAgents(REAL_AGENTS, ...rest);
export const onEachRealAgent = (...rest) => onRealAgents(REAL_AGENTS, ...rest);

/** Sends a message to a fake agent's session, and waits until the agent has it. */
export async function beginTurn(session, fake, text = "Begin", options = {}) {
  const sent = await session.send(text, options);
  return { sent, turn: await fake.nextTurn() };
}
