// The tuning's heat maps.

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
