// An editor opens on the line that is at fault.
const broken = document.querySelector("textarea[data-line]");
if (broken) {
  const lines = broken.value.split("\n").slice(0, broken.dataset.line);
  const end = lines.join("\n").length;
  broken.focus();
  broken.setSelectionRange(end - lines.at(-1).length, end);
}
