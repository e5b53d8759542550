/** Each chunk is numbered, so a subscriber can tell what it missed. */
export const chunkText = (n) => `w${n} `;

/** How much of `count` chunks `text` holds, and whether it is all of them, in order, once. */
export function checkDelivery(text, count) {
  const expected = Array.from({ length: count }, (_, n) => chunkText(n)).join("");
  return { delivered: new Set(text.match(/w\d+ /g)).size, whole: text === expected };
}
