// The keeper's wire, as src/common/keeper/wire.h has it. A message is a string with a character per byte.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { assertMatches } from "./match.mjs";
import { Feed, patiently } from "./wait.mjs";

const HEADER_BYTES = 5;
const [HELLO, WRITE, END_TREE, RELEASE] = [1, 2, 4, 5];

/** Calls `onMessage` with each whole message of `socket`. */
export function readWire(socket, onMessage) {
  let buffer = Buffer.alloc(0);
  socket.on("data", (chunk) => {
    buffer = Buffer.concat([buffer, chunk]);
    while (buffer.length >= HEADER_BYTES) {
      const end = HEADER_BYTES + buffer.readUInt32LE(1);
      if (buffer.length < end) return;
      onMessage(buffer.toString("latin1", 0, end));
      buffer = buffer.subarray(end);
    }
  });
}

/** What a daemon's message asks of a keeper, or null for one that a daemon may send as it likes. */
function orderIn(message) {
  const bytes = Buffer.from(message, "latin1");
  const type = bytes[0];
  const number = (index) => bytes.readBigUInt64LE(HEADER_BYTES + 8 * index);
  if (type === HELLO) return { type, offset: number(1) };
  if (type !== WRITE) return type === END_TREE || type === RELEASE ? { type } : null;
  const text = bytes.toString("utf8", HEADER_BYTES + 8);
  return { type, number: number(0), frame: JSON.parse(text.slice(text.indexOf("{"))) };
}

/**
 * Stands in for the keeper whose files are in `folder`. It sends the keeper's part of `exchange`,
 * and checks the daemon's, whose frames may have gained fields. Gives `played`, a promise of the end.
 */
export async function replayKeeper(folder, exchange) {
  fs.mkdirSync(folder, { recursive: true });
  const server = createServer().listen(join(folder, "socket")).unref();
  await once(server, "listening");
  const play = async () => {
    const [socket] = await patiently("the daemon to connect", once(server, "connection"));
    const orders = new Feed();
    socket.on("error", () => socket.destroy());
    readWire(socket, (message) => orderIn(message) && orders.push(orderIn(message)));
    for (const { keeper, daemon } of exchange) {
      const expected = daemon && orderIn(daemon);
      if (keeper) socket.write(keeper, "latin1");
      if (expected) assertMatches(await orders.next("the daemon's next message"), expected);
    }
    assert.equal(orders.items.at(-1).type, RELEASE);
    socket.destroy();
  };
  return { played: play().finally(() => server.close()) };
}
