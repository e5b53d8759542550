// A model server on loopback that plays scripts (see script.mjs) in whichever wire format it is
// asked in. A wire format is a module with `serves`, `parse`, `limitHeaders`, `errorBody` and
// `Stream`, and `wholeReply` if agents also ask it for replies that are not streamed.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Feed } from "../wait.mjs";
import { chat } from "./chat.mjs";
import { gemini } from "./gemini.mjs";
import { messages } from "./messages.mjs";
import { responses } from "./responses.mjs";
import { say } from "./script.mjs";

const WIRE_FORMATS = [responses, chat, messages, gemini];
const DEFAULT_TOKENS = { input: 10, cached: 0, output: 5, reasoning: 0 };
const ASIDE = "Scripted title";
const JSON_TYPE = { "content-type": "application/json" };

/** What the model says when no script applies. */
export const DEFAULT_REPLY = "Done.";

export class ModelServer {
  /** The requests of the agent's main loop: `{key, model, effort, tools, history, headers, body}`. */
  requests = new Feed();
  #scripts = new Map();
  #replies = 0;
  #tools;
  #server = createServer((request, response) => {
    this.#serve(request, response).catch((error) => {
      // An agent may hang up while it is still sending. Anything else is a fault in the test.
      if (error.code !== "ECONNRESET") throw error;
    });
  });

  /** `tools` turns a script's tool steps, such as `run`, into the agent's own calls. */
  static async start(tools) {
    const model = new ModelServer();
    model.#tools = tools;
    await once(model.#server.listen(0, "127.0.0.1"), "listening");
    return model;
  }

  get url() {
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  /**
   * While the newest user message holds `prompt`, answers each request with the next of `replies`,
   * a list of steps. A failure repeats, so that the agent's retries meet it too.
   */
  on(prompt, ...replies) {
    this.#scripts.set(prompt, replies);
  }

  /** The first request with `text` anywhere in its history. */
  sees(text) {
    return this.requests.find(`the model to see "${text}"`, ({ history }) =>
      history.some((entry) => entry.text.includes(text)),
    );
  }

  async close() {
    this.#server.closeAllConnections();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  async #serve(request, response) {
    const [path] = request.url.split("?");
    const wire = WIRE_FORMATS.find((format) => format.serves(path));
    if (!wire || request.method !== "POST") return void response.writeHead(404).end();
    const body = await json(request);
    const parsed = { ...wire.parse(request.headers, body, path), headers: request.headers, body };
    // Agents ask for titles and summaries, and try out models, on the side and without tools.
    if (parsed.tools.length === 0) {
      const whole = wire.wholeReply?.(ASIDE, { body, path });
      if (whole) return void response.writeHead(200, JSON_TYPE).end(JSON.stringify(whole));
      return this.#play([say(ASIDE)], wire, response);
    }
    this.requests.push(parsed);
    return this.#play(this.#nextReply(parsed.history), wire, response, parsed.history);
  }

  #nextReply(history) {
    const newest = history.findLast((entry) => entry.role === "user")?.text ?? "";
    // An agent may join an unanswered message to the next one; the later prompt counts, and of
    // two that begin alike, such as "Round 1" and "Round 15", the longer.
    const [prompt] = [...this.#scripts.keys()]
      .filter((candidate) => newest.includes(candidate))
      .sort((a, b) => newest.lastIndexOf(b) - newest.lastIndexOf(a) || b.length - a.length);
    const replies = this.#scripts.get(prompt) ?? [];
    if (replies.length === 0) return [say(DEFAULT_REPLY)];
    const fails = replies[0].some((step) => step.type === "error" || step.type === "cut");
    return fails && replies.length === 1 ? replies[0] : replies.shift();
  }

  async #play(steps, wire, response, history) {
    const { error, limits, usage } = Object.fromEntries(steps.map((step) => [step.type, step]));
    const headers = limits ? wire.limitHeaders(limits.window) : {};
    if (error) {
      // Agents that retry take their backoff from this header.
      response.writeHead(error.status, { ...JSON_TYPE, "retry-after-ms": 1, ...headers });
      return void response.end(JSON.stringify(wire.errorBody(error)));
    }
    response.writeHead(200, { "content-type": "text/event-stream", ...headers });
    const stream = new wire.Stream((text) => response.write(text), `reply${++this.#replies}`);
    for (const step of steps) {
      if (step.chunks) for (const chunk of step.chunks) stream.delta(step.type, chunk);
      if (step.type === "tool") stream.toolCall(this.#tools[step.tool](step.input, history));
      if (step.type === "gate") await step.pass();
      if (step.type === "cut") return void response.write("\n", () => response.destroy());
    }
    stream.finish({ ...DEFAULT_TOKENS, ...usage?.tokens });
    response.end();
  }
}
