// Claude Code's side of stream-json, as far as misbehaving needs it.

import { randomUUID } from "node:crypto";

/** Control frames take the shape of JSON-RPC, and a message is a notification named `user`. */
const wire = {
  decode(line) {
    const frame = JSON.parse(line);
    const { request, response } = frame;
    if (request) return { id: frame.request_id, method: request.subtype, params: request };
    if (!response) return { method: frame.type, params: frame };
    const error = response.subtype === "error" ? { message: response.error } : undefined;
    return { id: Number(response.request_id), result: response.response, error };
  },

  encode({ id, method, params, result, error, ...frame }) {
    const request_id = String(id);
    if (method) {
      frame = { type: "control_request", request_id, request: { subtype: method, ...params } };
    } else if (id !== undefined) {
      const outcome = error
        ? { subtype: "error", error: error.message }
        : { subtype: "success", response: result };
      frame = { type: "control_response", response: { request_id, ...outcome } };
    }
    return `${JSON.stringify(frame)}\n`;
  },
};

class Turn {
  open = true;
  #said = "";

  constructor(dialect, { uuid, message }) {
    this.process = dialect.process;
    this.conversation = dialect.conversation;
    this.uuid = uuid;
    this.text = message.content.map((block) => block.text).join("");
    this.lifecycle("started");
    this.process.send({ type: "system", subtype: "init", session_id: this.conversation });
  }

  lifecycle(state) {
    return this.process.send({ type: "command_lifecycle", command_uuid: this.uuid, state });
  }

  /** The line that streams `text`, for tests that damage it. */
  textLine(text) {
    const event = { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } };
    return this.process.encode({ type: "stream_event", event });
  }

  say(text) {
    this.#said += text;
    return this.process.write(this.textLine(text));
  }

  /** A whole block of the model's message. */
  block(block) {
    return this.process.send({ type: "assistant", message: { content: [block] } });
  }

  /** Starts a command, which has `ask()` and `finish(output)`. */
  command(command) {
    this.#completeText();
    const id = randomUUID();
    const input = { command };
    this.block({ type: "tool_use", id, name: "Bash", input });
    return {
      id,
      ask: () => {
        const params = { tool_name: "Bash", input, tool_use_id: id };
        const request = this.process.request("can_use_tool", params);
        return { ...request, decision: async () => (await request.reply()).result.behavior };
      },
      finish: (output) => {
        const content = [{ type: "tool_result", tool_use_id: id, content: output }];
        return this.process.send({ type: "user", message: { content } });
      },
    };
  }

  end(result = { subtype: "success", is_error: false, terminal_reason: "completed" }) {
    this.open = false;
    this.#completeText();
    this.process.send({ type: "result", user_message_uuids: [this.uuid], ...result });
    return this.lifecycle(result.is_error ? "cancelled" : "completed");
  }

  endInterrupted() {
    const subtype = "error_during_execution";
    return this.end({ subtype, is_error: true, terminal_reason: "aborted_streaming" });
  }

  /** Replies to the interrupt `call`, and leaves the turn's own end for later. */
  confirm(call) {
    return call.reply({ still_queued: [], cancelled: [] });
  }

  #completeText() {
    if (this.#said) this.block({ type: "text", text: this.#said });
    this.#said = "";
  }
}

export class Claude {
  static wire = wire;
  static methods = { prompt: "user", interrupt: "interrupt" };

  #turn = null;

  constructor(agent, process) {
    this.agent = agent;
    this.process = process;
  }

  get conversation() {
    return this.process.args.join(" ").match(/--(?:session-id|resume)=(\S+)/)[1];
  }

  serve(method, call) {
    const { conversations } = this.agent;
    switch (method) {
      case "initialize":
        if (!conversations.has(this.conversation)) conversations.set(this.conversation, []);
        return call.reply({ claude_code_version: "99.0.0", models: [], account: {} });
      case "get_settings":
        return call.reply({ applied: { model: "small" } });
      case "user":
        this.#turn = new Turn(this, call.params);
        return this.agent.begin(this.#turn);
      case "interrupt":
        call.reply({ still_queued: [], cancelled: [] });
        return this.#turn?.open && this.#turn.endInterrupted();
      default:
        return call.refuse(`Unsupported control request subtype: ${method}`);
    }
  }
}
