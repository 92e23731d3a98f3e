// "Decide several" counts its ticks, and ticks a group of like calls at once.
const form = document.getElementById("several");
const boxesIn = (part) => [...part.querySelectorAll('[name="action"]')];

function count() {
  form.querySelector("[data-ticked]").textContent = boxesIn(form).filter((box) => box.checked).length;
  for (const all of form.querySelectorAll("[data-tick-all]")) {
    const boxes = boxesIn(all.closest("table"));
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
  }
}

if (form) {
  form.addEventListener("change", ({ target }) => {
    if (target.matches("[data-tick-all]")) boxesIn(target.closest("table")).forEach((box) => (box.checked = target.checked));
    count();
  });
  form.querySelector("[data-untick]").addEventListener("click", (event) => {
    event.preventDefault();
    boxesIn(form).forEach((box) => (box.checked = false));
    count();
  });
  count();
}
