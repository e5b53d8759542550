import assert from "node:assert/strict";
import { inspect, isDeepStrictEqual } from "node:util";

/** Whether `actual` has what `pattern` has. A RegExp matches a string; arrays match one to one. */
export function matches(actual, pattern) {
  if (pattern instanceof RegExp) return typeof actual === "string" && pattern.test(actual);
  if (pattern === null || typeof pattern !== "object") return isDeepStrictEqual(actual, pattern);
  if (actual === null || typeof actual !== "object") return false;
  if (Array.isArray(pattern) && actual.length !== pattern.length) return false;
  return Object.entries(pattern).every(([key, value]) => matches(actual[key], value));
}

export const show = (value) => inspect(value, { depth: 6, maxStringLength: 300, breakLength: 160 });

export function assertMatches(actual, pattern) {
  if (!matches(actual, pattern)) assert.fail(`expected ${show(pattern)}\nbut got ${show(actual)}`);
}
