// The editor's lists and buttons.

const figure = (value) => (value === undefined || value === null ? "–" : number(value));

function showStatus() {
  const { fault } = removal;
  const pending = draft.length ? "A shape is unfinished." : unsaved().length ? `Unsaved changes in ${counted(unsaved().length, "camera")}.` : "";
  const isPast = message.text.endsWith(STOPPED) && !fault;
  byId("status").textContent = (message.failed && !isPast && message.text) || fault || pending || (isPast ? "" : message.text);
  byId("status").classList.toggle("failed", Boolean((message.failed && !isPast) || fault));
}

function showFigures() {
  const [zones, counts] = [removal.answer, survey.answer];
  const outputs = (id) => byId(id).querySelectorAll("output");
  byId("removed").textContent = zones ? `${number(zones.all)} removed` : "–";
  byId("share").textContent = zones ? `${((100 * zones.all) / (zones.boxes || 1)).toFixed(1)}% of ${counted(zones.boxes, "box", "boxes")}` : "";
  outputs("zones").forEach((cell, n) => (cell.textContent = n in (zones?.each ?? []) ? counted(zones.each[n], "box", "boxes") : "–"));
  byId("basis").textContent = counts?.basis ?? (removal.fault ? "" : (survey.fault ?? "Following the traffic…"));
  const { lines } = sketched();
  if (outputs("lines").length !== lines.length) byId("lines").replaceChildren(...lines.map(lineItem));
  outputs("lines").forEach((cell, n) => {
    const way = (direction, turn) =>
      html("span", {}, headingSign(forwardHeading(lines[n].ends, sheetSize()) + turn), " ", html("b", {}, figure(counts?.lines[lines[n].name]?.[direction])), " ", muted(direction));
    cell.replaceChildren(way("forward", 0), way("backward", 180));
  });
  outputs("sections").forEach((cell, n) => {
    const both = Object.entries(counts?.speeds[camera.shapes.sections[n].name] ?? {}).filter(([, own]) => own.vehicles);
    const way = ([direction, own]) =>
      html("span", {}, html("b", {}, `${figure(own.median_kmh)} km/h`), " ", muted(`median, ${counted(own.vehicles, "vehicle")} ${direction}`));
    cell.replaceChildren(...(both.length ? both.map(way) : ["–"]));
  });
  showStatus();
  draw();
}

/** An edit from a field. The lists are not built anew, or the click that left the field would miss its button. */
function field(element, edit) {
  element.addEventListener("change", () => {
    editedField = element;
    change((shapes) => edit(element.value.trim(), shapes));
    editedField = null;
  });
  return element;
}
let editedField = null;

function nameField(kind, n) {
  const input = html("input", { class: "small name", value: (camera.shapes[kind][n] ?? sketched()[kind][n]).name, maxlength: 200, "aria-label": "Name" });
  let refused = "";
  field(input, (name, shapes) => {
    const entry = shapes[kind][n];
    refused = !name ? "A name cannot be empty." : shapes[kind].some((own) => own !== entry && own.name === name) ? `The name "${name}" is taken.` : "";
    for (const section of kind === "lines" && !refused ? shapes.sections : []) {
      for (const end of ["from", "to"]) if (section[end] === entry.name) section[end] = name;
    }
    input.value = entry.name = refused ? entry.name : name;
    for (const choice of byId("sections").querySelectorAll("select")) shapes.lines.forEach((line, row) => (choice.options[row].textContent = choice.options[row].value = line.name));
  });
  input.addEventListener("change", () => refused && say(refused, true));
  return input;
}

const removeButton = (name, edit) => button("Remove", { class: "small", "aria-label": `Remove ${name}` }, () => change(edit));

function lineItem(line, n) {
  const remove = (shapes) => {
    const [{ name }] = shapes.lines.splice(n, 1);
    shapes.sections = shapes.sections.filter((section) => section.from !== name && section.to !== name);
  };
  const flip = button("Flip", { class: "small", title: "Swap forward and backward" }, () => change((shapes) => shapes.lines[n].ends.reverse()));
  return html("li", {}, nameField("lines", n), flip, removeButton(`line ${n + 1}`, remove), html("output"));
}

function sectionItem(section, n) {
  const choice = (end) => {
    const options = camera.shapes.lines.map(({ name }) => html("option", { value: name, ...(name === section[end] && { selected: "" }) }, name));
    return field(html("select", { class: "small", "aria-label": end }, options), (name, shapes) => (shapes.sections[n][end] = name));
  };
  const metres = html("input", { class: "small", inputmode: "decimal", placeholder: "metres", "aria-label": "Metres", value: section.metres ?? "" });
  field(metres, (text, shapes) => (metres.value = shapes.sections[n].metres = Number(text.replace(/,(\d\d?\D*)$/, ".$1").replace(/\s*m$/, "")) || null));
  const remove = removeButton(`section ${n + 1}`, (shapes) => shapes.sections.splice(n, 1));
  return html("li", {}, nameField("sections", n), remove, choice("from"), "to", choice("to"), metres, "m", html("output"));
}

function zoneItem(_, n) {
  return html("li", {}, `Zone ${n + 1}`, html("output", { class: "muted" }), removeButton(`zone ${n + 1}`, (shapes) => shapes.zones.splice(n, 1)));
}

function refresh() {
  const lists = editedField ? {} : { lines: lineItem, sections: sectionItem, zones: zoneItem };
  for (const [kind, item] of Object.entries(lists)) byId(kind).replaceChildren(...camera.shapes[kind].map(item));
  byId("add-section").disabled = camera.shapes.lines.length < 2;
  byId("undo").disabled = !camera.history.length && !draft.length;
  byId("save").disabled = !unsaved().length && !draft.length;
  showFigures();
  renewFigures();
}

function showHeat() {
  byId("heat").hidden = !byId("show-heat").checked || !camera.pictures;
}

function pickTool(name) {
  finishDraft();
  tool = name;
  for (const own of ["line", "zone"]) [byId(`draw-${own}`).ariaPressed, byId(`${own}-help`).hidden] = [own === tool, own !== tool];
  byId("show-heat").checked = tool === "zone";
  showHeat();
  refresh();
}

async function showPictures() {
  const own = camera;
  byId("frame").hidden = byId("heat").hidden = true;
  own.pictures ??= (await ask("pictures", { camera: own.name })).answer;
  if (own !== camera || !own.pictures) return;
  const { size, frame, heat, note } = own.pictures;
  byId("sheet").style.setProperty("--shape", size[0] / size[1]);
  if (frame) Object.assign(byId("frame"), { src: frame, hidden: false });
  byId("heat").src = heat;
  byId("note").textContent = note ?? "";
  showHeat();
}

// The config may be edited by hand, and the server may stop or come back, while nothing is drawn.
const poll = setInterval(() => {
  if (document.hidden) return;
  renewFigures();
  if (!camera.pictures && !removal.fault) showPictures();
}, POLL_MILLISECONDS);

addEventListener("keydown", (event) => {
  if (event.target.matches("input.small")) return;
  if (event.key === "Enter" && draft.length) {
    event.preventDefault(); // or it would also press the button that was clicked last
    closeDraft();
  }
  if (event.key === "z" && (event.ctrlKey || event.metaKey) && !press) undo();
  if (event.key === "Escape") cancel();
});
addEventListener("input", (event) => event.target.matches("input.small") && (byId("save").disabled = false));
addEventListener("beforeunload", (event) => {
  document.activeElement.blur();
  if (unsaved().length || draft.length) event.preventDefault();
});
byId("undo").addEventListener("click", undo);
byId("save").addEventListener("click", save);
byId("done").addEventListener("click", async () => {
  if (!(await save())) return;
  clearInterval(poll);
  document.querySelector("main").inert = byId("done").disabled = true;
  for (const live of [removal, survey]) live.renew = () => {};
  await ask("done", {});
  removal.fault = survey.fault = null;
  say(`All saved. You can close this page. ${data.next}`);
});
byId("add-section").addEventListener("click", () =>
  change(({ lines, sections }) => sections.push({ name: freeName("section", sections), from: lines.at(-2).name, to: lines.at(-1).name, metres: null })),
);
for (const name of ["line", "zone"]) byId(`draw-${name}`).addEventListener("click", () => pickTool(name));
byId("show-heat").addEventListener("change", showHeat);
byId("camera").append(...cameras.map((own) => html("option", {}, own.name)));
byId("camera").addEventListener("change", () => {
  finishDraft();
  camera = cameras[byId("camera").selectedIndex];
  removal.answer = survey.answer = null;
  refresh();
  showPictures();
});
new ResizeObserver(draw).observe(drawing);
pickTool(tool);
showPictures();
