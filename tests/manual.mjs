// Brings the manual's tables of commands, methods and events up to date:
//
//   BERTH_BIN=build/release/bin node tests/manual.mjs

import fs from "node:fs";
import { generatedPages } from "./support/manual.mjs";

for (const { path, wanted } of generatedPages()) fs.writeFileSync(path, wanted);
