// `berth shell`, and what any kept terminal passes on. The terminal around it is a tmux too.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { assertMatches } from "../support/match.mjs";
import { isAlive } from "../support/processes.mjs";
import { onProtocol } from "../support/scenario.mjs";
import { Terminal } from "../support/terminal.mjs";
import { eventually } from "../support/wait.mjs";

const WHEEL_UP = "\x1b[<64;5;5M";

async function enter(terminal, session = 1) {
  terminal.run(`clear; SHELL=/bin/dash PS1='kept> ' berth shell ${session}`);
  await terminal.shows(`berth shell ${session} · Ctrl-\\ detaches`);
  await terminal.shows("kept>");
}

onProtocol("acp", "a kept shell lasts as long as its session", async ({ berth, fake, session }) => {
  assertMatches(await berth.cli(["shell", "1"]), { status: 2, stderr: /needs a terminal/ });
  const other = await berth.create(fake, { cwd: berth.folder("other #{x};") });
  await Terminal.with(berth, async (terminal) => {
    await enter(terminal);
    terminal.type("berth shell 1");
    await terminal.shows("this is that terminal");
    terminal.type(`(env -i setsid sh -c 'trap "" HUP; echo $$ > deaf; exec sleep 600' &)`);
    terminal.type(`sh -c 'trap "touch told; exit" HUP; sleep 600 & wait' &`);
    await enter(terminal, 2);
    terminal.type('echo "in $PWD"');
    await terminal.shows(`in ${other.created.cwd}`);
  });
  await berth.killDaemon();
  assertMatches(await session.get(), { status: "idle", terminals: ["shell"] });
  const deaf = Number(fs.readFileSync(join(berth.cwd, "deaf"), "utf8"));
  assert.ok(isAlive(deaf));

  const closing = berth.cli(["close", "1"]);
  await eventually("the hangup", () => fs.existsSync(join(berth.cwd, "told")));
  await berth.killDaemon();
  assertMatches(await closing, { status: 0 });
  assert.equal(isAlive(deaf), false);

  await Terminal.with(berth, async (terminal) => {
    terminal.run("berth shell 1");
    await terminal.shows("is closed");
    await enter(terminal, 2);
    await terminal.shows(`in ${other.created.cwd}`);
    terminal.type("exit");
    await terminal.shows("The shell of session 2 has ended.\nexit=0");
  });
  await other.call("session/delete");
  assert.deepEqual(fs.readdirSync(berth.file("terminals")), []);
});

onProtocol("acp", "a close on the way into a kept shell is no failure of tmux", ({ berth }) =>
  Terminal.with(berth, async (terminal) => {
    const folder = berth.folder("bin");
    function enterAfter(command) {
      const script = `case "$*" in *new-session*) ${command} ;; esac; exec /usr/bin/tmux "$@"`;
      fs.writeFileSync(join(folder, "tmux"), `#!/bin/sh\n${script}\n`, { mode: 0o700 });
      terminal.run(`clear; PATH=${folder}:$PATH berth shell 1`);
    }
    enterAfter("exit 7");
    await terminal.shows("tmux exited with 7\nexit=1");
    enterAfter("berth close 1; exit 1");
    await terminal.shows("The shell of session 1 has ended.\nexit=0");
  }),
);

onProtocol("acp", "a kept terminal passes on colours, size, paste and the mouse", ({ berth }) =>
  Terminal.with(berth, async (terminal) => {
    await enter(terminal);
    terminal.type(String.raw`printf '\033[38;2;1;2;3mtrue%s\033[0m\033]0;Mine\a\n' colour`);
    await terminal.shows("truecolour");
    assert.match(terminal.screen({ colour: true }), /38;2;1;2;3mtruecolour/);
    await eventually("the title", () => terminal.describe("pane_title") === "Mine");

    terminal.resize(70, 20);
    terminal.type("until [ $(tput cols) = 70 ]; do sleep 0.1; done; seq -f row%g 100; stty size");
    await terminal.shows("19 70");
    terminal.write(WHEEL_UP.repeat(5));
    await terminal.shows("row70\n");
    terminal.type("echo back$((6 * 7))");
    await terminal.shows("back42");

    terminal.type(String.raw`printf '\033[?2004h\033[?1000h\033[?1006hrea%s\n' dy; cat`);
    await terminal.shows("ready");
    terminal.pasteText("pasted");
    terminal.write(WHEEL_UP);
    terminal.press("C-b");
    await terminal.shows("^[[200~pasted^[[201~^[[<64;5;5M^B");
    terminal.press("C-\\");
    await terminal.shows("The shell goes on. To return: berth shell 1\nexit=0");
  }),
);
