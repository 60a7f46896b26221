const collator = new Intl.Collator(undefined, { numeric: true });
const compare = (a, b) => (Number.isNaN(a - b) ? collator.compare(a, b) : a - b);

function sortBy(header) {
  const ascending = header.ariaSort ? header.ariaSort === "descending" : !header.matches(".n");
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";
  const [body] = header.closest("table").tBodies;
  const keyed = [...body.rows].map((row) => [row.cells[header.cellIndex].dataset.value, row]);
  // Empty cells are not zero: they go last either way.
  keyed.sort(([a], [b]) => (a === "") - (b === "") || (ascending ? compare(a, b) : compare(b, a)));
  body.append(...keyed.map(([, row]) => row));
}

function saveChart(chart) {
  const svg = chart.querySelector("svg").cloneNode(true);
  const style = document.createElementNS(svg.namespaceURI, "style");
  style.textContent = document.getElementById("chart-style").textContent;
  svg.prepend(style);
  const href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }));
  Object.assign(document.createElement("a"), { href, download: `${chart.dataset.name}.svg` }).click();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sortBy(target.parentNode);
  if (target.matches(".chart .tool")) saveChart(target.parentNode);
  if (target.matches("#copy")) navigator.clipboard.writeText(document.getElementById("methods").innerText);
  if (target.matches("figure img")) {
    target.closest("article").classList.remove("far");
    target.classList.toggle("large");
  }
});
