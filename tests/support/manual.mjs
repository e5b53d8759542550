// The parts of the manual that are made from the programs. Each stands between two comments.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { BERTH, schema } from "./berth.mjs";
import { REPOSITORY } from "./paths.mjs";

const SHARED = ["opId", "ifGeneration", "replayed"];
const NAMED = { session: "The session", changedSession: "The session" };

function fieldsOf(node) {
  const name = node.$ref?.split("/").at(-1);
  if (name) return NAMED[name] ?? fieldsOf(schema().document.definitions[name]);
  const nested = ({ items }) => (items?.properties ? ` (each: ${fieldsOf(items)})` : "");
  return Object.entries(node.properties)
    .filter(([key]) => !SHARED.includes(key))
    .map(([key, field]) => `\`${key}${node.required?.includes(key) ? "" : "?"}\`${nested(field)}`)
    .join(", ");
}

const table = (head, rows) =>
  [head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |\n`).join("") + "\n";

const PARTS = {
  commands: () => execFileSync(BERTH, ["--reference"], { env: {}, encoding: "utf8" }),
  methods: () =>
    table(
      ["Method", "Does", "Parameters", "Result"],
      Object.entries(schema().document.methods).map(([name, { description, params, result }]) => [
        `\`${name}\``,
        description,
        fieldsOf(params),
        fieldsOf(result),
      ]),
    ),
  events: () =>
    table(
      ["`type`", "`data`", "Notes"],
      Object.entries(schema().document.events).map(([type, data]) => [
        `\`${type}\``,
        fieldsOf(data),
        data.description,
      ]),
    ),
};

/** Each page that has such parts: its `path`, its text as `stored`, and as it is `wanted`. */
export const generatedPages = () =>
  ["docs/api.md", "docs/commands.md"].map((name) => {
    const path = join(REPOSITORY, name);
    const stored = fs.readFileSync(path, "utf8");
    const wanted = stored.replace(
      /(<!-- generated: (\w+) -->\n\n).*?(<!-- end -->)/gs,
      (_, start, part, end) => start + PARTS[part]() + end,
    );
    return { path, stored, wanted };
  });
