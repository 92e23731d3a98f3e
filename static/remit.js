// Conveniences only: every page works without this file.

// The server writes times in the viewer's zone.
document.cookie = `remit_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

const shortcuts = {
  j: () => step(1),
  k: () => step(-1),
  "?": () => document.getElementById("shortcuts")?.togglePopover(),
};

function step(by) {
  const links = [...document.querySelectorAll("#waiting li a")];
  links[links.findIndex((link) => link.hasAttribute("aria-current")) + by]?.click();
}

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

document.addEventListener("click", async (event) => {
  // After a decision the next card takes its place, and must not get the second half of a double click.
  if (event.detail > 1 && event.target.closest("button")) return event.preventDefault();
  const copy = event.target.closest("[data-copy]");
  if (!copy) return;
  const text = copy.parentElement.querySelector("pre");
  getSelection().selectAllChildren(text);
  await navigator.clipboard?.writeText(text.textContent);
  copy.textContent = navigator.clipboard ? "Copied" : "Selected";
});

function enhance() {
  document.querySelector("[data-scroll-here]")?.scrollIntoView({ block: "end" });
  const broken = document.querySelector("textarea[data-line]");
  if (broken) {
    const lines = broken.value.split("\n").slice(0, broken.dataset.line);
    const end = lines.join("\n").length;
    broken.focus();
    broken.setSelectionRange(end - lines.at(-1).length, end);
  }
}

document.addEventListener("DOMContentLoaded", enhance);
document.addEventListener("htmx:afterSettle", (event) => event.target.id === "thread" && enhance());

// A reply that is streaming in stays in view, unless the reader has scrolled up from it.
document.addEventListener("htmx:beforeSwap", (event) => {
  const thread = event.target.id === "partial" && event.target.parentElement;
  if (thread && thread.getBoundingClientRect().bottom < innerHeight + 40) requestAnimationFrame(enhance);
});
