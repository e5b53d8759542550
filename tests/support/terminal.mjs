// A real terminal, through a tmux server of its own in the installation's scratch folder.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { BIN } from "./berth.mjs";
import { eventually } from "./wait.mjs";

export class Terminal {
  static #count = 0;
  #berth;
  #socket = `tmux-${++Terminal.#count}`;

  /** Runs `body(terminal)` with a shell that has `berth` on its PATH. */
  static async with(berth, body) {
    const terminal = new Terminal(berth);
    try {
      await terminal.shows("$");
      await body(terminal);
    } finally {
      terminal.close();
    }
  }

  constructor(berth) {
    this.#berth = berth;
    this.#tmux("new-session", "-d", "-x", "100", "-y", "60", "env", "PS1=$ ", "dash", "-i");
    this.open = true;
  }

  /** Types a line, and Enter. */
  type(line) {
    this.write(line);
    this.press("Enter");
  }

  write(text) {
    this.#tmux("send-keys", "-l", text);
  }

  pasteText(text) {
    this.#tmux("set-buffer", text, ";", "paste-buffer", "-p");
  }

  /** Pastes a line and enters it, for programs that would take fast typing for a paste. */
  async paste(line) {
    this.pasteText(line);
    await this.shows(line);
    this.press("Enter");
  }

  /** Types a command. `exits(status)` then waits for its end. */
  run(command) {
    this.type(`${command}; echo "exit=$?"`);
  }

  press(key) {
    this.#tmux("send-keys", "--", ...[key].flat());
  }

  screen({ colour = false } = {}) {
    return this.#tmux("capture-pane", "-p", ...(colour ? ["-e", "-N"] : []));
  }

  resize(columns, rows) {
    this.#tmux("resize-window", "-x", columns, "-y", rows);
  }

  /** One of tmux's variables, such as `pane_title`. */
  describe(name) {
    return this.#tmux("display-message", "-p", `#{${name}}`).trimEnd();
  }

  /** What `stty` says of it. */
  modes() {
    return execFileSync("stty", ["-g", "-F", this.describe("pane_tty")], { encoding: "utf8" });
  }

  async shows(text) {
    await eventually(`the terminal to show ${text}`, () => this.screen().includes(text)).catch(
      (error) => Promise.reject(new Error(`${error.message}\n${this.screen().trimEnd()}`)),
    );
  }

  exits(status) {
    return this.shows(`exit=${status}`);
  }

  /** As closing its window does. */
  close() {
    if (this.open) this.#tmux("kill-server");
    this.open = false;
  }

  #tmux(...args) {
    const { root, cwd, env } = this.#berth;
    return execFileSync(
      "tmux",
      ["-u", "-f", "/dev/null", "-S", join(root, this.#socket), ...args],
      {
        cwd,
        env: { ...env, PATH: `${BIN}:${env.PATH}`, LANG: "C.UTF-8" },
        encoding: "utf8",
      },
    );
  }
}
