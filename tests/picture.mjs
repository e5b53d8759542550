// Takes the README's picture: the real picker in tmux, on sessions whose agents are scripted.
//
//   tests/offline node tests/picture.mjs > docs/picker.svg

import { setTimeout as delay } from "node:timers/promises";
import { Berth } from "./support/berth.mjs";
import { drawScreen } from "./support/svg.mjs";
import { Terminal } from "./support/terminal.mjs";

const [COLUMNS, ROWS] = [116, 24];

function finish(turn, text) {
  turn.say(text);
  turn.end();
}

/** Title, agent, account, model, and what the agent does. */
const SESSIONS = [
  [
    "Retry failed webhooks",
    "codex",
    "work",
    "gpt-5.5",
    (turn) => turn.command("npm test -- webhooks").finish(""),
  ],
  [
    "Fix the rounding in tax",
    "claude",
    "work",
    "sonnet-5",
    (turn) =>
      turn
        .edit("src/tax.ts", "return Math.floor(net * rate);", "return Math.round(net * rate);")
        .ask(),
  ],
  [
    "Upgrade to Postgres 17",
    "codex",
    "work",
    "gpt-5.5",
    (turn) => turn.command("./migrate --target staging").ask(),
  ],
  [
    "Speed up the search page",
    "claude",
    "home",
    "sonnet-5",
    (turn) => finish(turn, "It now makes 2 queries, not 41."),
  ],
  [
    "Write the release notes",
    "copilot",
    undefined,
    "gpt-5.5",
    (turn) => turn.question("Is this 2.4 or 3.0?", ["2.4", "3.0"]),
  ],
  [
    "Find the flaky test",
    "codex",
    "home",
    "gpt-5.5",
    (turn) => turn.fail("The usage limit is reached."),
  ],
  [
    "Port the CSV importer",
    "claude",
    "work",
    "sonnet-5",
    (turn) => turn.command("cargo build").finish(""),
  ],
  [
    "Review the login change",
    "copilot",
    undefined,
    "gpt-5.5",
    (turn) => finish(turn, "No further findings."),
  ],
];

const berth = new Berth();
try {
  const agents = {};
  for (const name of ["codex", "claude", "copilot"]) {
    agents[name] = await berth.fake("codex", { name });
    for (const account of ["work", "home"]) {
      await berth.call("account/add", { agent: name, account });
    }
  }
  const cwd = berth.folder("home/shop");
  const sessions = [];
  for (const [title, agent, account, model, play] of SESSIONS) {
    const session = await berth.create(agents[agent], { title, account, model, cwd });
    await session.send(title);
    play(await agents[agent].nextTurn());
    sessions.push(session);
    await delay(3000); // So that the waiting times differ.
  }
  await sessions[0].send("Then update the changelog");
  await sessions[0].send("Open a pull request");
  await sessions[7].event("turn.ended");
  await sessions[7].call("session/seen");
  await Terminal.with(berth, async (terminal) => {
    terminal.resize(COLUMNS, ROWS);
    terminal.type("berth");
    await terminal.shows("3 asking  2 unread");
    process.stdout.write(drawScreen(terminal.screen({ colour: true }), COLUMNS));
  });
} finally {
  await berth.destroy();
}
