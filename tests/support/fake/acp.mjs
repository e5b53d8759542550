// The agent's side of the Agent Client Protocol, version 1.

import { randomUUID } from "node:crypto";

const PERMISSION_OPTIONS = [
  { optionId: "o-always", kind: "allow_always", name: "Always" },
  { optionId: "o-no", kind: "reject_once", name: "No" },
  { optionId: "o-yes", kind: "allow_once", name: "Yes" },
];
const DECISIONS = { "o-always": "allow_always", "o-no": "deny", "o-yes": "allow" };

const CHOICES = { model: ["small", "large"], mode: ["build", "plan"] };

const textBlock = (text) => ({ type: "text", text });
const select = (category, currentValue, values) => ({
  id: category,
  name: category,
  category,
  type: "select",
  currentValue,
  options: values.map((value) => ({ value, name: value })),
});

class Turn {
  open = true;
  #call;

  constructor(dialect, call) {
    this.#call = call;
    this.process = dialect.process;
    this.conversation = dialect.conversation;
    this.params = call?.params;
    this.text = call?.params.prompt.map((block) => block.text ?? "").join("");
  }

  update(sessionUpdate, fields) {
    return this.process.send(this.#updateFrame(sessionUpdate, fields));
  }

  /** The line that streams `text`, for tests that damage it. */
  textLine(text) {
    const fields = { content: textBlock(text) };
    return this.process.encode(this.#updateFrame("agent_message_chunk", fields));
  }

  say(...chunks) {
    return this.process.write(chunks.map((chunk) => this.textLine(chunk)).join(""));
  }

  think(text) {
    return this.update("agent_thought_chunk", { content: textBlock(text) });
  }

  plan(steps) {
    const entries = steps.map(({ text, status }) => ({ content: text, status, priority: "low" }));
    return this.update("plan", { entries });
  }

  /** Starts a command, which has `ask()` and `finish(output)`. `input` adds to its own. */
  command(command, input) {
    const tool = this.#tool({ title: command, kind: "execute", rawInput: { command, ...input } });
    const finish = (output) =>
      tool.finish({ content: [{ type: "content", content: textBlock(output) }] });
    return { ...tool, finish };
  }

  /** Starts to change a file of one line. It has `ask()` and `finish()`. */
  edit(path, before, after) {
    const diff = { type: "diff", path, oldText: `${before}\n`, newText: `${after}\n` };
    return this.#tool({ title: `Edit ${path}`, kind: "edit", content: [diff] });
  }

  /** Asks a question. `answer()` gives the answer, or null if there is none. */
  question(text, choices) {
    const request = this.process.request("elicitation/create", {
      sessionId: this.conversation,
      mode: "form",
      message: text,
      requestedSchema: {
        type: "object",
        properties: { choice: { type: "string", title: text, enum: choices } },
      },
    });
    return { answer: async () => (await request.reply()).result?.content?.choice ?? null };
  }

  end(stopReason = "end_turn", fields = {}) {
    this.open = false;
    return this.#call?.reply({ stopReason, ...fields });
  }

  endInterrupted() {
    return this.end("cancelled");
  }

  fail(message, code = -32603) {
    this.open = false;
    return this.#call.refuse(message, code);
  }

  #updateFrame(sessionUpdate, fields) {
    const params = { sessionId: this.conversation, update: { sessionUpdate, ...fields } };
    return { method: "session/update", params };
  }

  #tool(fields) {
    const toolCall = { toolCallId: randomUUID(), status: "pending", ...fields };
    const { toolCallId } = toolCall;
    this.update("tool_call", toolCall);
    return {
      id: toolCallId,
      ask: (options = PERMISSION_OPTIONS) => {
        const params = { sessionId: this.conversation, toolCall, options };
        const request = this.process.request("session/request_permission", params);
        const decision = async () =>
          DECISIONS[(await request.reply()).result?.outcome.optionId] ?? "deny";
        return { ...request, decision };
      },
      finish: (result) =>
        this.update("tool_call_update", { toolCallId, status: "completed", ...result }),
    };
  }
}

export class Acp {
  static envelope = { jsonrpc: "2.0" };
  static methods = {
    start: "session/new",
    resume: "session/resume",
    prompt: "session/prompt",
    interrupt: "session/cancel",
  };

  conversation = null;
  settings = { model: "small", mode: "build" };
  #turn = null;

  constructor(agent, process) {
    this.agent = agent;
    this.process = process;
  }

  /** A turn that no message asked for. The protocol has no way to end it. */
  unpromptedTurn() {
    return new Turn(this, null);
  }

  serve(method, call) {
    const { params } = call;
    switch (method) {
      case "initialize":
        return call.reply({
          protocolVersion: 1,
          agentCapabilities: {
            loadSession: true,
            promptCapabilities: { image: true, embeddedContext: true },
            sessionCapabilities: { resume: {} },
          },
        });
      case "session/new":
        this.conversation = randomUUID();
        this.agent.conversations.set(this.conversation, []);
        return call.reply({ sessionId: this.conversation, ...this.#config() });
      case "session/load":
      case "session/resume":
        return this.#resume(call, method === "session/load");
      case "session/set_config_option":
        if (!CHOICES[params.configId].includes(params.value)) {
          return call.refuse(`Invalid params: no such value: ${params.value}`, -32602);
        }
        this.settings[params.configId] = params.value;
        return call.reply(this.#config());
      case "session/set_mode":
        this.settings.mode = params.modeId;
        return call.reply({});
      case "session/prompt":
        // As Gemini CLI and Copilot do, a second prompt cancels the first.
        if (this.#turn?.open) this.#turn.endInterrupted();
        this.#turn = Object.assign(new Turn(this, call), this.settings);
        return this.agent.begin(this.#turn);
      case "session/cancel":
        return this.#turn?.open && this.#turn.endInterrupted();
      default:
        return call.refuse("Method not found", -32601);
    }
  }

  #resume(call, replays) {
    const prompts = this.agent.conversations.get(call.params.sessionId);
    if (!prompts?.length) return call.refuse("Conversation not found", -32002);
    this.conversation = call.params.sessionId;
    const history = this.unpromptedTurn();
    for (const prompt of replays ? prompts : []) {
      history.update("user_message_chunk", { content: textBlock(prompt) });
      history.say("a replayed answer");
    }
    return call.reply(this.#config());
  }

  #config() {
    const { model, mode } = this.settings;
    return {
      configOptions: [select("model", model, CHOICES.model), select("mode", mode, CHOICES.mode)],
    };
  }
}
