import { createHash } from "node:crypto";

/** Choices that follow from `seed` alone. Each actor has its own, so that none shifts another's. */
export class Random {
  #seed;
  #drawn = 0;

  constructor(...seed) {
    this.#seed = seed.join(" ");
  }

  /** A whole number from 0 up to, but not including, `bound`. */
  below(bound) {
    const digest = createHash("sha256").update(`${this.#seed} ${this.#drawn++}`).digest();
    return digest.readUInt32BE() % bound;
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  shuffled(items) {
    const keyed = items.map((item) => [this.below(2 ** 32), item]);
    return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
  }
}
