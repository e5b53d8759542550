// A thousand sessions stream to a hundred subscribers, one of which reads nothing until the end.

import { setTimeout as delay } from "node:timers/promises";
import { withBerth } from "./berth.mjs";
import { checkDelivery } from "./chunks.mjs";
import { proportional, repeat, resident, sum } from "./measure.mjs";
import { figure } from "./report.mjs";

const SESSIONS = 1000;
const SUBSCRIBERS = 100;
const CHUNKS_PER_SECOND = 4;
const SECONDS = 40;
const MAX_GROWTH = 1.05;

/** Its `lost` counts the sessions whose text it has not seen whole. */
async function subscriber(berth, sessions, subscriptions) {
  const client = await berth.connect();
  const texts = new Map(sessions.map((session) => [session, ""]));
  client.onDelta((text, session) => texts.set(session, texts.get(session) + text));
  for (const params of subscriptions) await client.call("event/subscribe", params);
  const isLost = (text) => !checkDelivery(text, CHUNKS_PER_SECOND * SECONDS).whole;
  return {
    socket: client.socket,
    ended: () => client.events("turn.ended", sessions.length),
    lost: () => [...texts.values()].filter(isLost).length,
  };
}

export const crowd = (report) =>
  withBerth(async (berth) => {
    const sessions = await berth.create(SESSIONS);
    const stalled = await subscriber(berth, sessions, [{}]);
    const readers = await repeat(SUBSCRIBERS - 1, (reader) => {
      const own = sessions.filter((_, n) => n % (SUBSCRIBERS - 1) === reader);
      const subscriptions = own.map((session) => ({ session }));
      return subscriber(berth, own, subscriptions);
    });
    const [daemon, keepers] = [berth.daemon(), berth.keepers()];
    const memory = () => (resident(daemon) + sum(keepers, proportional)) / 1024;

    stalled.socket.pause();
    const ended = Promise.all(readers.map((reader) => reader.ended()));
    const client = await berth.connect();
    await client.prompt(sessions, `${CHUNKS_PER_SECOND * SECONDS} ${CHUNKS_PER_SECOND}`);
    const at = (share) => delay(share * SECONDS * 1000).then(memory);
    const [early, late] = await Promise.all([at(0.25), at(0.9), ended]);
    await Promise.all([stalled.ended(), stalled.socket.resume()]);

    const lost = sum([stalled, ...readers], (reader) => reader.lost());
    report.targets.push({
      measure: `${figure(SESSIONS)} sessions and ${SUBSCRIBERS} subscribers, one stalled`,
      found: `${lost} replies incomplete; ${figure(early, "MB")}, later ${figure(late, "MB")}`,
      target: `none; ${MAX_GROWTH} ×`,
      met: lost === 0 && late <= early * MAX_GROWTH,
    });
  });
