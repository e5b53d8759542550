import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
/** The folder of the programs under test. */
export const BIN = resolve(process.env.BERTH_BIN ?? join(REPOSITORY, "build/release/bin"));
