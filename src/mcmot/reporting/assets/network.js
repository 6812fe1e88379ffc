// The camera network and the origin-destination matrix.

/** Lay the cameras out with linked ones near each other, then turn and stretch the layout to fill the drawing. */
function placeCameras(nodes, links, width, height) {
  d3.forceSimulation(nodes)
    .force("links", d3.forceLink(links).id((node) => node.camera).distance(150).strength(0.7))
    .force("apart", d3.forceManyBody().strength(-900).distanceMax(320))
    .force("clear", d3.forceCollide(55))
    .force("x", d3.forceX().strength(0.04))
    .force("y", d3.forceY().strength(0.04))
    .stop()
    .tick(300);
  const closest = (placed) => d3.min(d3.cross(placed, placed, (a, b) => (a === b ? NaN : Math.hypot(a[0] - b[0], a[1] - b[1]))));
  const layouts = d3.range(0, Math.PI, Math.PI / 24).map((angle) => {
    const turned = nodes.map(({ x, y }) => [x * Math.cos(angle) - y * Math.sin(angle), x * Math.sin(angle) + y * Math.cos(angle)]);
    const [across, down] = [[76, width - 76], [34, height - 34]].map((range, axis) =>
      d3.scaleLinear(d3.extent(turned, (point) => point[axis]), range),
    );
    return turned.map(([x, y]) => [across(x), down(y)]);
  });
  d3.greatest(layouts, closest).forEach(([x, y], n) => Object.assign(nodes[n], { x, y }));
}

/** A label that would cover one of the `taken` places shows only under the pointer. */
function linkArrow(link, thickness, taken) {
  const { source, target } = link;
  const length = Math.hypot(target.x - source.x, target.y - source.y) || 1;
  const [dx, dy] = [(target.x - source.x) / length, (target.y - source.y) / length];
  const bow = Math.min(length / 9, 20);
  const at = (forward, aside) => [(source.x + target.x) / 2 + dx * forward - dy * aside, (source.y + target.y) / 2 + dy * forward + dx * aside];
  const head = 4 + thickness / 2;
  const [x, y] = at(0, bow + head + 9 + 22 * Math.abs(dy));
  const crowded = taken.some((place) => Math.abs(place.x - x) < 48 && Math.abs(place.y - y) < 18);
  if (!crowded) taken.push({ x, y });
  return svg(
    "g",
    { class: crowded ? "link crowded" : "link" },
    svg("title", {}, `${source.camera} to ${target.camera}: ${counted(link.vehicles, "vehicle")}, mostly ${span(link.travel_p10)} to ${span(link.travel_p90)}`),
    svg("path", { d: `M${source.x},${source.y} Q${at(0, 2 * bow)} ${target.x},${target.y}`, "stroke-width": thickness }),
    svg("polygon", { points: [at(head, bow), at(-head, bow + head), at(-head, bow - head)].join(" ") }),
    svg("text", { x, y }, `${number(link.vehicles)} · ${span(link.travel_p50)}`),
  );
}

function networkGraph({ cameras, links }, width) {
  if (!links.length) return html("p", {}, "Too few vehicles were linked to show a network.");
  const linked = new Set(links.flatMap((link) => [link.from_camera, link.to_camera]));
  const nodes = cameras.filter((own) => linked.has(own.camera)).map((own) => ({ ...own }));
  const height = Math.max(360, 160 * Math.sqrt(nodes.length));
  const edges = links.map((link) => ({ ...link, source: link.from_camera, target: link.to_camera }));
  placeCameras(nodes, edges, width, height);
  const thickness = d3.scaleLinear([0, d3.max(edges, (edge) => edge.vehicles)], [1, 7]);
  const pen = Object.assign(html("canvas").getContext("2d"), { font: `600 13px ${getComputedStyle(document.body).fontFamily}` });
  const pill = (node) => {
    const name = shortened(node.camera, 12);
    const half = Math.max(pen.measureText(name).width / 2 + 11, 15);
    return svg(
      "g",
      { class: "node", transform: `translate(${node.x},${node.y})` },
      svg("title", {}, `${node.camera}: ${counted(node.vehicles, "vehicle")}`),
      svg("rect", { x: -half, y: -15, width: 2 * half, height: 30, rx: 15 }),
      svg("text", {}, name),
    );
  };
  const taken = [...nodes];
  const arrows = d3.sort(edges, (edge) => -edge.vehicles).map((edge) => linkArrow(edge, thickness(edge.vehicles), taken));
  const alone = cameras.map((own) => own.camera).filter((name) => !linked.has(name));
  return html(
    "div",
    {},
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The camera network" }, arrows.reverse(), nodes.map(pill)),
    alone.length > 0 && html("p", { class: "muted" }, `Too few links to draw: camera ${alone.join(", ")}`),
  );
}

function tripMatrix({ cameras, trips }, width) {
  const names = cameras.map((own) => own.camera);
  const label = (name) => shortened(name, 12);
  const longest = d3.max(names, (name) => label(name).length) * 7.5;
  const margin = longest + 34;
  const side = Math.max(Math.min((width - margin - 8) / names.length, 310 / names.length, 90), 34);
  const slanted = longest > side;
  const top = slanted ? 0.7 * longest + 40 : 44;
  const [stayed, moved] = [true, false].map((same) => trips.filter((trip) => (trip.origin === trip.destination) === same));
  const most = d3.max(moved, (trip) => trip.vehicles) ?? 1;
  const title = (trip) =>
    `${trip.origin} to ${trip.destination}: ${counted(trip.vehicles, "vehicle")}${trip.travel_p50 === null ? "" : `, median ${span(trip.travel_p50)}`}`;
  const place = { x: "destination", y: "origin", title };
  const text = (trip) => (trip.vehicles < 1e4 ? number(trip.vehicles) : d3.format(".2s")(trip.vehicles));
  const axis = { domain: names, tickFormat: label, tickSize: 0, padding: 0.06, round: false };
  const right = slanted ? 0.6 * longest : 8;
  return Plot.plot({
    width: margin + right + side * names.length, height: top + side * names.length,
    marginLeft: margin, marginTop: top, marginRight: right, marginBottom: 0,
    x: { ...axis, axis: "top", label: "Last seen", tickRotate: slanted ? -40 : 0 },
    y: { ...axis, label: "First seen" },
    marks: [
      Plot.cell(d3.cross(names, names), { fill: "var(--paper)", rx: 5 }),
      Plot.cell(stayed, { ...place, fill: "var(--line)", rx: 5 }),
      Plot.cell(moved, { ...place, fill: "#2563eb", fillOpacity: (trip) => 0.08 + 0.92 * (trip.vehicles / most) ** 1.5, rx: 5 }),
      Plot.text(stayed, { ...place, text }),
      Plot.text(moved, { ...place, text, fontWeight: 600, fill: (trip) => (trip.vehicles > 0.8 * most ? "#fff" : "var(--ink)") }),
    ],
    opacity: { type: "identity" },
  });
}
