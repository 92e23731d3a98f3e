// A control with data-key is worked by that key.
const shortcuts = {
  "?": () => document.getElementById("shortcuts")?.togglePopover(),
};

document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (field && event.key === "Enter" && !event.isComposing) return enter(event, field);
  if (field || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  const act = shortcuts[event.key] ?? (control && (() => (control.matches("input") ? control.focus() : control.click())));
  if (!act) return;
  event.preventDefault();
  act();
});

function enter(event, field) {
  if (field.matches("[data-no-submit]")) event.preventDefault();
  if (field.matches("[data-send]") && !event.shiftKey) {
    event.preventDefault();
    field.form.requestSubmit();
  }
}
