// Checks what the daemon says against what `berth schema` prints. The published schema lets objects
// grow; here an undocumented field is a failure.

import Ajv from "ajv";
import assert from "node:assert/strict";
import { inspect } from "node:util";

function closed(node) {
  if (Array.isArray(node)) return node.map(closed);
  if (node === null || typeof node !== "object") return node;
  const copy = Object.fromEntries(Object.entries(node).map(([key, value]) => [key, closed(value)]));
  return node.properties ? { additionalProperties: false, ...copy } : copy;
}

export class Schema {
  #ajv = new Ajv({ strict: false });

  constructor(document) {
    this.document = document;
    this.#ajv.addSchema(closed(document), "berth");
  }

  /** Only for calls that the daemon accepted: the schema must accept them too. */
  checkCall(method, params, result) {
    const path = `methods/${method.replace("/", "~1")}`;
    this.#check(`${path}/params`, params);
    this.#check(`${path}/result`, result);
    if (method === "event/read") result.events.forEach((event) => this.checkEvent(event));
  }

  checkEvent(event) {
    this.#check("definitions/event", event);
    this.#check(`events/${event.type}`, event.data);
  }

  checkError(error) {
    this.#check("definitions/error", error);
  }

  #check(path, value) {
    const validate = this.#ajv.getSchema(`berth#/${path}`);
    assert.ok(validate, `the schema has no ${path}`);
    if (validate(value)) return;
    const [{ instancePath, message, params }] = validate.errors;
    const shown = inspect(value, { depth: 4, maxStringLength: 200, maxArrayLength: 5 });
    assert.fail(`${path}${instancePath} ${message} ${JSON.stringify(params)} in ${shown}`);
  }
}
