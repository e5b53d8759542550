/** What agent.cc writes. Each chunk is numbered, so a subscriber can tell what it missed. */
export const chunksOf = (count) => Array.from({ length: count }, (_, n) => `w${n} `);

/** How much of `count` chunks `text` holds, and whether it is all of them, in order, once. */
export const checkDelivery = (text, count) => ({
  delivered: new Set(text.match(/w\d+ /g)).size,
  whole: text === chunksOf(count).join(""),
});

/** When each stamped chunk in `text` was written, on the clock of `now`. */
export const stampsIn = (text) => [...text.matchAll(/@(\d+) /g)].map((match) => match[1] / 1000);
