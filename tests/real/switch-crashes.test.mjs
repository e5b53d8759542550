// The daemon is killed at each step of an account switch in turn.

import assert from "node:assert/strict";
import { twoAccounts } from "../support/accounts.mjs";
import { Dialogue } from "../support/dialogue.mjs";
import { Launches } from "../support/launches/launches.mjs";
import { assertMatches } from "../support/match.mjs";
import { gate } from "../support/model/script.mjs";
import { ended, freeze, kill, thaw } from "../support/processes.mjs";
import { PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

/** Kills the daemon after `action`, of which it has seen nothing. */
async function killAfter(berth, action) {
  const daemon = await berth.daemonPid();
  await berth.disconnect();
  await freeze(daemon);
  await action();
  kill(daemon);
  await ended(daemon);
}

/** Each asks for the switch, kills the daemon at its step, and lets the switch go on. */
const STEPS = {
  async stored({ berth, session, dialogue, request }) {
    const held = gate();
    await session.send(dialogue.expect("meanwhile", held));
    await held.reached();
    await request({ whenIdle: true });
    await berth.killDaemon();
    assertMatches(await session.get(), { status: "working", pending: { account: /./ } });
    held.release();
  },

  async ending({ berth, session, request }) {
    const keeper = session.keeperPid();
    await freeze(keeper);
    await request();
    await berth.killDaemon();
    thaw(keeper);
  },

  async ended({ berth, session, launches, request }) {
    const [keeper, old] = [session.keeperPid(), launches.pids.at(-1)];
    await freeze(keeper);
    await request();
    await killAfter(berth, () => {
      thaw(keeper);
      return ended(old);
    });
  },

  async launching({ berth, launches, request }) {
    const [launch] = await Promise.all([launches.hold("launching"), request()]);
    await berth.killDaemon();
    assertMatches(await berth.json(["ls"]), [{ status: "relaunching" }]);
    launch.go();
  },

  async ready({ berth, session, launches, request }) {
    const [launch] = await Promise.all([launches.hold("replying"), request()]);
    assertMatches(await session.get(), { status: "relaunching" });
    await killAfter(berth, async () => {
      const ready = launches.hold("ready");
      launch.go();
      (await ready).go();
    });
  },

  async committed({ berth, session, request }) {
    await request();
    await session.reaches("idle");
    await berth.killDaemon();
  },
};

/** Like STEPS, but the new account's agent does not start. */
const FAILING_STEPS = {
  async failed({ berth, launches, request }) {
    const [launch] = await Promise.all([launches.hold("launching"), request()]);
    await killAfter(berth, () => {
      launch.fail("this account is broken");
      return ended(launches.pids.at(-1));
    });
  },

  async rollback({ berth, session, launches, request, retry }) {
    const [launch] = await Promise.all([launches.hold("launching"), request()]);
    const second = launches.hold("launching");
    launch.fail("this account is broken");
    const rollback = await second;
    await berth.killDaemon();
    const refused = assert.rejects(retry(), /stays on the account/);
    assertMatches(await session.get(), { status: "relaunching" });
    rollback.go();
    await refused;
  },
};

withRealAgents(
  PORTABLE_AGENTS,
  "a switch has one effect wherever the daemon dies",
  async (context) => {
    const { berth, row, agent, model } = context;
    let [here, there] = Object.values(twoAccounts(context));
    const launches = await Launches.watch(berth, row);
    const session = await berth.create(agent, { model: row.models[1].name });
    const dialogue = new Dialogue(session, model);
    await dialogue.talk("first");

    for (const [step, crash] of Object.entries({ ...STEPS, ...FAILING_STEPS })) {
      const { generation } = await session.get();
      const params = { session: session.id, account: there.name, opId: step };
      const retry = () => berth.call("session/update", params);
      let first;
      async function request(more) {
        const client = await berth.client();
        first = client.call("session/update", Object.assign(params, more)).catch((error) => error);
        await eventually("the switch to be stored", async () => (await session.get()).pending);
      }
      await crash({ berth, session, dialogue, launches, request, retry });
      await first;

      const fails = step in FAILING_STEPS;
      if (fails) {
        await session.reaches("idle");
        const notices = (await session.events("notice")).map(({ data }) => data.text);
        assert.match(notices.at(-1), new RegExp(`stays on the account ${here.name}.*is broken`));
      } else {
        assertMatches(await retry(), { account: there.account });
        assertMatches(await retry(), { replayed: true });
        [here, there] = [there, here];
      }

      await dialogue.talk(step, { key: here.key, model: row.models[1].wire });
      const expected = generation + (fails ? 2 : 1);
      assertMatches(await session.get(), {
        status: "idle",
        pending: null,
        account: here.account,
        conversation: session.created.conversation,
        generation: expected,
      });
      assertMatches(
        { step, launched: launches.pids.length, live: launches.live, most: launches.mostAtOnce },
        { launched: expected, live: [launches.pids.at(-1)], most: 1 },
      );
    }
  },
);
