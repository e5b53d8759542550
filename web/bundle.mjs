// Bundles the page, and writes its files as C++ initializers: node bundle.mjs OUTPUT

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, extname } from "node:path";
import { buildSync } from "esbuild";

const MEDIA_TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".webmanifest": "application/manifest+json",
};

const { outputFiles } = buildSync({
  entryPoints: { page: "src/main.tsx", worker: "src/worker.ts", style: "src/style.css" },
  bundle: true,
  minify: true,
  target: ["es2022", "safari16"],
  outdir: "bundle",
  write: false,
});

const escape = (byte) =>
  byte < 32 || byte > 126 || `"\\?`.includes(String.fromCharCode(byte))
    ? `\\${byte.toString(8).padStart(3, "0")}`
    : String.fromCharCode(byte);

const files = [
  ...outputFiles.map(({ path, contents }) => [basename(path), contents]),
  ...readdirSync("static").map((name) => [name, readFileSync(`static/${name}`)]),
];
const initializers = files.map(([name, bytes]) => {
  const path = name === "index.html" ? "/" : `/${name}`;
  return `{"${path}", "${MEDIA_TYPES[extname(name)]}", "${Array.from(bytes, escape).join("")}"sv},\n`;
});
writeFileSync(process.argv[2], initializers.join(""));
