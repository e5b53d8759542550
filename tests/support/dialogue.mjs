// A conversation whose every line can be told apart, to compare what the model is given with what
// the log shows. An exchange about a topic is the message "ask-TOPIC" and the reply "reply-TOPIC".

import assert from "node:assert/strict";
import { assertMatches } from "./match.mjs";
import { say } from "./model/script.mjs";

export const linesOf = (topics) => topics.flatMap((topic) => [`ask-${topic}`, `reply-${topic}`]);

export class Dialogue {
  /** `topics` are those that the session's conversation has had so far. */
  constructor(session, model, topics = []) {
    Object.assign(this, { session, model, topics: [...topics] });
  }

  /** Scripts the reply, which begins after `steps`, and gives the message. */
  expect(topic, ...steps) {
    this.topics.push(topic);
    this.model.on(`ask-${topic}`, [...steps, say(`reply-${topic}`)]);
    return `ask-${topic}`;
  }

  /** One exchange. See `check`. */
  async talk(topic, request) {
    await this.session.completes(await this.session.send(this.expect(topic)), `reply-${topic}`);
    return this.check(request);
  }

  /**
   * The newest exchange was asked for once, in a request that matches `pattern` and has all the
   * earlier ones and no other, and the log shows the same. Gives the request.
   */
  async check(pattern = {}) {
    const lines = linesOf(this.topics);
    const heard = ({ history }) =>
      history
        .filter(({ role }) => role === "user" || role === "assistant")
        .flatMap(({ text }) => text.match(/\b(ask|reply)-[a-z]+\b/g) ?? []);
    const requests = this.model.requests.items.filter((one) => heard(one).at(-1) === lines.at(-2));
    assert.deepEqual(requests.map(heard), [lines.slice(0, -1)]);
    const [{ key, model }] = requests;
    assertMatches({ key, model }, pattern);
    assert.deepEqual(await this.session.transcript(), lines);
    return requests[0];
  }

  /** Forks by `berth fork`, at the turn that is `at` exchanges in, or else at the end. */
  async fork({ at, options = [] } = {}) {
    const { berth, id } = this.session;
    const turns = await this.session.events("turn.ended");
    const where = at ? ["--at", turns[at - 1].turn] : [];
    const fork = await berth.json(["fork", id, ...where, ...options]);
    return new Dialogue(await berth.session(fork.id), this.model, this.topics.slice(0, at));
  }
}
