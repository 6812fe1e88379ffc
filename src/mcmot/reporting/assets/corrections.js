// The corrections that the reader picks, and their table.

const picked = new Map(); // by the rows' JSON: what they do, in words
let isDownloaded = true;

function toggleCorrection(rows, words) {
  const key = JSON.stringify(rows);
  if (!picked.delete(key)) picked.set(key, words);
  isDownloaded = !picked.size;
  for (const own of document.querySelectorAll("[data-rows]")) own.ariaPressed = picked.has(own.dataset.rows);
  const item = ([own, text]) => html("li", {}, html("span", {}, text), button("Remove", { class: "small" }, () => toggleCorrection(JSON.parse(own))));
  byId("picked").replaceChildren(...[...picked].map(item));
  byId("picked-count").textContent = counted(picked.size, "correction");
  byId("basket").hidden = !picked.size;
}

function correctionButton(title, words, rows) {
  const key = JSON.stringify(rows);
  return button(title, { class: "small", "data-rows": key, "aria-pressed": picked.has(key) }, () => toggleCorrection(rows, words));
}

function addCorrection(rows, words) {
  if (!picked.has(JSON.stringify(rows))) toggleCorrection(rows, words);
}

function journeyTools({ recording, id, label, stops }) {
  const act = (action, stop, ...more) => [[action, recording, ...stop.box, ...more]];
  const split = (stop) => {
    const where = `before ${cameraName(stop.camera)}, ${stop.time}`;
    return correctionButton(`Split ${where}`, `#${id}: split ${where}`, act("split", stop));
  };
  const others = data.corrections.classes.filter((name) => name !== label);
  const classes = html("select", { class: "small", "aria-label": "Change the class" }, html("option", { value: "" }, "Change class"), others.map((name) => html("option", { value: name }, name)));
  classes.addEventListener("change", () => {
    if (classes.value) addCorrection(act("label", stops[0], ...stops[0].box.map(() => ""), classes.value), `#${id}: is a ${classes.value}`);
  });
  const other = html("input", { class: "small", placeholder: "Same as #", "aria-label": "The journey to merge with", size: 9 });
  const merge = () => {
    const typed = other.value.replace("#", "").trim();
    const found = data.journeys.find((own) => own.recording === recording && String(own.id) === typed && own.id !== id);
    other.setCustomValidity(found ? "" : "Give the number of another journey on this page.");
    if (other.reportValidity()) addCorrection(act("merge", stops[0], ...found.stops[0].box), `#${id}, #${found.id}: make it one journey`);
  };
  other.addEventListener("keydown", (event) => event.key === "Enter" && merge());
  other.addEventListener("input", () => other.setCustomValidity(""));
  const remove = correctionButton("Not a vehicle", `#${id}: not a vehicle`, act("delete", stops[0]));
  return [...stops.slice(1).map(split), remove, classes, html("span", {}, other, " ", button("Merge", { class: "small" }, merge))];
}

function downloadCorrections() {
  const { columns, cells } = data.corrections;
  const guarded = new Map(cells);
  const cell = (value = "") => (typeof value === "string" ? (guarded.get(value) ?? value) : value);
  // Each was picked on the tracks as they are shown, so no split may come after a merge and undo it.
  const distinct = new Set([...picked.keys()].flatMap((key) => JSON.parse(key).map((own) => JSON.stringify(own))));
  const ordered = d3.sort([...distinct].map((own) => JSON.parse(own)), ([action]) => ["split", "delete", "merge", "label"].indexOf(action));
  const rows = ordered.map((own) => columns.map((_, n) => cell(own[n])));
  const file = new Blob(["\ufeff", d3.csvFormatRows([columns, ...rows]), "\n"], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: "corrections.csv" }).click();
  isDownloaded = true;
  byId("basket").querySelector("details").open = true;
}

byId("download").addEventListener("click", downloadCorrections);
addEventListener("beforeunload", (event) => isDownloaded || event.preventDefault());
