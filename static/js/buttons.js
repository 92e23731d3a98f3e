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
