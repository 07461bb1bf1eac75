const form = document.getElementById("filters");
const rows = [...document.querySelectorAll("tbody tr")].map(row => [row, row.textContent.toLowerCase()]);

function applyFilters() {
  const words = form.elements.text.value.toLowerCase().split(/\s+/);
  const chosen = [...form.querySelectorAll("select")].filter(select => select.value);
  let shown = 0;
  for (const [row, text] of rows) {
    const matches = chosen.every(select => row.dataset[select.name] === select.value)
      && words.every(word => text.includes(word));
    row.hidden = !matches;
    shown += matches;
  }
  document.getElementById("shown").value = `${shown} of ${rows.length}`;
}

for (const key of ["kind", "reason"]) {
  for (const value of [...new Set(rows.map(([row]) => row.dataset[key]))].sort()) {
    form.elements[key].add(new Option(value));
  }
}
for (const button of document.querySelectorAll("button[data-reason]")) {
  button.addEventListener("click", () => {
    const reason = form.elements.reason.value === button.dataset.reason ? "" : button.dataset.reason;
    form.reset();
    form.elements.reason.value = reason;
    applyFilters();
  });
}
form.addEventListener("input", applyFilters);
form.addEventListener("submit", event => event.preventDefault());
applyFilters();
