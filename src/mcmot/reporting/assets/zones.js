// The zone editor. Corners are kept in fractions of the frame, so the window's size never matters.

const GRIP = 10; // pixels within which a corner or the frame's edge takes the pointer
const cameras = data.cameras.map((own) => ({ ...own, saved: JSON.stringify(own.zones), history: [] }));
const drawing = byId("drawing");
let camera = cameras[0];
let draft = []; // the corners of a zone that is not closed yet
let pointer = null;
let press = null; // where the button went down, and the corner that it holds
let counts = { each: [], all: 0 };

const unsaved = () => cameras.filter((own) => JSON.stringify(own.zones) !== own.saved);
const pixels = ([x, y]) => [x * drawing.clientWidth, y * drawing.clientHeight];
const near = (a, b) => Math.hypot(...pixels([a[0] - b[0], a[1] - b[1]])) <= GRIP;
const rectangle = ([x0, y0], [x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
const isDragging = () => press && !press.corner && !draft.length && !near(press.at, pointer);

function say(message, failed = false) {
  byId("status").textContent = message;
  byId("status").classList.toggle("failed", failed);
}

/** The server's answer, or null after saying why there is none. */
async function ask(action, request) {
  try {
    const response = await fetch(action, { method: "POST", body: JSON.stringify(request) });
    if (response.ok) return await response.json();
    say(await response.text(), true);
  } catch {
    say("mcmot zones has stopped. Run it again to go on.", true);
  }
  return null;
}

function fraction(event) {
  const { left, top, width, height } = drawing.getBoundingClientRect();
  const snapped = (offset, length) => (offset < GRIP ? 0 : offset > length - GRIP ? 1 : +(offset / length).toFixed(4));
  return [snapped(event.clientX - left, width), snapped(event.clientY - top, height)];
}

function sketch() {
  if (isDragging()) return rectangle(press.at, pointer);
  return draft.length && pointer ? [...draft, pointer] : draft;
}

function draw() {
  const polygon = (corners, attributes) => svg("polygon", { points: corners.map(pixels).join(" "), ...attributes });
  const handle = (corner) => svg("circle", { cx: pixels(corner)[0], cy: pixels(corner)[1], r: 5 });
  const label = (corners, n) => {
    const [x, y] = pixels([0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length));
    return svg("text", { x, y }, n + 1);
  };
  drawing.replaceChildren(
    ...camera.zones.map((corners) => polygon(corners, {})),
    polygon(sketch(), { class: "draft" }),
    ...camera.zones.map(label),
    ...[...camera.zones.flat(), ...draft].map(handle),
  );
}

function showCounts() {
  byId("removed").textContent = `${number(counts.all)} removed`;
  byId("share").textContent = `${((100 * counts.all) / (camera.boxes || 1)).toFixed(1)}% of ${counted(camera.boxes, "box", "boxes")}`;
  [...byId("zones").querySelectorAll(".muted")].forEach((cell, n) => (cell.textContent = counted(counts.each[n] ?? 0, "box", "boxes")));
}

// One request at a time; whatever changed meanwhile is counted next.
let counting = false;
async function recount() {
  if (counting) return;
  counting = true;
  const question = () => ({ camera: camera.name, zones: [...camera.zones, sketch()].filter((corners) => corners.length > 2) });
  for (let asked = ""; asked !== JSON.stringify(question()); ) {
    asked = JSON.stringify(question());
    counts = (await ask("count", question())) ?? counts;
    showCounts();
  }
  counting = false;
}

function refresh() {
  const item = (_, n) => {
    const remove = html("button", { "aria-label": `Remove zone ${n + 1}` }, "Remove");
    remove.addEventListener("click", () => change(() => camera.zones.splice(n, 1)));
    return html("li", {}, `Zone ${n + 1}`, html("span", { class: "muted" }), remove);
  };
  byId("zones").replaceChildren(...camera.zones.map(item));
  byId("undo").disabled = !camera.history.length;
  byId("save").disabled = !unsaved().length;
  say(unsaved().length ? `Unsaved changes in ${counted(unsaved().length, "camera")}` : "");
  draw();
  recount();
}

function change(edit) {
  camera.history.push(JSON.stringify(camera.zones));
  edit();
  refresh();
}

function closeDraft() {
  if (draft.length > 2) change(() => camera.zones.push(draft.splice(0)));
}

function undo() {
  if (draft.length) draft.pop();
  else if (camera.history.length) camera.zones = JSON.parse(camera.history.pop());
  refresh();
}

async function save() {
  const changed = unsaved().map((own) => [own, JSON.stringify(own.zones)]);
  if (changed.length && !(await ask("save", Object.fromEntries(changed.map(([own]) => [own.name, own.zones]))))) return false;
  for (const [own, zones] of changed) own.saved = zones;
  refresh();
  say("Saved. The next mcmot track with this config uses these zones.");
  return true;
}

async function showCamera() {
  const own = (camera = cameras[byId("camera").selectedIndex]);
  draft = [];
  byId("frame").hidden = byId("heat").hidden = true;
  refresh();
  own.pictures ??= await ask("pictures", { camera: own.name });
  if (own !== camera || !own.pictures) return;
  const { size, frame, heat, note } = own.pictures;
  byId("sheet").style.setProperty("--shape", size[0] / size[1]);
  if (frame) Object.assign(byId("frame"), { src: frame, hidden: false });
  Object.assign(byId("heat"), { src: heat, hidden: !byId("show-heat").checked });
  byId("note").textContent = note ?? "";
}

drawing.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  document.activeElement.blur();
  drawing.setPointerCapture(event.pointerId);
  pointer = fraction(event);
  const corner = draft.length ? null : camera.zones.flat().find((own) => near(own, pointer));
  if (corner) camera.history.push(JSON.stringify(camera.zones));
  press = { at: pointer, corner };
});
drawing.addEventListener("pointermove", (event) => {
  pointer = fraction(event);
  press?.corner?.splice(0, 2, ...pointer);
  if (!press && !draft.length) return;
  draw();
  recount();
});
drawing.addEventListener("pointerup", () => {
  if (!press) return;
  if (isDragging()) change(() => camera.zones.push(rectangle(press.at, pointer)));
  else if (draft.length && [draft[0], draft.at(-1)].some((corner) => near(corner, pointer))) closeDraft();
  else if (!press.corner) draft.push(pointer);
  press = null;
  refresh();
});
addEventListener("keydown", (event) => {
  if (event.key === "Enter") closeDraft();
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  if (event.key === "Escape") {
    [draft, press] = [[], null];
    refresh();
  }
});
addEventListener("beforeunload", (event) => unsaved().length && event.preventDefault());
byId("undo").addEventListener("click", undo);
byId("save").addEventListener("click", save);
byId("done").addEventListener("click", async () => {
  closeDraft();
  if (!(await save()) || !(await ask("done", {}))) return;
  document.querySelector("main").inert = byId("done").disabled = true;
  say("All saved. You can close this page.");
});
byId("show-heat").addEventListener("change", () => (byId("heat").hidden = !byId("show-heat").checked));
byId("camera").append(...cameras.map((own) => html("option", {}, own.name)));
byId("camera").addEventListener("change", showCamera);
new ResizeObserver(draw).observe(drawing);
showCamera();
