/** Draws a terminal's screen, as tmux gives it with its styles, in SVG. */
const [CELL, ROW, MARGIN] = [8.4, 17, 12];
const [BACKGROUND, FOREGROUND] = ["#1c1f24", "#d5d9df"];
const COLOURS = { 1: "#f07178", 2: "#98c379", 3: "#e5c07b", 6: "#56b6c2" };

const SETTINGS = {
  1: { bold: true },
  2: { dim: true },
  7: { selected: true },
  22: { bold: false, dim: false },
  27: { selected: false },
  39: { colour: undefined },
};

function withCodes(style, codes) {
  for (const [, colour, code] of codes.matchAll(/(?:38;5;|3(?=[0-7]))(\d+)|(\d+)/g)) {
    if (colour) style = { ...style, colour: COLOURS[colour] };
    else style = code === "0" ? {} : { ...style, ...SETTINGS[code] };
  }
  return style;
}

function draw(text, { bold, dim, selected, colour }, column, row) {
  const [x, y, width] = [MARGIN + column * CELL, MARGIN + row * ROW, text.length * CELL].map((it) => +it.toFixed(1));
  const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const look = `${colour ? ` fill="${colour}"` : ""}${bold ? ' font-weight="bold"' : ""}${dim ? ' opacity=".6"' : ""}`;
  const band = selected ? `<rect x="${x}" y="${y}" width="${width}" height="${ROW}" fill="#3a4252"/>` : "";
  return band + (text.trim() && `<text x="${x}" y="${y + ROW - 4}" textLength="${width}"${look}>${escaped}</text>`);
}

export function picture(screen, columns) {
  const lines = screen.trimEnd().split("\n");
  let style = {};
  const rows = lines.map((line, row) => {
    let [drawn, column] = ["", 0];
    for (const [place, part] of line.split("\x1b[").entries()) {
      const [, codes, text] = place ? /^([\d;]*)m(.*)/.exec(part) : [part, "", part];
      style = withCodes(style, codes);
      drawn += draw(text, style, column, row);
      column += text.length;
    }
    return drawn;
  });
  const size = `width="${Math.round(columns * CELL + 2 * MARGIN)}" height="${lines.length * ROW + 2 * MARGIN}"`;
  const font = 'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="14"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font} fill="${FOREGROUND}" xml:space="preserve">
<rect ${size} rx="8" fill="${BACKGROUND}"/>
${rows.join("\n")}
</svg>
`;
}
