// What a session's agents write down, one JSON object to a line, off the disk that gets full.
// Each record has `generation` and one of these, and is written before what it tells of is done:
//
//   began, conversation    A message, by its text, began a turn.
//   joined                 A message joined the turn.
//   said, asked            A chunk of text; a command that needs approval.
//   decided, command       The answer to that.
//   interrupted, ended     The turn was told to stop; it ran to its end.
//   repeated               berth sent this request or reply for the second time.

import fs from "node:fs";

export function readRecords(path) {
  const lines = fs.existsSync(path) ? fs.readFileSync(path, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}
