// Accounts of a real agent, each with a key and private files that show where they end up.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";

/** The files under `folder` that hold `text`. */
export function filesWith(folder, text) {
  return fs.readdirSync(folder, { recursive: true }).filter((name) => {
    try {
      return fs.readFileSync(join(folder, name)).includes(text);
    } catch (error) {
      if (["EISDIR", "ENOENT", "ENXIO"].includes(error.code)) return false;
      throw error;
    }
  });
}

export const defaultHome = ({ row, agent }) => join(agent.env.HOME, row.home.folder);

/** Gives `{default, work}`, each with `name`, `account` (as a session shows it), `home` and `key`. */
export function twoAccounts(context) {
  const { berth, row, agent } = context;
  const usual = { name: "default", account: null, home: defaultHome(context), key: agent.key };
  const key = "dummy-key-of-work";
  const other = berth.folder("other");
  const env = row.configure({ home: other, url: agent.model.url, key });
  const work = { name: "work", account: "work", home: join(other, row.home.folder), key };
  berth.configure(`accounts.${row.name}.work`, { home: work.home, env });
  for (const { name, home } of [usual, work]) {
    fs.mkdirSync(home, { recursive: true });
    for (const [file, content] of Object.entries(row.home.files)) {
      fs.writeFileSync(join(home, file), JSON.stringify(content(`private-to-${name}`)));
    }
  }
  return { default: usual, work };
}

export function assertNothingPrivateMoved(accounts) {
  for (const own of Object.values(accounts)) {
    const mark = `private-to-${own.name}`;
    assert.notDeepEqual(filesWith(own.home, mark), [], `${own.name} keeps its private files`);
    for (const { home } of Object.values(accounts).filter((other) => other !== own)) {
      assert.deepEqual([...filesWith(home, mark), ...filesWith(home, own.key)], []);
    }
  }
}
