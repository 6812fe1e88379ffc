// Camera cards and the tuning's heat maps.

const classColour = d3.scaleOrdinal(data.labels, ["#3b74ee", "#f2a23a", "#2fb59b", "#d964b8", "#8b7cf0", "#8795a8"]);
const headingColour = (dx, dy) => d3.hcl((Math.atan2(dy, dx) * 180) / Math.PI + 340, 65, 76).formatHex();
const shortened = (name, length) => ([...name].length > length ? `${[...name].slice(0, length - 1).join("")}…` : name);
const cameraName = (name) => (/^\d+$/.test(name) ? `Camera ${name}` : name);
const span = (seconds) => (Math.abs(seconds) < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);

function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) => Math.floor(part));
  const two = d3.format("02");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

function scene(card, index) {
  const [width, height] = card.size;
  const line = d3.line().curve(d3.curveCatmullRom);
  const trail = (points) =>
    svg("path", { d: line(points), stroke: headingColour(...[0, 1].map((axis) => points.at(-1)[axis] - points[0][axis])) });
  const stripe = width / 70;
  const hatch = svg(
    "pattern",
    { id: `hatch-${index}`, width: stripe, height: stripe, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("rect", { width: stripe / 3, height: stripe, fill: "#ff6b6b", opacity: 0.5 }),
  );
  const zone = (corners) =>
    svg("polygon", { points: corners.map(([x, y]) => [x * width, y * height]).join(" "), fill: `url(#hatch-${index})` });
  const sampled = card.trails.length < card.visits ? ` · ${card.trails.length} of ${number(card.visits)} tracks` : "";
  return html(
    "figure",
    { class: "scene" },
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Tracks in camera ${card.camera}` },
      hatch,
      card.picture && svg("image", { href: card.picture, width, height, preserveAspectRatio: "none" }),
      card.zones.map(zone),
      svg("g", { class: "trails" }, card.trails.filter((points) => points.length > 1).map(trail)),
      svg("g", { class: "boxes" }, card.boxes.map(([x, y, w, h]) => svg("rect", { x, y, width: w, height: h, rx: 2 }))),
    ),
    html("figcaption", {}, `Busiest frame, at ${card.time}${sampled}`),
  );
}

function countChart(card, width) {
  const edges = d3.sort(new Set(card.bars.flatMap((bar) => [bar.start_time, bar.end_time])));
  const every = Math.ceil(edges.length / (width / 70));
  const most = d3.max(d3.rollup(card.bars, (bars) => d3.sum(bars, (bar) => bar.count), (bar) => bar.start_time).values());
  const title = (bar) => `${clock(bar.start_time)} to ${clock(bar.end_time)}\n${bar.label}: ${number(bar.count)}`;
  const bars = { x1: "start_time", x2: "end_time", y: "count", z: "label", order: data.labels, inset: 0, insetRight: 1.5 };
  return Plot.plot({
    width, height: 112, marginLeft: most < 1000 ? 26 : 44, marginRight: 18, marginTop: 10, marginBottom: 22,
    x: { label: null, ticks: edges.filter((_, n) => n % every === 0), tickFormat: clock, tickSize: 3 },
    y: { label: null, domain: [0, Math.max(most, 1)], ticks: d3.ticks(0, most, 3).filter(Number.isInteger), tickFormat: ",d", tickSize: 0, grid: true },
    marks: [Plot.rectY(card.bars, { ...bars, fill: (bar) => classColour(bar.label), title })],
  });
}

function cameraCard(card, index, all) {
  const present = data.labels.filter((label) => card.bars.some((bar) => bar.label === label && bar.count));
  const key = (label) => html("span", {}, html("i", { class: "dot", style: `background: ${classColour(label)}` }), label);
  const setting = ([name, value, changed]) => [html("dt", {}, name), html("dd", changed ? { class: "changed" } : {}, value)];
  const changed = card.settings.filter((own) => own[2]).length;
  return html(
    "article",
    { class: "card camera" },
    scene(card, index),
    html(
      "div",
      { class: "padded" },
      html("header", {}, html("h3", {}, cameraName(card.camera)), html("span", {}, counted(card.vehicles, "vehicle"))),
      html("p", { class: "legend muted" }, html("span", {}, `Arrivals every ${card.interval}`), data.labels.length > 1 && present.slice(0, 6).map(key)),
      fitted(html("div", { class: "chart", style: "min-height: 112px" }), (width) => countChart(card, width)),
      html(
        "details",
        all.length === 1 ? { open: "" } : {},
        html("summary", { class: "muted" }, changed ? `Settings, ${changed} changed` : "Settings, all default"),
        html("dl", { class: "settings" }, card.settings.map(setting)),
      ),
    ),
  );
}

function heatMap(map) {
  const shown = (value) => (value === null ? "off" : String(typeof value === "number" ? +value.toPrecision(4) : value));
  const cells = map.scores
    .flatMap((row, y) => row.map((score, x) => ({ x, y, score })))
    .filter((cell) => cell.score !== null);
  const isChosen = ({ x, y }) => map.x_values[x] === map.chosen[map.x] && (!map.y || map.y_values[y] === map.chosen[map.y]);
  const axis = (label, values, ticks) => ({
    label, domain: d3.range(values.length), padding: 0, round: false, tickSize: 2, tickFormat: (n) => shown(values[n]),
    ticks: d3.range(0, values.length, Math.ceil(values.length / ticks)),
  });
  // Colours span the better half of the scores, where the choice is made.
  const [low, high] = [d3.median(cells, (cell) => cell.score), d3.max(cells, (cell) => cell.score)];
  const title = (cell) =>
    `${map.x} ${shown(map.x_values[cell.x])}${map.y ? `, ${map.y} ${shown(map.y_values[cell.y])}` : ""}: ${cell.score}`;
  const marks = map.y
    ? [Plot.cell(cells, { x: "x", y: "y", fill: "score", title, shapeRendering: "crispEdges" })]
    : [Plot.line(cells, { x: "x", y: "score", stroke: "var(--accent)" }), Plot.dot(cells, { x: "x", y: "score", r: 2.5, fill: "var(--accent)", title })];
  const draw = (width) =>
    Plot.plot({
      width, height: 190, marginLeft: map.y ? 38 : 46, marginRight: 10, marginTop: 10, marginBottom: 34,
      x: axis(map.x, map.x_values, 6),
      y: map.y ? { ...axis(map.y, map.y_values, 6), reverse: true } : { label: null, grid: true, ticks: 4, inset: 8 },
      color: { scheme: "viridis", domain: [Math.min(low, high - 1e-6), high], clamp: true },
      marks: [marks, Plot.dot(cells.filter(isChosen), { x: "x", y: map.y ? "y" : "score", r: 6, stroke: "#e03131", strokeWidth: 2 })],
    });
  const range = map.y ? `${low?.toFixed(3)} or less (dark) to ${high?.toFixed(3)}` : `up to ${high?.toFixed(3)}`;
  return html(
    "article",
    { class: "card padded" },
    html("h3", {}, map.camera === null ? "All cameras" : cameraName(map.camera), " ", html("span", { class: "muted" }, map.stage)),
    html("p", { class: "muted" }, `${data.objective}: ${range}`),
    fitted(html("div", { class: "chart", style: "min-height: 190px" }), draw),
    html("p", { class: "muted chosen" }, `Chosen: ${Object.entries(map.chosen).map(([name, value]) => `${name} ${shown(value)}`).join(", ")}`),
  );
}
