/** Calls `onLine` with each whole line of `stream`. Unlike readline, it splits only at LF. */
export function readLines(stream, onLine) {
  let partial = "";
  stream.setEncoding("utf8");
  stream.on("data", (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) onLine(line);
  });
}
