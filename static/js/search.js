// "/" or Ctrl-K goes to the search box. The arrow keys go through what it finds, and Enter opens the first.
const box = document.querySelector(".finder > input");
const hits = () => [...document.querySelectorAll("#found a")];

if (box) {
  document.addEventListener("keydown", (event) => {
    const typing = event.target.closest("input, textarea, select, [contenteditable]");
    const withControl = event.ctrlKey || event.metaKey;
    if (withControl ? event.key !== "k" : event.key !== "/" || typing) return;
    event.preventDefault();
    box.focus();
    box.select();
  });

  box.form.addEventListener("keydown", (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) {
      const stops = [box, ...hits()];
      stops.at((stops.indexOf(event.target) + by) % stops.length).focus();
      event.preventDefault();
    } else if (event.key === "Escape") {
      document.getElementById("found").replaceChildren();
      box.value = "";
      box.blur();
    } else if (event.target !== box && event.key.length === 1) {
      box.focus(); // typing goes on in the box, and works none of the page's keys
      event.stopPropagation();
    }
  });

  box.form.addEventListener("submit", (event) => {
    const fresh = document.querySelector("#found .hits")?.dataset.for === box.value.trim();
    if (!fresh || !hits()[0]) return;
    event.preventDefault();
    hits()[0].click();
  });
}
