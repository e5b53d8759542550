// A program on the unmodified Copilot SDK, with berth-copilot as its runtime. Each event that it
// gets is checked against the schema that the SDK ships.

import { approveAll, CopilotClient, RuntimeConnection } from "@github/copilot-sdk";
import Ajv from "ajv";
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { matches, show } from "./match.mjs";
import { BIN, REPOSITORY } from "./paths.mjs";
import { withRealAgents } from "./scenario.mjs";
import { Feed } from "./wait.mjs";

export const BERTH_COPILOT = join(BIN, "berth-copilot");

const SCHEMA = `tests/node_modules/@github/copilot-sdk-linux-${process.arch}/schemas/session-events.schema.json`;
const { definitions } = JSON.parse(fs.readFileSync(join(REPOSITORY, SCHEMA)));
const formats = {
  uuid: /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/,
  "date-time": /^\d{4}-\d\d-\d\dT[\d:.]+Z$/,
};
const ajv = new Ajv({ strict: false, logger: false, formats }).addSchema({ definitions }, "events");

export function flawIn(event) {
  const isIts = ({ properties }) => properties?.timestamp && properties.type?.const === event.type;
  const name = Object.keys(definitions).find((key) => isIts(definitions[key]));
  if (!name) return `${event.type} is in no schema`;
  const validate = ajv.getSchema(`events#/definitions/${name}`);
  return validate(event) ? undefined : `${event.type}: ${show(validate.errors[0])}`;
}

/** The events that one client gets of one session. */
class Heard extends Feed {
  of(type) {
    return this.items.filter((event) => event.type === type);
  }

  /** Waits for the `count`th event of `type` whose data matches. */
  event(type, data = {}, count = 1) {
    const all = () => this.items.filter((event) => matches(event, { type, data }));
    return this.find(`${type} ${show(data)}`, (event) => event === all()[count - 1]);
  }
}

/**
 * `body` also gets `start(options)` for a client, `open(client, config, id?)` for a session with
 * its `heard` events, and the `env` of the runtime.
 */
export function withCopilotSdk(rows, name, body) {
  withRealAgents(rows, name, async (context) => {
    const { berth, row, agent } = context;
    const env = { ...berth.env, ...agent.env, BERTH_AGENT: row.name };
    const [clients, flaws] = [[], new Set()];
    function start(
      options = {
        connection: RuntimeConnection.forStdio({ path: BERTH_COPILOT }),
        env,
        workingDirectory: berth.cwd,
      },
    ) {
      clients.push(new CopilotClient(options));
      return clients.at(-1);
    }
    async function open(client, config, id) {
      const heard = new Heard();
      function onEvent(event) {
        flaws.add(flawIn(event));
        heard.push(event);
      }
      const all = { onPermissionRequest: approveAll, onEvent, ...config };
      const session = await (id ? client.resumeSession(id, all) : client.createSession(all));
      return Object.assign(session, { heard });
    }
    try {
      await body({ ...context, env, start, open });
      assert.deepEqual([...flaws].filter(Boolean), []);
    } finally {
      await Promise.all(clients.map((client) => client.forceStop()));
    }
  });
}
