// Strips of crops: journeys, doubts and errors.

const severalRecordings = new Set([...data.cards, ...data.journeys].map((own) => own.recording)).size > 1;
const period = ({ time, until }) =>
  until && until !== time ? `${time}\u2009–\u2009${until.replace(time.match(/^\S+ |/)[0], "")}` : time;
const length = (seconds) => (seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`);
const colourOf = (id) => `background: ${data.palette.at(id % data.palette.length)}`;

function journeyLink(recording, id) {
  const link = html("a", { class: "badge", href: "#journeys", style: colourOf(id), title: "Show this journey" }, `#${id}`);
  link.addEventListener("click", () => findJourney(recording, id));
  return link;
}

function shotPicture({ picture, box }, description) {
  const outline = box && svg("rect", { x: box[0], y: box[1], width: box[2], height: box[3] });
  return html(
    "div",
    { class: picture ? "view" : "view plain" },
    picture && html("img", { src: picture, alt: description }),
    box && svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, outline),
  );
}

function stopFigure(stop, ...more) {
  const pictures = stop.shots.map((shot) => shotPicture(shot, `In camera ${stop.camera}`));
  const offset = stop.offset && muted(`clock ${Math.abs(stop.offset)} s ${stop.offset > 0 ? "fast" : "slow"}`);
  return html(
    "figure",
    { class: pictures.length ? "shot" : "shot bare", style: `--shots: ${pictures.length || 1}` },
    html("div", { class: "views" }, pictures),
    html("figcaption", {}, html("b", {}, cameraName(stop.camera)), html("span", { class: "muted when" }, period(stop)), offset || null, more),
  );
}

const arrow = (above, below) => html("div", { class: "travel" }, above, html("i"), below);

function row(heading, recording, ...content) {
  const where = severalRecordings && muted(recording);
  return html("article", { class: "card row" }, html("header", {}, heading, where), content);
}

function journeyRow(journey) {
  const travel = (stop) => arrow(`${stop.travel} s`, muted("probability" in stop && `${Math.round(100 * stop.probability)}% sure`));
  const stops = journey.stops.map((stop) => html("div", { class: "leg" }, "travel" in stop && travel(stop), stopFigure(stop)));
  const tools = html("div", { class: "tools", hidden: "" });
  const open = button("Correct", { class: "small last", "aria-expanded": false }, () => {
    tools.replaceChildren(...journeyTools(journey));
    tools.hidden = !tools.hidden;
    open.ariaExpanded = !tools.hidden;
  });
  const badge = html("span", { class: "badge", style: colourOf(journey.id) }, `#${journey.id}`);
  const more = journey.more > 0 && muted(`and ${number(journey.more)} more`);
  const heading = [badge, muted(`${journey.label} · ${length(journey.seconds)}`), open];
  return row(heading, journey.recording, html("div", { class: "strip" }, stops, more), tools);
}

function doubtRow(doubt) {
  const { id } = doubt.stops[0];
  const heading = [journeyLink(doubt.recording, id), html("b", {}, doubt.title), muted(doubt.detail)];
  const stops = doubt.stops.map((stop, n) => [n > 0 && arrow(), stopFigure(stop, stop.id !== id && journeyLink(doubt.recording, stop.id))]);
  const mend = correctionButton(doubt.verdict, `#${id}, ${doubt.stops.at(-1).time}: ${doubt.verdict.toLowerCase()}`, doubt.fix);
  return row(heading, doubt.recording, html("div", { class: "strip pair" }, stops), html("div", { class: "tools" }, mend));
}

/** A label in several journeys, or a journey over several labels: its stretches, and the boxes either side of a change. */
function changeRow(mistake) {
  const isSwitch = "label" in mistake;
  const part = (own) => (isSwitch ? journeyLink(mistake.recording, own.id) : html("b", {}, `Label ${own.label}`));
  const stretch = (own) => html("li", {}, part(own), html("span", {}, cameraName(own.camera)), muted(period(own)), muted(counted(own.boxes, "box", "boxes")));
  const change = ([before, after]) => {
    const place = before.camera === after.camera ? `in ${cameraName(after.camera)}` : `between ${cameraName(before.camera)} and ${cameraName(after.camera)}`;
    const figures = [stopFigure(before, part(before)), arrow(), stopFigure(after, part(after))];
    return html("div", { class: "change" }, html("p", {}, `Changes ${place}, at ${after.time}`), html("div", { class: "strip pair" }, figures));
  };
  const name = isSwitch ? html("b", {}, `Label ${mistake.label}`) : journeyLink(mistake.recording, mistake.journey);
  const ids = [...new Set(mistake.stretches.map((own) => `#${own.id}`))].join(", ");
  const verdict = isSwitch ? "Make it one journey" : "Split where it changes";
  return row(
    [name, muted(isSwitch ? "is in several journeys" : "covers several labels"), html("span", { class: "cost" }, `costs ${mistake.cost}`)],
    mistake.recording,
    html("ol", { class: "stretches" }, mistake.stretches.map(stretch)),
    mistake.more > 0 && muted(`and ${number(mistake.more)} more`),
    html("div", { class: "changes" }, d3.range(0, mistake.stops.length, 2).map((n) => change(mistake.stops.slice(n, n + 2)))),
    html("div", { class: "tools" }, correctionButton(verdict, `${ids}: ${verdict.toLowerCase()}`, mistake.fix)),
  );
}

function missRow(mistake) {
  const heading = [html("b", {}, `Label ${mistake.label}`), muted("was not found"), html("span", { class: "cost" }, `costs ${mistake.cost}`)];
  return row(heading, mistake.recording, html("div", { class: "strip" }, mistake.stops.map((stop) => stopFigure(stop))));
}

/** Returns the function that fills a list with the first of some items. The button after the list shows more. */
function paged(list, makeRow, first) {
  const more = list.nextElementSibling;
  let items = [];
  const extend = (count) => {
    list.append(...items.slice(list.children.length, list.children.length + count).map(makeRow));
    more.hidden = list.children.length === items.length;
  };
  more.addEventListener("click", () => extend(4 * first));
  return (shown) => {
    items = shown;
    list.replaceChildren();
    extend(first);
  };
}
