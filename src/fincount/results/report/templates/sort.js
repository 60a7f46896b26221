const table = document.getElementById("recordings");
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(a, b) {
  return Number.isNaN(a - b) ? collator.compare(a, b) : a - b;
}

for (const header of table.tHead.rows[0].cells) {
  header.addEventListener("click", () => {
    const ascending = header.ariaSort ? header.ariaSort === "descending" : !header.matches(".n");
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = ascending ? "ascending" : "descending";
    const keyed = [...table.tBodies[0].rows].map((row) => {
      const cell = row.cells[header.cellIndex];
      return [cell.dataset.value ?? cell.textContent.trim(), row];
    });
    // Empty cells are not zero: they go last either way.
    keyed.sort(([a], [b]) => (a === "") - (b === "") || (ascending ? compare(a, b) : compare(b, a)));
    table.tBodies[0].append(...keyed.map(([, row]) => row));
  });
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("figure img")) {
    target.closest("article").classList.remove("far");
    target.classList.toggle("large");
  }
});
