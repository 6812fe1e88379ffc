// Drawing on the frame.

const GRIP = 10; // pixels within which a corner or the frame's edge takes the pointer
const drawing = byId("drawing");
let tool = data.tool;
let pointer = null;
let press = null; // where the button went down, the shapes as they were then, and the corner that it holds

const sheetSize = () => [drawing.clientWidth, drawing.clientHeight];
const offset = (a, b) => scaled([a[0] - b[0], a[1] - b[1]], sheetSize());
const near = (a, b, grip = GRIP) => Math.hypot(...offset(a, b)) <= grip;
const rectangle = ([x0, y0], [x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
const cornersOf = ({ zones, lines }) => [...zones, ...lines.map((line) => line.ends)];

/** Whether a line is long enough, or a zone wide enough across its longest diagonal, to be meant. */
function isMeant(corners) {
  const pairs = corners.flatMap((a) => corners.map((b) => [a, offset(b, a)]));
  const [start, [dx, dy]] = pairs.reduce((best, own) => (Math.hypot(...own[1]) > Math.hypot(...best[1]) ? own : best));
  const across = corners.map((corner) => offset(corner, start)).map(([x, y]) => (x * dy - y * dx) / Math.hypot(dx, dy));
  return Math.hypot(dx, dy) > 2 * GRIP && (corners.length === 2 || Math.max(...across) - Math.min(...across) > 1.5 * GRIP);
}

function freeName(stem, entries) {
  for (let n = 1; ; n++) if (!entries.some((entry) => entry.name === `${stem} ${n}`)) return `${stem} ${n}`;
}

function addShape(shapes, corners) {
  if (tool === "zone") shapes.zones.push(corners);
  else shapes.lines.push({ name: freeName("line", shapes.lines), ends: corners });
}

const isWhole = (corners) => corners.length >= (tool === "zone" ? 3 : 2) && isMeant(corners);

/** The shape that the pointer is dragging out, if it is more than a click that slipped. */
function dragged() {
  if (!press || press.corner || draft.length) return null;
  const corners = tool === "zone" ? rectangle(press.at, pointer) : [press.at, pointer];
  return isWhole(corners) ? corners : null;
}

const sketch = () => dragged() ?? (draft.length && pointer ? [...draft, pointer] : draft);

/** The camera's shapes with the one that is being drawn. */
function sketched() {
  const shapes = structuredClone(camera.shapes);
  if (isWhole(sketch())) addShape(shapes, sketch());
  return shapes;
}

function closeDraft() {
  if (isWhole(draft)) change((shapes) => addShape(shapes, draft.splice(0)));
  else say(tool === "zone" ? "A zone needs three corners that enclose some area." : "Click the line's other end.", true);
}

/** Before the page moves on: keep the draft if it is a shape, and tell whether nothing was lost. */
function finishDraft() {
  if (draft.length) closeDraft();
  if (!draft.splice(0).length) return true;
  say("An unfinished shape was left out.", true);
  return false;
}

function cancel() {
  if (press) camera.shapes = JSON.parse(press.before);
  [draft, press] = [[], null];
  refresh();
}

function draw() {
  const size = sheetSize();
  const polygon = (corners, attributes) => svg("polygon", { points: corners.map((corner) => scaled(corner, size)).join(" "), ...attributes });
  const handle = (corner) => svg("circle", { cx: scaled(corner, size)[0], cy: scaled(corner, size)[1], r: 5 });
  const shapes = [
    camera.shapes.zones.map((corners, n) => [polygon(corners, {}), caption(`${n + 1}`, scaled(middleOf(corners), size), size, "name")]),
    tool === "zone" && polygon(sketch(), { class: "draft" }),
    sketched().lines.map((line) => lineMark(line.name, line.ends, size)),
    [...cornersOf(camera.shapes).flat(), ...draft].map(handle),
  ];
  drawing.replaceChildren(svg("g", {}, shapes));
  byId("paths").replaceChildren(svg("g", {}, tool === "line" && movementMarks(survey.answer?.paths ?? [], size)));
}

function fraction(event) {
  const { left, top, width, height } = drawing.getBoundingClientRect();
  const snapped = (at, length) => (at < GRIP ? 0 : at > length - GRIP ? 1 : +(at / length).toFixed(4));
  return [snapped(event.clientX - left, width), snapped(event.clientY - top, height)];
}

drawing.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || !event.isPrimary) return;
  document.activeElement.blur();
  drawing.setPointerCapture(event.pointerId);
  pointer = fraction(event);
  const grip = event.pointerType === "touch" ? 2 * GRIP : GRIP;
  const corner = draft.length ? null : cornersOf(camera.shapes).flat().find((own) => near(own, pointer, grip));
  press = { at: pointer, before: JSON.stringify(camera.shapes), corner, hasMoved: false };
});
drawing.addEventListener("pointermove", (event) => {
  if (!event.isPrimary) return;
  pointer = fraction(event);
  if (press?.corner && (press.hasMoved ||= !near(press.at, pointer, 3))) {
    const shape = cornersOf(camera.shapes).find((own) => own.includes(press.corner));
    if (isMeant(shape.map((own) => (own === press.corner ? pointer : own)))) press.corner.splice(0, 2, ...pointer);
  }
  if (!press && !draft.length) return;
  draw();
  renewFigures();
});
drawing.addEventListener("pointerleave", () => {
  pointer = press ? pointer : null;
  draw();
  renewFigures();
});
drawing.addEventListener("pointerup", (event) => {
  if (!press || !event.isPrimary) return;
  const [corners, { at, before, corner }] = [dragged(), press];
  press = null;
  if (corners) return change((shapes) => addShape(shapes, corners));
  if (corner) return change(() => {}, before);
  const isRepeat = [draft[0], draft.at(-1)].some((own) => own && near(own, at));
  if (!isRepeat) draft.push(at);
  say("");
  if (tool === "zone" ? isRepeat && draft.length > 1 : draft.length === 2) closeDraft();
  if (tool === "line") draft.splice(1);
  refresh();
});
drawing.addEventListener("pointercancel", cancel);
