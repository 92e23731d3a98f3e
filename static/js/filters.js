// A choice that is picked in a filter bar applies at once. Arrow keys also change a closed select, so they do not count.
let byKey = false;
document.addEventListener("keydown", () => (byKey = true));
document.addEventListener("pointerdown", () => (byKey = false));
document.addEventListener("change", ({ target }) => {
  if (!byKey && target.matches(".filters select, .filters [type=checkbox]") && !target.closest("[data-no-submit]")) target.form.requestSubmit();
});
