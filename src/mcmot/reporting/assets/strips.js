// Strips of crops: journeys with their search, and errors.

const severalRecordings = new Set([...data.cards, ...data.journeys].map((own) => own.recording)).size > 1;
const muted = (text) => text && html("span", { class: "muted" }, text);

function shotFigure(stop, shot) {
  const outline = ([x, y, width, height]) =>
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, svg("rect", { x, y, width, height }));
  return html(
    "figure",
    { class: shot.picture || shot.place ? "shot" : "shot bare" },
    shot.picture && html("img", { src: shot.picture, alt: `In camera ${stop.camera} at ${shot.time}` }),
    shot.place && outline(shot.place),
    html("figcaption", {}, html("b", { title: stop.camera }, cameraName(stop.camera)), muted(shot.time)),
    stop.notes?.map(muted),
  );
}

function strip(stops, more) {
  const travel = (stop) =>
    html("div", { class: "travel" }, span(stop.travel), html("i"), muted("probability" in stop ? `${Math.round(100 * stop.probability)}% sure` : "\u00a0"));
  return html(
    "div",
    { class: "strip" },
    stops.map((stop) => ["travel" in stop && travel(stop), (stop.shots ?? [stop]).map((shot) => shotFigure(stop, shot))]),
    more > 0 && html("div", { class: "travel" }, `${number(more)} more`),
  );
}

function row(heading, recording, content) {
  const where = severalRecordings && html("span", { class: "muted recording" }, recording);
  return html("article", { class: "card row" }, html("header", {}, heading, where), content);
}

function journeyRow(journey) {
  const colour = data.palette.at(journey.id % data.palette.length);
  const heading = [
    html("span", { class: "badge", style: `background: ${colour}` }, `#${journey.id}`),
    muted(`${journey.label} · ${span(journey.seconds)}`),
  ];
  return row(heading, journey.recording, strip(journey.stops, journey.more));
}

function mistakeRow(mistake) {
  const heading = [html("b", {}, mistake.title), muted(mistake.detail), html("span", { class: "cost" }, `costs ${mistake.cost}`)];
  return row(heading, mistake.recording, strip(mistake.stops, 0));
}

/** Each word must be the id after a #, a camera's whole name where one has that name, or else part of any name. */
function journeyFilter(query) {
  const cameras = new Set(data.journeys.flatMap((journey) => journey.stops.map((stop) => stop.camera.toLowerCase())));
  // A camera whose name is a number is shown as "Camera 3", and is found by that too.
  const phrase = query.trim().toLowerCase().replace(/\bcamera\s+(\d+)\b/g, (shown, name) => (cameras.has(name) ? name : shown));
  const words = cameras.has(phrase) ? [phrase] : phrase.split(/\s+/).filter(Boolean);
  const has = (journey, word) => {
    const passed = journey.stops.map((stop) => stop.camera.toLowerCase());
    if (cameras.has(word)) return passed.includes(word);
    if (/^#?-?\d+$/.test(word)) return journey.id === Number(word.replace("#", ""));
    return [...passed, journey.label.toLowerCase(), journey.recording.toLowerCase()].some((name) => name.includes(word));
  };
  return (journey) => words.every((word) => has(journey, word));
}

function listJourneys() {
  const keys = {
    cameras: (journey) => -journey.cameras,
    began: (journey) => journey.began,
    seconds: (journey) => -journey.seconds,
    doubt: (journey) => d3.min(journey.stops, (stop) => stop.probability) ?? 2,
    id: (journey) => journey.id,
  };
  const [list, more] = [byId("journey-list"), byId("more")];
  let found = [];
  const extend = (count) => {
    list.append(...found.slice(list.children.length, list.children.length + count).map(journeyRow));
    more.hidden = list.children.length === found.length;
  };
  const search = () => {
    found = d3.sort(data.journeys.filter(journeyFilter(byId("search").value)), keys[byId("order").value]);
    const all = counted(data.journeys.length, "vehicle");
    byId("found").textContent = found.length === data.journeys.length ? `${all}, by camera and time.` : `${number(found.length)} of ${all} match.`;
    list.replaceChildren();
    extend(10);
  };
  byId("search").addEventListener("input", search);
  byId("order").addEventListener("change", search);
  more.addEventListener("click", () => extend(40));
  search();
}
