// Each camera's card: its movements and lines over a frame, their counts, and the counts over time.

const classColour = d3.scaleOrdinal(data.labels, ["#3b74ee", "#f2a23a", "#2fb59b", "#d964b8", "#8b7cf0", "#8795a8"]);
const cameraName = (name) => (/^\d+$/.test(name) ? `Camera ${name}` : name);
const dot = (colour) => html("i", { class: "dot", style: `background: ${colour}` });

function table(kind, headers, rows) {
  const body = rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, typeof cell === "number" ? number(cell) : cell))));
  return html("table", { class: kind }, html("thead", {}, html("tr", {}, headers.map((name) => html("th", {}, name)))), html("tbody", {}, body));
}

function scene(card, index, width) {
  const size = [width, (width * card.size[1]) / card.size[0]];
  const points = (corners) => corners.map((corner) => scaled(corner, size)).join(" ");
  const stripes = { id: `hatch-${index}`, width: 9, height: 9, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  return svg(
    "svg",
    { class: "marks", viewBox: `0 0 ${size.join(" ")}`, role: "img", "aria-label": `Movements in camera ${card.camera}` },
    svg("pattern", stripes, svg("rect", { width: 3, height: 9, fill: "#ff6b6b", opacity: 0.5 })),
    card.picture && svg("image", { href: card.picture, width, height: size[1], preserveAspectRatio: "none" }),
    card.zones.map((corners) => svg("polygon", { class: "zone", points: points(corners), fill: `url(#hatch-${index})` })),
    svg("g", { class: "trails" }, card.trails.map((trail) => svg("polyline", { points: points(trail) }))),
    movementMarks(card.paths, size),
    card.lines.map((line) => lineMark(line.name, line.ends, size)),
  );
}

function countChart(card, width) {
  const ticks = new Map(card.intervals.map((own) => [own.start_time, own.start]));
  const every = Math.ceil(ticks.size / (width / (30 + 7 * d3.max(ticks.values(), (text) => text.length))));
  const most = d3.max(d3.rollup(card.bars, (bars) => d3.sum(bars, (bar) => bar.count), (bar) => bar.start_time).values()) ?? 0;
  const title = (bar) => `From ${ticks.get(bar.start_time)}\n${bar.label}: ${number(bar.count)}`;
  const during = { x1: "start_time", x2: "end_time" };
  const bars = { ...during, y: "count", z: "label", order: data.labels, inset: 0, insetRight: 1.5 };
  return Plot.plot({
    width, height: 128, marginLeft: most < 1000 ? 26 : 44, marginRight: 24, marginTop: 10, marginBottom: 32,
    x: {
      label: null, domain: [card.intervals[0].start_time, card.intervals.at(-1).end_time], tickSize: 3,
      ticks: [...ticks.keys()].filter((_, n) => n % every === 0), tickFormat: (time) => ticks.get(time).replace(" ", "\n"),
    },
    y: { label: null, domain: [0, Math.max(most, 1)], ticks: d3.ticks(0, most, 3).filter(Number.isInteger), tickFormat: ",d", tickSize: 0, grid: true },
    marks: [
      Plot.rect(card.unfilmed, { ...during, fill: "var(--line)", title: "text" }),
      Plot.rectY(card.bars, { ...bars, fill: (bar) => classColour(bar.label), title }),
    ],
  });
}

function movementTable(card, figure) {
  const labels = card.labels.length > 1 ? card.labels : [];
  const rows = card.movements.map((own, n) => [[dot(movementColour(n)), own.name], ...own.by_label.slice(0, labels.length), own.count]);
  const element = table("compact movements", ["Movement", ...labels, "All"], [...rows, ["All", ...card.by_label.slice(0, labels.length), card.vehicles]]);
  const pick = (shown) => figure.querySelectorAll(".movement").forEach((own) => own.classList.toggle("faded", shown in rows && Number(own.dataset.movement) !== shown));
  element.addEventListener("pointerover", (event) => pick(event.target.closest("tbody tr")?.sectionRowIndex));
  element.addEventListener("pointerleave", () => pick());
  return element;
}

const folded = (title, content) => html("details", {}, html("summary", { class: "muted" }, title), content);

function turningMatrix(paths) {
  const arms = d3.sort(new Set(paths.flatMap((own) => [own.origin, own.destination])));
  const count = (origin, destination) => paths.find((own) => own.origin === origin && own.destination === destination)?.count ?? "";
  const rows = arms.map((origin) => [origin, ...arms.map((destination) => count(origin, destination))]);
  return arms.length > 2 && folded("Turning matrix", table("compact turns", ["From ↓ to →", ...arms], rows));
}

function intervalTable({ intervals, bars, labels }) {
  const counts = d3.index(bars, (bar) => bar.start_time, (bar) => bar.label);
  const row = (own) => [own.start, ...labels.map((label) => counts.get(own.start_time)?.get(label)?.count ?? 0), own.filmed];
  return table("compact intervals", ["From", ...labels, "Filmed"], intervals.map(row));
}

function lineTables({ lines, speeds, size }) {
  const way = (line, direction, turn) => [headingSign(forwardHeading(line.ends, size) + turn), ` ${number(line[direction])}`];
  const speed = (own) => [`${own.section}, ${own.direction}`, own.vehicles, own.median_kmh, own.p85_kmh];
  return [
    lines.length > 0 && table("compact lines", ["Line", "Forward", "Backward"], lines.map((line) => [line.name, way(line, "forward", 0), way(line, "backward", 180)])),
    speeds.length > 0 && table("compact speeds", ["Speed, km/h", "Vehicles", "Median", "85th percentile"], speeds.map(speed)),
  ];
}

function cameraCard(card, index) {
  const setting = ([name, value, changed]) => [html("dt", {}, name), html("dd", changed ? { class: "changed" } : {}, value)];
  const changed = card.settings.filter((own) => own[2]).length;
  const figure = fitted(html("figure", { class: "scene", style: `--shape: ${card.size[0] / card.size[1]}` }), (width) => scene(card, index, width));
  const keys = card.labels.length > 1 && card.labels.map((label) => html("span", {}, dot(classColour(label)), label));
  const unfilmed = card.unfilmed.length > 0 && html("span", {}, dot("var(--line)"), "not wholly filmed");
  return html(
    "article",
    { class: "card camera" },
    html("header", {}, html("h3", {}, cameraName(card.camera)), html("span", {}, counted(card.vehicles, "vehicle")), muted(card.detail)),
    html(
      "div",
      {},
      figure,
      html("p", { class: "legend muted" }, html("span", {}, `Vehicles every ${card.interval}`), keys, unfilmed),
      card.intervals.length > 0 && fitted(html("div", { class: "chart", style: "min-height: 128px" }), (width) => countChart(card, width)),
    ),
    html(
      "div",
      { class: "answers scrolls" },
      lineTables(card),
      movementTable(card, figure),
      turningMatrix(card.paths),
      folded(`Vehicles every ${card.interval}`, intervalTable(card)),
      folded(changed ? `Settings, ${changed} changed` : "Settings, all default", html("dl", { class: "settings" }, card.settings.map(setting))),
    ),
  );
}
