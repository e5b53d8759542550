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

/** Calls `onMessage` with the body of each message that has a Content-Length header. */
export function readLengthPrefixed(stream, onMessage) {
  let buffer = Buffer.alloc(0);
  stream.on("data", (chunk) => {
    buffer = Buffer.concat([buffer, chunk]);
    for (;;) {
      const header = /^Content-Length: (\d+)\r\n\r\n/.exec(buffer.toString("latin1", 0, 64));
      const end = header && header[0].length + Number(header[1]);
      if (!header || buffer.length < end) return;
      onMessage(buffer.toString("utf8", header[0].length, end));
      buffer = buffer.subarray(end);
    }
  });
}
