// Draws what `tmux capture-pane -e` printed.

const CELL = { width: 8.4, height: 19 };
const BORDER = 14;
const PAPER = "#16181d";
const INK = "#d8dee9";
const COLOURS = { 31: "#ef7b84", 32: "#98c379", 33: "#e5c07b", 36: "#62bccb" };
const WIDE = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Emoji_Presentation}]/u;

function restyle(look, codes) {
  for (const code of codes.split(";").map(Number)) {
    if (code === 0) look = {};
    else if (code === 39 || code in COLOURS) look = { ...look, colour: COLOURS[code] };
    else look = { ...look, [{ 1: "bold", 2: "dim", 3: "italic", 7: "inverse" }[code]]: true };
  }
  return look;
}

function drawRun(text, look, column, row, columns) {
  const [x, y] = [BORDER + column * CELL.width, BORDER + row * CELL.height];
  const box = (width) =>
    `x="${x.toFixed(1)}" y="${y}" width="${width.toFixed(1)}" height="${CELL.height}"`;
  const bar = look.inverse
    ? `<rect ${box(columns * CELL.width)} fill="${INK}" shape-rendering="crispEdges"/>`
    : "";
  if (text.trim() === "") return bar;
  const attributes = [
    `x="${x.toFixed(1)}" y="${y + 14}" textLength="${(columns * CELL.width).toFixed(1)}"`,
    `fill="${look.inverse ? PAPER : (look.colour ?? INK)}"`,
    look.bold && 'font-weight="bold"',
    look.italic && 'font-style="italic"',
    look.dim && 'opacity="0.6"',
  ];
  const escaped = text.replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return `${bar}<text ${attributes.filter(Boolean).join(" ")}>${escaped}</text>`;
}

export function drawScreen(capture, columns) {
  const lines = capture.replace(/\n$/, "").split("\n");
  let look = {};
  const rows = lines.map((line, row) => {
    let drawn = "";
    let column = 0;
    for (const [n, piece] of line.split("\x1b[").entries()) {
      const end = n === 0 ? -1 : piece.indexOf("m");
      if (end >= 0) look = restyle(look, piece.slice(0, end));
      // Each run is placed by itself, so that columns line up in any font.
      for (const run of piece.slice(end + 1).split(/( {2,})/)) {
        const width = [...run].reduce((sum, sign) => sum + (WIDE.test(sign) ? 2 : 1), 0);
        if (width > 0) drawn += drawRun(run, look, column, row, width);
        column += width;
      }
    }
    return drawn;
  });
  const width = Math.ceil(2 * BORDER + columns * CELL.width);
  const height = 2 * BORDER + lines.length * CELL.height;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<rect width="${width}" height="${height}" rx="8" fill="${PAPER}"/>
<g font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14" style="white-space:pre" xml:space="preserve">
${rows.filter(Boolean).join("\n")}
</g>
</svg>
`;
}
