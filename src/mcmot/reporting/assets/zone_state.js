// The editor's drawings, their history, and what the server says of them. Places are in fractions of the frame.

const POLL_MILLISECONDS = 2000;
const STOPPED = "mcmot zones has stopped. Keep this page open, run the same command again, and go on here.";

/** Lines and sections are lists here, since a name is being typed while its entry keeps its place. */
const fromSettings = ({ zones, lines, sections }) => ({
  zones,
  lines: Object.entries(lines).map(([name, ends]) => ({ name, ends })),
  sections: Object.entries(sections).map(([name, section]) => ({ name, ...section })),
});
const toSettings = ({ zones, lines, sections }) => ({
  zones,
  lines: Object.fromEntries(lines.map(({ name, ends }) => [name, ends])),
  sections: Object.fromEntries(sections.filter(isMeasured).map(({ name, ...section }) => [name, section])),
});
const isMeasured = (section) => section.metres > 0 && section.metres <= 10000 && section.from !== section.to;

function adopt(own, settings) {
  own.saved = JSON.stringify(fromSettings(settings));
  own.shapes = JSON.parse(own.saved);
  return own;
}

const cameras = data.cameras.map(({ name, settings }) => adopt({ name, history: [] }, settings));
let camera = cameras[0];
let draft = []; // the corners of a zone that is not closed yet, or a line's first end
const unsaved = () => cameras.filter((own) => JSON.stringify(own.shapes) !== own.saved);

let message = { text: "", failed: false };
function say(text, failed = false) {
  message = { text, failed };
  showStatus();
}

/** The server's `answer`, or the `fault` that there is instead. */
async function ask(action, request) {
  try {
    const response = await fetch(action, { method: "POST", body: JSON.stringify(request) });
    return response.ok ? { answer: await response.json() } : { fault: await response.text() };
  } catch {
    return { fault: STOPPED };
  }
}

/** Figures that follow the drawing. One request runs at a time; whatever changed meanwhile is asked next. */
function liveFigures(action, question) {
  const live = { answer: null, fault: null, isBusy: false };
  live.renew = async () => {
    if (live.isBusy) return;
    live.isBusy = true;
    for (let asked = ""; asked !== JSON.stringify(question()); ) {
      asked = JSON.stringify(question());
      const [own, { answer, fault }] = [camera, await ask(action, question())];
      if (own === camera) Object.assign(live, { answer, fault });
      showFigures();
    }
    live.isBusy = false;
  };
  return live;
}

const removal = liveFigures("count", () => ({ camera: camera.name, zones: sketched().zones }));
const survey = liveFigures("survey", () => ({ camera: camera.name, ...toSettings({ ...sketched(), zones: [] }) }));
const renewFigures = () => [removal, survey].forEach((live) => live.renew());

/** Make an edit, or keep one that was made since `before`, as one step of Undo. */
function change(edit, before = JSON.stringify(camera.shapes)) {
  edit(camera.shapes);
  if (JSON.stringify(camera.shapes) !== before) camera.history.push(before);
  say("");
  refresh();
}

function undo() {
  if (draft.length) draft.pop();
  else if (camera.history.length) camera.shapes = JSON.parse(camera.history.pop());
  say("");
  refresh();
}

/** Whether everything on the page is now in the file. */
async function save() {
  const wasWhole = finishDraft();
  const unmeasured = cameras.flatMap((own) => own.shapes.sections.filter((section) => !isMeasured(section)).map((section) => `"${section.name}" of camera ${own.name}`));
  if (unmeasured.length) return refuse(`Not saved: section ${unmeasured[0]} needs two different lines, and their distance of up to 10,000 m.`);
  const sent = unsaved().map((own) => [own, JSON.stringify(own.shapes)]);
  const edits = sent.map(([own]) => [own.name, { before: toSettings(JSON.parse(own.saved)), after: toSettings(own.shapes) }]);
  const { answer, fault } = await ask("save", Object.fromEntries(edits));
  if (fault) return refuse(`Not saved. ${fault}`);
  for (const [own, shapes] of sent) {
    if (JSON.stringify(own.shapes) === shapes) adopt(own, answer.settings[own.name]);
    else own.saved = shapes;
    // An earlier step lacks what was changed elsewhere, and going back to it would take that out again.
    if (answer.merged.includes(own.name)) own.history = [];
  }
  const merged = answer.merged.length ? ` Camera ${answer.merged.join(", ")} had also been changed elsewhere; both changes are kept.` : "";
  say(wasWhole ? `Saved.${merged}` : `An unfinished shape was left out. The rest is saved.${merged}`, !wasWhole);
  refresh();
  return wasWhole && !unsaved().length;
}

function refuse(text) {
  say(text, true);
  refresh();
  return false;
}
