// A conversation through account switches, forks and relaunches.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import {
  assertNothingPrivateMoved,
  defaultHome,
  filesWith,
  twoAccounts,
} from "../support/accounts.mjs";
import { Dialogue, linesOf } from "../support/dialogue.mjs";
import { assertMatches } from "../support/match.mjs";
import { gate, outOfQuota, run } from "../support/model/script.mjs";
import { CLAUDE, PORTABLE_AGENTS } from "../support/real-agents.mjs";
import { withRealAgents } from "../support/scenario.mjs";
import { eventually, patiently } from "../support/wait.mjs";

/** `body` also gets `accounts`, a `dialogue` on the second model, and helpers that check both. */
function withAccounts(name, params, body) {
  withRealAgents(PORTABLE_AGENTS, name, async (context) => {
    const { berth, row, agent, model } = context;
    const accounts = twoAccounts(context);
    const session = await berth.create(agent, { model: row.models[1].name, ...params });
    const on = ({ key }) => ({ key, model: row.models[1].wire });
    async function move({ session }, { name, account }) {
      const moved = await berth.json(["set", session.id, "--account", name]);
      assertMatches(moved, { account, status: "idle", pending: null, model: row.models[1].name });
      return moved;
    }
    await body({ ...context, accounts, session, dialogue: new Dialogue(session, model), on, move });
    assertNothingPrivateMoved(accounts);
  });
}

withAccounts(
  "a switch keeps the session and its history, there and back",
  { opId: "the-launch" },
  async ({ berth, model, session, dialogue, accounts, on, move }) => {
    const { work } = accounts;
    await dialogue.talk("apples", on(accounts.default));
    const { title: owed } = await session.get();
    assert.match(owed, /^(ask-apples|Scripted title)$/);
    await berth.json(["set", session.id, "--title", "Fruit basket"]);
    const hasTitle = ({ home }) => filesWith(home, "Fruit basket").length > 0;
    await eventually("the agent to store the title", () => hasTitle(accounts.default));

    const { conversation, number } = session.created;
    const same = { conversation, number, title: "Fruit basket", launchKey: "the-launch" };
    const { seq } = await session.get();
    assertMatches(await move(dialogue, work), { ...same, generation: 2 });
    assert.deepEqual(await session.changesOf("status", seq), ["relaunching", "idle"]);
    await dialogue.talk("pears", on(work));
    await eventually("the title to follow", () => hasTitle(work));

    const held = gate();
    const sent = await session.send(dialogue.expect("plums", held));
    await held.reached();
    const back = ["set", session.id, "--account", "default"];
    assertMatches(await berth.cli(back), { stderr: /--when-idle/ });
    const waiting = berth.spawn([...back, "--when-idle"]);
    await eventually("the switch to wait", async () => (await session.get()).pending);
    const queued = await session.send(dialogue.expect("figs"));
    held.release();
    await session.completes(sent, "reply-plums");
    assertMatches(await waiting.done(), { status: 0 });
    await session.completes(queued);
    await dialogue.check(on(accounts.default));

    const relaunched = await berth.json(["relaunch", session.id]);
    assertMatches(relaunched, { ...same, account: null, generation: 4, pending: null });
    await dialogue.talk("limes", on(accounts.default));
    assert.deepEqual(await session.changesOf("title"), [null, owed, "Fruit basket"]);

    model.on("One too many", [outOfQuota(Date.UTC(2100, 0, 1))]);
    assertMatches(await session.run("One too many"), { error: { cause: "quota" } });
    assertMatches(await session.get(), { account: null, generation: 4 });
    await move(dialogue, work);
    await session.completes(await session.send(dialogue.expect("dates")), "reply-dates");
    const request = await model.sees("ask-dates");
    assertMatches(request, on(work));
    assert.match(JSON.stringify(request.history), /apples.*pears.*figs.*limes.*One too many/);
  },
);

withAccounts(
  "forks have their own history on either account",
  { approvals: "deny", title: "The parent" },
  async ({ berth, model, session, dialogue: parent, accounts, on, move }) => {
    const { work } = accounts;
    await move(parent, work);
    await parent.talk("apples", on(work));
    await parent.talk("pears", on(work));
    const before = await session.get();

    const child = await parent.fork({ options: ["--name", "child"] });
    const inherited = { account: "work", approvals: "deny", cwd: berth.cwd, model: before.model };
    assertMatches(child.session.created, { ...inherited, name: "child", parent: session.id });
    assert.deepEqual(await child.session.transcript(), linesOf(["apples", "pears"]));
    const unused = await parent.fork();
    assertMatches(await session.get(), { ...before, seq: (await session.get()).seq });
    const held = gate();
    const sent = await session.send(parent.expect("plums", held));
    await held.reached();
    const early = await parent.fork({ at: 1 });
    held.release();
    await session.completes(sent);
    await parent.check(on(work));

    // The other home has seen none of their ancestors.
    await child.talk("figs", on(work));
    const grandchild = await child.fork();
    await grandchild.talk("limes", on(work));
    await move(grandchild, accounts.default);
    await grandchild.talk("dates", on(accounts.default));
    await move(unused, accounts.default);
    await unused.talk("melons", on(accounts.default));
    await early.talk("grapes", on(work));
    await move(early, accounts.default);
    await early.talk("lemons", on(accounts.default));

    // Taking a fork back must not put an older copy of its parent over the one that went on.
    await child.talk("quinces", on(work));
    await move(grandchild, work);
    await child.session.call("session/relaunch");
    await child.talk("cherries", on(work));

    const { sessions } = await berth.call("session/list");
    assert.equal(new Set(sessions.map(({ conversation }) => conversation)).size, 5);
    assert.deepEqual(await session.changesOf("title"), ["The parent"]);
    assert.match((await child.session.get()).title, /./);

    model.on("Work", [run("touch made")]);
    await grandchild.session.run("Work");
    await grandchild.session.event("ask.resolved", { decision: "deny", by: "policy" });
  },
);

/** Where there is a pipe named `hold`, the next launch waits until its writer closes it. */
const HELD_LAUNCH = `#!/bin/sh
if [ -p hold ]; then cat hold; fi
exec claude "$@"
`;

withRealAgents(
  [CLAUDE],
  "a fork lacks the turn that its parent takes while it launches",
  async ({ berth, row, agent, model }) => {
    const program = join(berth.root, "held-launch");
    fs.writeFileSync(program, HELD_LAUNCH, { mode: 0o700 });
    berth.configure(`agents.${row.name}`, { command: [program] });
    const parent = new Dialogue(await berth.create(agent), model);
    await parent.talk("apples");

    const pipe = join(berth.cwd, "hold");
    execFileSync("mkfifo", [pipe]);
    const forking = parent.session.call("session/fork");
    const hold = await patiently("the fork's launch", fs.promises.open(pipe, "w"));
    fs.rmSync(pipe);
    await parent.talk("pears");
    await eventually(
      "the turn to be stored",
      () => filesWith(defaultHome({ row, agent }), "reply-pears").length,
    );
    await hold.close();

    const fork = await berth.session((await forking).id);
    await new Dialogue(fork, model, ["apples"]).talk("plums");
  },
);
