// The agent's side of the protocol of `codex app-server`, with the real one's habits: every refusal
// is -32600, a cut-off item is never completed, and an interrupt leaves commands running.

import { randomUUID } from "node:crypto";

const DECISIONS = { accept: "allow", acceptForSession: "allow_always" };

const textOf = (input) => input.map((part) => part.text ?? "").join("");

class Turn {
  id = randomUUID();
  open = true;
  announced = false;
  #message = null;

  constructor(dialect, params) {
    this.process = dialect.process;
    this.conversation = dialect.conversation;
    this.params = params;
    this.text = params && textOf(params.input);
    this.model = params?.model ?? dialect.model;
    this.mode = params?.collaborationMode?.mode;
  }

  notify(method, fields) {
    return this.process.send({ method, params: this.#scoped(fields) });
  }

  announce() {
    this.announced = true;
    this.notify("turn/started", { turn: this.describe("inProgress") });
    if (this.params) this.take(this.params);
  }

  /** Echoes the message of a `turn/start` or `turn/steer`, which shows that the agent has it. */
  take({ clientUserMessageId, input }) {
    const item = this.#start("userMessage", { clientId: clientUserMessageId, content: input });
    return this.notify("item/completed", { item });
  }

  /** The line that streams `text`, for tests that damage it. */
  textLine(text) {
    this.#message ??= this.#start("agentMessage", { text: "" });
    this.#message.text += text;
    const params = this.#scoped({ itemId: this.#message.id, delta: text });
    return this.process.encode({ method: "item/agentMessage/delta", params });
  }

  say(...chunks) {
    return this.process.write(chunks.map((chunk) => this.textLine(chunk)).join(""));
  }

  think(text) {
    const item = this.#start("reasoning", { summary: [], content: [] });
    const delta = { itemId: item.id, delta: text, summaryIndex: 0 };
    this.notify("item/reasoning/summaryTextDelta", delta);
    return this.notify("item/completed", { item: { ...item, summary: [text] } });
  }

  plan(steps) {
    const plan = steps.map(({ text, status }) => ({
      step: text,
      status: status === "in_progress" ? "inProgress" : status,
    }));
    return this.notify("turn/plan/updated", { explanation: null, plan });
  }

  /** Starts a command, which has `ask()` and `finish(output)`. */
  command(command) {
    const tool = this.#tool("commandExecution", { command, cwd: this.process.cwd }, { command });
    return { ...tool, finish: (output) => tool.finish({ aggregatedOutput: output, exitCode: 0 }) };
  }

  /** Starts to change a file of one line. It has `ask()` and `finish()`. */
  edit(path, before, after) {
    const diff = `@@ -1 +1 @@\n-${before}\n+${after}\n`;
    return this.#tool("fileChange", { changes: [{ path, kind: { type: "update" }, diff }] }, {});
  }

  /** Asks a question. `answer()` gives the answer, or null if there is none. */
  question(text, choices) {
    const options = choices.map((label) => ({ label, description: "" }));
    const questions = [{ id: "q1", header: "Choice", question: text, isOther: true, options }];
    const params = this.#scoped({ itemId: randomUUID(), questions });
    const request = this.process.request("item/tool/requestUserInput", params);
    return { answer: async () => (await request.reply()).result?.answers.q1?.answers[0] ?? null };
  }

  end(status = "completed", error = null) {
    if (status === "completed") this.#completeMessage();
    this.open = false;
    return this.notify("turn/completed", { turn: { ...this.describe(status), error } });
  }

  endInterrupted() {
    return this.end("interrupted");
  }

  fail(message, codexErrorInfo = "other") {
    const error = { message, codexErrorInfo, additionalDetails: null };
    this.notify("error", { error, willRetry: false });
    return this.end("failed", error);
  }

  describe(status) {
    return { id: this.id, items: [], status, error: null };
  }

  #scoped(fields) {
    return { threadId: this.conversation, turnId: this.id, ...fields };
  }

  #completeMessage() {
    if (this.#message) this.notify("item/completed", { item: this.#message });
    this.#message = null;
  }

  #start(type, fields) {
    this.#completeMessage();
    const item = { type, id: randomUUID(), ...fields };
    this.notify("item/started", { item });
    return item;
  }

  #tool(type, fields, requestFields) {
    const item = this.#start(type, { status: "inProgress", ...fields });
    return {
      id: item.id,
      ask: () => {
        const params = this.#scoped({ itemId: item.id, reason: null, ...requestFields });
        const request = this.process.request(`item/${type}/requestApproval`, params);
        const decision = async () => DECISIONS[(await request.reply()).result?.decision] ?? "deny";
        return { ...request, decision };
      },
      finish: (result) =>
        this.notify("item/completed", { item: { ...item, status: "completed", ...result } }),
    };
  }
}

export class Codex {
  static envelope = {};
  static methods = {
    start: "thread/start",
    resume: "thread/resume",
    prompt: "turn/start",
    interrupt: "turn/interrupt",
  };

  conversation = null;
  model = "small";
  #turn = null;

  constructor(agent, process) {
    this.agent = agent;
    this.process = process;
  }

  /** A turn that no message asked for. */
  unpromptedTurn() {
    this.#turn = new Turn(this, null);
    this.#turn.announce();
    return this.#turn;
  }

  /** Replies to a `turn/start`, and gives the turn without announcing it. */
  acceptTurn(call) {
    this.#turn = new Turn(this, call.params);
    call.reply({ turn: this.#turn.describe("inProgress") });
    return this.#turn;
  }

  serve(method, call) {
    switch (method) {
      case "initialize":
        return call.reply({ userAgent: "fake/0.177.3" });
      case "thread/start": {
        const id = randomUUID();
        this.agent.conversations.set(id, []);
        return this.#open(id, call);
      }
      case "thread/resume": {
        const id = call.params.threadId;
        if (this.agent.conversations.get(id)?.length) return this.#open(id, call);
        return call.refuse(`no rollout found for thread id ${id}`);
      }
      case "turn/start":
        return this.#startTurn(call);
      case "turn/steer":
        if (!this.#turn?.open) return call.refuse("no active turn to steer");
        call.reply({ turnId: this.#turn.id });
        return this.#turn.take(call.params);
      case "turn/interrupt":
        return this.#interrupt(call);
      case "skills/list":
        return call.reply({ data: [] });
      case "thread/backgroundTerminals/clean":
        return call.reply({});
      default:
        return call.refuse(`Invalid request: unknown variant \`${method}\``);
    }
  }

  #open(id, call) {
    this.conversation = id;
    this.model = call.params.model ?? this.model;
    return call.reply({ thread: { id, turns: [] }, model: this.model, cwd: this.process.cwd });
  }

  #startTurn(call) {
    // A start during a turn steers it.
    if (this.#turn?.open) {
      call.reply({ turn: this.#turn.describe("inProgress") });
      return this.#turn.take(call.params);
    }
    this.acceptTurn(call).announce();
    return this.agent.begin(this.#turn);
  }

  #interrupt(call) {
    const turn = this.#turn?.open ? this.#turn : null;
    const { turnId } = call.params;
    if (turnId !== "" && !turn?.announced) return call.refuse("no active turn to interrupt");
    if (turnId !== "" && turnId !== turn.id) {
      return call.refuse(`expected active turn id ${turnId} but found ${turn.id}`);
    }
    call.reply({});
    if (turn && !turn.announced) turn.announce();
    return turn?.endInterrupted();
  }
}
