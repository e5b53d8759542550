// Copilot's side of its SDK protocol, version 3, as far as misbehaving needs it.

import { randomUUID } from "node:crypto";

const ANSWER = "session.permissions.handlePendingPermissionRequest";

/** Puts the header before `body`, a string or a Buffer. */
export const framed = (body) =>
  Buffer.concat([
    Buffer.from(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n`),
    Buffer.from(body),
  ]);

class Turn {
  open = true;
  #reply = randomUUID();
  #said = "";

  constructor(dialect, text, messageId) {
    this.process = dialect.process;
    this.conversation = dialect.conversation;
    this.text = text;
    this.event("user.message", { content: text, messageId });
    this.event("assistant.turn_start", { turnId: "0" });
  }

  event(type, data, envelope) {
    return this.process.send(this.#eventFrame(type, data, envelope));
  }

  /** The message that streams `text`, for tests that damage it. */
  textLine(text) {
    const data = { messageId: this.#reply, deltaContent: text };
    const frame = this.#eventFrame("assistant.message_delta", data, { ephemeral: true });
    return this.process.encode(frame);
  }

  say(text) {
    this.#said += text;
    return this.process.write(this.textLine(text));
  }

  /** Starts a command, which has `ask()` and `finish(output)`. */
  command(command) {
    this.#completeText();
    const id = randomUUID();
    this.event("tool.execution_start", {
      toolCallId: id,
      toolName: "bash",
      arguments: { command },
    });
    const isAnswer = ({ method, params }) => method === ANSWER && params.requestId === id;
    const decision = async () => {
      const { params } = await this.process.frames.find("the answer", isAnswer);
      return params.result.kind === "reject" ? "deny" : "allow";
    };
    return {
      id,
      ask: () => {
        const permissionRequest = { kind: "shell", toolCallId: id, fullCommandText: command };
        this.event("permission.requested", { requestId: id, permissionRequest });
        return { id, decision };
      },
      finish: (content) =>
        this.event("tool.execution_complete", {
          toolCallId: id,
          success: true,
          result: { content },
        }),
    };
  }

  end() {
    this.#completeText();
    return this.#idle({});
  }

  endInterrupted() {
    return this.#idle({ aborted: true });
  }

  /** Replies to the abort `call`, and leaves the turn's own end for later. */
  confirm(call) {
    this.event("abort", { reason: "user_initiated" });
    return call.reply({ success: true });
  }

  #completeText() {
    if (!this.#said) return;
    this.event("assistant.message", { messageId: this.#reply, content: this.#said });
    this.#said = "";
    this.#reply = randomUUID();
  }

  #idle(data) {
    this.open = false;
    this.event("assistant.turn_end", { turnId: "0" });
    return this.event("session.idle", data, { ephemeral: true });
  }

  #eventFrame(type, data, envelope) {
    const event = {
      type,
      id: randomUUID(),
      timestamp: new Date().toISOString(),
      data,
      ...envelope,
    };
    return { method: "session.event", params: { sessionId: this.conversation, event } };
  }
}

export class Copilot {
  static envelope = { jsonrpc: "2.0" };
  static wire = { decode: JSON.parse, encode: (frame) => framed(JSON.stringify(frame)) };
  static methods = { prompt: "session.send", interrupt: "session.abort" };

  conversation = null;
  #turn = null;

  constructor(agent, process) {
    this.agent = agent;
    this.process = process;
  }

  /** Begins with a message whose send was answered with `messageId`. */
  begin(text, messageId) {
    this.#turn = new Turn(this, text, messageId);
    this.agent.begin(this.#turn);
  }

  serve(method, call) {
    const { params } = call;
    const { conversations } = this.agent;
    switch (method) {
      case "connect":
        return call.reply({ ok: true, protocolVersion: 3, version: "99.0.0" });
      case "auth.getStatus":
        return call.reply({ isAuthenticated: true });
      case "session.create":
      case "session.resume":
        this.conversation = params.sessionId;
        if (method === "session.create") conversations.set(this.conversation, []);
        if (!conversations.has(this.conversation)) return call.refuse("Session not found", -32603);
        return call.reply({ sessionId: this.conversation });
      case "session.model.getCurrent":
        return call.reply({ modelId: "small" });
      case "session.commands.list":
        return call.reply({ commands: [] });
      case "session.send": {
        const messageId = randomUUID();
        call.reply({ messageId });
        return this.begin(params.prompt, messageId);
      }
      case ANSWER:
        return call.reply({ success: true });
      case "session.abort":
        if (!this.#turn?.open) return call.reply({ success: true });
        this.#turn.confirm(call);
        return this.#turn.endInterrupted();
      default:
        return call.refuse("Method not found", -32601);
    }
  }
}
