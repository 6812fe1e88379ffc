// Puts the report together.

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  const natural = new Intl.Collator("en", { numeric: true }).compare;
  headers.forEach((header, column) => {
    const isText = column === 0 || header.classList.contains("text");
    const text = (row) => row.cells[column].textContent;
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

function showCameras() {
  const recordings = [...d3.group(data.cards, (card) => card.recording)];
  const choice = byId("recording");
  const show = () => byId("cards").replaceChildren(...recordings[choice.selectedIndex][1].map(cameraCard));
  choice.append(...recordings.map(([name]) => html("option", {}, name)));
  choice.addEventListener("change", show);
  byId("recording-choice").hidden = recordings.length === 1;
  const arrows = [["←", -1, 0], ["↑", 0, -1], ["→", 1, 0], ["↓", 0, 1]];
  byId("compass").append(...arrows.map(([sign, dx, dy]) => html("span", { style: `color: ${headingColour(dx, dy)}` }, sign)));
  show();
}

document.querySelectorAll("table.sortable").forEach(makeSortable);
showCameras();
if (byId("network")) {
  fitted(byId("graph"), (width) => networkGraph(data.network, width));
  fitted(byId("matrix"), (width) => tripMatrix(data.network, width));
}
listJourneys();
for (const [name, kind] of Object.entries(data.mistakes)) byId(name).append(...kind.cases.map(mistakeRow));
byId("heat-maps")?.append(...data.heatMaps.map(heatMap));
