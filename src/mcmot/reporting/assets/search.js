// Finding journeys.

const plain = (text) => text.normalize("NFC").toLowerCase().trim().replace(/\s+/g, " ");
const namesOf = (journey) => [...journey.stops.flatMap((stop) => [stop.camera, cameraName(stop.camera)]), journey.label, journey.recording];
const journeyNames = new Map(data.journeys.map((journey) => [journey, namesOf(journey).map(plain)]));
const knownNames = new Set([...journeyNames.values(), data.names.map(plain)].flat());
const showJourneys = paged(byId("journey-list"), journeyRow, 10);

/** A query's conditions. The longest whole name is taken first, so "car" is the class and "car park" the camera. */
function conditions(query) {
  const words = plain(query).split(" ").filter(Boolean);
  const found = [];
  while (words.length) {
    const taken = d3.range(words.length, 0, -1).find((count) => knownNames.has(words.slice(0, count).join(" ")));
    const text = words.splice(0, taken ?? 1).join(" ");
    if (taken) found.push((journey) => journeyNames.get(journey).includes(text));
    else if (/^#?-?\d+$/.test(text)) found.push((journey) => journey.id === Number(text.replace("#", "")));
    else found.push((journey) => journeyNames.get(journey).some((name) => name.includes(text)));
  }
  return found;
}

function searchJourneys() {
  const keys = {
    cameras: (journey) => -journey.cameras,
    began: (journey) => journey.began,
    seconds: (journey) => -journey.seconds,
    doubt: (journey) => d3.min(journey.stops, (stop) => stop.probability) ?? 2,
    id: (journey) => journey.id,
  };
  const [camera, label] = [byId("by-camera").value, byId("by-class").value];
  const wanted = conditions(byId("search").value);
  if (camera) wanted.push((journey) => journey.stops.some((stop) => stop.camera === camera));
  if (label) wanted.push((journey) => journey.label === label);
  const found = d3.sort(data.journeys.filter((journey) => wanted.every((holds) => holds(journey))), keys[byId("order").value]);
  const all = counted(data.journeys.length, "journey");
  byId("found").textContent = wanted.length ? `${number(found.length)} of ${all} match.` : `${all}.`;
  showJourneys(found);
}

function findJourney(recording, id) {
  byId("search").value = severalRecordings ? `#${id} ${recording}` : `#${id}`;
  byId("by-camera").value = byId("by-class").value = "";
  searchJourneys();
}

for (const id of ["search", "by-camera", "by-class", "order"]) byId(id).addEventListener("input", searchJourneys);
