// Puts the report together.

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  const natural = new Intl.Collator("en", { numeric: true }).compare;
  headers.forEach((header, column) => {
    const isText = column === 0 || header.classList.contains("text");
    const text = (row) => row.cells[column].dataset.value ?? row.cells[column].textContent;
    const value = (row) => (text(row) === "–" ? -Infinity : Number(text(row).replaceAll(",", "")));
    const rising = isText ? (a, b) => natural(text(a), text(b)) : (a, b) => d3.ascending(value(a), value(b));
    header.replaceChildren(html("button", {}, header.textContent));
    header.addEventListener("click", () => {
      const ascending = header.ariaSort ? header.ariaSort === "descending" : isText;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = ascending ? "ascending" : "descending";
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => (ascending ? rising(a, b) : rising(b, a))));
    });
  });
}

/** On a narrow screen a wide table's rows are stacked, and each cell shows its column's name. */
function nameCells(table) {
  const names = [...table.tHead.rows[0].cells].map((header) => header.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.name = names[cell.cellIndex];
}

const cardsByRecording = [...d3.group(data.cards, (card) => card.recording).values()];
const showCameras = () => byId("cards").replaceChildren(...cardsByRecording[byId("recording").selectedIndex].map(cameraCard));

document.querySelectorAll("table.wide").forEach(nameCells);
document.querySelectorAll("table.sortable").forEach(makeSortable);
byId("recording").addEventListener("change", showCameras);
if (byId("graph")) fitted(byId("graph"), (width) => networkGraph(data.network, width));
paged(byId("doubts"), doubtRow, 6)(data.doubts);
for (const [name, kind] of Object.entries(data.mistakes)) byId(name).append(...kind.cases.map(name === "misses" ? missRow : changeRow));
byId("heat-maps")?.append(...data.heatMaps.map(heatMap));

// Going Back, a browser fills the controls in again after this script has run, and tells no one.
function applyControls() {
  showCameras();
  searchJourneys();
}
applyControls();
addEventListener("pageshow", () => setTimeout(applyControls));
