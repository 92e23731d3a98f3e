// The server keeps a playbook's form and its YAML alike. An answer that was typed past is dropped, since another follows.
let typedPast = false;
let lastField;

document.addEventListener("input", (event) => {
  if (!event.target.closest("[data-follows]")) return;
  typedPast = true;
  event.target.removeAttribute("aria-invalid");
});
document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.matches("[data-follows]")) typedPast = false;
});
document.addEventListener("htmx:beforeSwap", (event) => {
  if (typedPast && event.target.matches("[data-follows]")) event.detail.shouldSwap = false;
});

// A value's button writes it where the admin last typed, or else in the first text field of its step.
const typable = "textarea, input[type=text]";
document.addEventListener("focusin", (event) => {
  if (event.target.matches(typable)) lastField = event.target.id;
});
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-insert]");
  if (!button) return;
  const fields = [...button.closest(".step").querySelectorAll(typable)];
  const field = fields.find(({ id }) => id === lastField) ?? fields[0];
  field.focus();
  field.setRangeText(button.textContent, field.selectionStart, field.selectionEnd, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
});
