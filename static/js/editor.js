// A textarea with a data-language lies over a coloured copy of its text, which Prism makes. Under both are the lines'
// numbers, and each error that the field's notes give as "line 4: …".
function layer(name) {
  const element = document.createElement("div");
  element.className = name;
  element.setAttribute("aria-hidden", "true");
  return element;
}

function paint(area) {
  const [lines, colours] = area.parentElement.children;
  const notes = area.closest(".field").querySelector(".error")?.textContent ?? "";
  const errors = new Map([...notes.matchAll(/^line (\d+): (.*)/gm)].map(([, line, text]) => [Number(line), text]).reverse());
  lines.replaceChildren(...area.value.split("\n").map((text, i) => {
    const line = document.createElement("div");
    line.dataset.text = text;
    if (errors.has(i + 1)) line.dataset.error = errors.get(i + 1);
    return line;
  }));
  // Prism escapes the text, and wraps its parts in spans that have only classes.
  colours.innerHTML = Prism.highlight(`${area.value} `, Prism.languages[area.dataset.language], area.dataset.language);
}

function enhance() {
  for (const area of window.Prism ? document.querySelectorAll("textarea[data-language]") : []) {
    if (!area.closest(".code-editor")) {
      const editor = Object.assign(document.createElement("div"), { className: "code-editor" });
      const sheet = editor.appendChild(document.createElement("div"));
      const focused = document.activeElement === area;
      area.before(editor);
      sheet.append(layer("lines"), layer("colours"), area);
      if (focused) area.focus();
    }
    paint(area);
  }
}

// An editor opens on the line that is at fault.
function showFault() {
  const broken = document.querySelector("textarea[data-line]");
  if (!broken) return;
  const lines = broken.value.split("\n").slice(0, broken.dataset.line);
  const end = lines.join("\n").length;
  broken.focus();
  broken.setSelectionRange(end - lines.at(-1).length, end);
}

document.addEventListener("DOMContentLoaded", () => {
  enhance();
  showFault();
});
document.addEventListener("htmx:afterSwap", (event) => event.target.closest("form")?.querySelector("textarea[data-language]") && enhance());
document.addEventListener("input", (event) => event.target.closest(".code-editor") && paint(event.target));
