// A camera's movements and count lines, as both pages draw them. Places come in fractions of the frame.

const MOVEMENT_COLOURS = ["#4dd4ff", "#ff922b", "#69db7c", "#f783d8", "#b197fc", "#ff6b6b", "#38e0c0", "#c0eb4d", "#74a7ff", "#ffb3a1", "#d9b26a", "#e599f7"];
const movementColour = (n) => MOVEMENT_COLOURS[n % MOVEMENT_COLOURS.length];
const scaled = ([x, y], [width, height]) => [x * width, y * height];
const degrees = (from, to) => (Math.atan2(to[1] - from[1], to[0] - from[0]) * 180) / Math.PI;
const middleOf = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

/** The heading on the screen, in degrees from rightward, of traffic that crosses a line `forward`. */
const forwardHeading = (ends, size) => degrees(...ends.map((end) => scaled(end, size))) - 90;
const headingSign = (heading) => html("span", { class: "heading", style: `rotate: ${heading}deg`, "aria-hidden": true }, "→");

/** A text about a point, moved to lie within the drawing. */
function caption(text, [x, y], [width, height], kind) {
  const within = (value, margin, length) => Math.max(Math.min(value, length - margin), Math.min(margin, length / 2));
  return svg("text", { class: kind, x: within(x, 4 * [...text].length + 6, width), y: within(y, 11, height) }, text);
}

function movementMarks(movements, size) {
  const most = Math.max(1, ...movements.map((own) => own.count));
  const arms = new Map();
  const arrows = movements.map(({ name, origin, destination, path, count, colour }) => {
    if (path.length < 2) return null;
    const points = path.map((point) => scaled(point, size));
    for (const [arm, end] of [[origin, points[0]], [destination, points.at(-1)]]) arms.set(arm, [...(arms.get(arm) ?? []), end]);
    const [thickness, near] = [1.5 + 5 * (count / most), Math.floor(0.8 * (points.length - 1))];
    const pose = `translate(${points[near]}) rotate(${degrees(points[near], points[near + 1])}) scale(${4 + thickness})`;
    return svg(
      "g",
      { class: "movement", style: `color: ${movementColour(colour)}`, "data-movement": colour },
      svg("title", {}, `${name}: ${counted(count, "vehicle")}`),
      svg("polyline", { points: points.join(" "), "stroke-width": thickness }),
      svg("polygon", { points: "1.2,0 -.7,.9 -.7,-.9", transform: pose }),
    );
  });
  const places = [];
  const armName = ([arm, ends]) => {
    const text = caption(arm, middleOf(ends), size, "arm");
    const [x, inward] = [Number(text.getAttribute("x")), text.getAttribute("y") < size[1] / 2 ? 15 : -15];
    let y = Number(text.getAttribute("y"));
    while (places.some((own) => Math.abs(own.x - x) < 4 * (own.arm.length + arm.length) && Math.abs(own.y - y) < 15)) y += inward;
    places.push({ arm, x, y });
    text.setAttribute("y", y);
    return text;
  };
  return [arrows.reverse(), [...arms].map(armName)];
}

function lineMark(name, ends, size) {
  const points = ends.map((end) => scaled(end, size));
  const [middle, heading] = [middleOf(points), forwardHeading(ends, size)];
  const turn = (heading * Math.PI) / 180;
  const behind = [middle[0] - (10 + 4 * [...name].length) * Math.cos(turn), middle[1] - 14 * Math.sin(turn)];
  return svg(
    "g",
    { class: "count-line" },
    svg("polyline", { points: points.join(" ") }),
    svg("path", { d: "M0,-2 H13 V-7 L25,0 L13,7 V2 H0 Z", transform: `translate(${middle}) rotate(${heading})` }),
    caption(name, behind, size, "name"),
  );
}
