// The box above a grid's rows ticks them all, Shift ticks a run of them, and the buttons say how many are ticked.
let lastTicked;
document.addEventListener("click", (event) => {
  const box = event.target.closest(".selectable [type=checkbox]");
  if (!box) return;
  const rows = [...box.form.querySelectorAll("[name=uid]")];
  const all = box.form.querySelector("[data-tick-all]");
  const ends = [rows.indexOf(box), rows.indexOf(lastTicked)].sort((a, b) => a - b);
  if (box === all) rows.forEach((row) => (row.checked = all.checked));
  else if (event.shiftKey && ends[0] >= 0) rows.slice(ends[0], ends[1] + 1).forEach((row) => (row.checked = box.checked));
  lastTicked = box;
  const count = rows.filter((row) => row.checked).length;
  all.checked = count === rows.length;
  all.indeterminate = count > 0 && !all.checked;
  box.form.querySelector("[data-ticked]").textContent = `${count} selected`;
});
