// The camera network.

const pen = html("canvas").getContext("2d");
const textWidth = (text, size) => Object.assign(pen, { font: `600 ${size}px ${getComputedStyle(document.body).fontFamily}` }).measureText(text).width;

/** A camera with its whole name, in lines of about 14 letters. */
function cameraNode(camera) {
  const lines = camera.match(/\S.{0,13}(?=\s|$)|\S{1,14}/gu) ?? [camera];
  return { camera, lines, halfWidth: Math.max(d3.max(lines, (line) => textWidth(line, 13)) / 2 + 11, 15), halfHeight: 8 * lines.length + 7 };
}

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
  const [side, top] = [d3.max(nodes, (node) => node.halfWidth) + 4, d3.max(nodes, (node) => node.halfHeight) + 14];
  const layouts = d3.range(0, Math.PI, Math.PI / 24).map((angle) => {
    const turned = nodes.map(({ x, y }) => [x * Math.cos(angle) - y * Math.sin(angle), x * Math.sin(angle) + y * Math.cos(angle)]);
    const [across, down] = [[side, width - side], [top, height - top]].map((range, axis) =>
      d3.scaleLinear(d3.extent(turned, (point) => point[axis]), range),
    );
    return turned.map(([x, y]) => [across(x), down(y)]);
  });
  d3.greatest(layouts, closest).forEach(([x, y], n) => Object.assign(nodes[n], { x, y }));
}

/** The arrow's head is its label, so the two cannot part. One that would cover a `taken` place shows under the pointer. */
function linkArrow(link, thickness, taken) {
  const { source, target } = link;
  const angle = Math.atan2(target.y - source.y, target.x - source.x);
  const aside = (by) => [(source.x + target.x) / 2 - by * Math.sin(angle), (source.y + target.y) / 2 + by * Math.cos(angle)];
  const [x, y] = aside(13);
  const text = `${number(link.vehicles)} · ${link.travel_p50} s`;
  const half = textWidth(text, 11.5) / 2 + 4;
  const crowded = taken.some((place) => Math.hypot(place.x - x, place.y - y) < 24);
  if (!crowded) taken.push({ x, y });
  const head = [[-half, -9], [half, -9], [half + 9, 0], [half, 9], [-half, 9]];
  return svg(
    "g",
    { class: crowded ? "link crowded" : "link" },
    svg("title", {}, `${source.camera} to ${target.camera}: ${counted(link.vehicles, "vehicle")}, mostly ${link.travel_p10} to ${link.travel_p90} s`),
    svg("path", { d: `M${source.x},${source.y} Q${aside(26)} ${target.x},${target.y}`, "stroke-width": thickness }),
    svg(
      "g",
      { transform: `translate(${x},${y}) rotate(${(angle * 180) / Math.PI})` },
      svg("polygon", { points: head.join(" ") }),
      svg("text", { transform: `rotate(${Math.cos(angle) < 0 ? 180 : 0})` }, text),
    ),
  );
}

function networkGraph({ cameras, links }, width) {
  if (!links.length) return html("p", {}, "Too few vehicles were linked to show a network.");
  const linked = new Set(links.flatMap((link) => [link.from_camera, link.to_camera]));
  const nodes = cameras.filter((name) => linked.has(name)).map(cameraNode);
  const height = Math.max(360, (width < 420 ? 220 : 160) * Math.sqrt(nodes.length));
  const edges = links.map((link) => ({ ...link, source: link.from_camera, target: link.to_camera }));
  placeCameras(nodes, edges, width, height);
  const thickness = d3.scaleLinear([0, d3.max(edges, (edge) => edge.vehicles)], [1, 7]);
  const pill = ({ x, y, lines, halfWidth, halfHeight }) =>
    svg(
      "g",
      { class: "node", transform: `translate(${x},${y})` },
      svg("rect", { x: -halfWidth, y: -halfHeight, width: 2 * halfWidth, height: 2 * halfHeight, rx: 15 }),
      lines.map((line, n) => svg("text", { y: 16 * n - 8 * (lines.length - 1) }, line)),
    );
  const taken = [...nodes];
  const arrows = d3.sort(edges, (edge) => -edge.vehicles).map((edge) => linkArrow(edge, thickness(edge.vehicles), taken));
  const alone = cameras.filter((name) => !linked.has(name));
  return html(
    "div",
    {},
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The camera network" }, arrows.reverse(), nodes.map(pill)),
    alone.length > 0 && html("p", { class: "muted" }, `Too few links to draw: camera ${alone.join(", ")}`),
  );
}
