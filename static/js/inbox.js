// The inbox's links and forms are followed in place: the page that they lead to is fetched, and its parts replace these.
const find = (selector) => document.querySelector(selector);
let loading;
let deciding = false;

async function go(address, form) {
  loading?.abort();
  const mine = (loading = new AbortController());
  deciding = Boolean(form);
  find("#inbox").ariaBusy = "true";
  try {
    const response = await fetch(address, { method: form ? "POST" : "GET", body: form, headers: { Accept: "text/html" }, signal: mine.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.querySelector("#inbox") && (!form || response.redirected)) return location.assign(response.url);
    show(page, response.ok && response.url, !form);
  } catch {
    if (!mine.signal.aborted) find("#offline").hidden = false;
  } finally {
    if (loading === mine) [loading, deciding] = [undefined, false];
    if (!loading) find("#inbox")?.removeAttribute("aria-busy");
  }
}

function show(page, address, chosen) {
  const scrolled = find(".queue-pane")?.scrollTop;
  if (address) history[chosen && find(".inbox.list") ? "pushState" : "replaceState"]({ inbox: true }, "", address);
  for (const part of page.querySelector("#inbox") ? ["#main", "#strip", "#sidebar"] : ["body"]) {
    const fresh = page.querySelector(part);
    if (fresh) find(part)?.replaceWith(fresh);
    if (fresh) htmx.process(fresh);
  }
  document.title = page.title;
  if (find(".queue-pane")) find(".queue-pane").scrollTop = scrolled;
  scrollTo(0, 0);
  find("#inbox .card h2")?.focus({ preventScroll: true });
  settle();
}

// settle keeps the open call in view in its list, and gives its note back.
function settle() {
  const [pane, open] = [find(".queue-pane"), find("#waiting [aria-current]")];
  if (open) pane.scrollTop = Math.min(open.offsetTop, Math.max(pane.scrollTop, open.offsetTop + open.offsetHeight - pane.clientHeight + 120));
  for (const note of document.querySelectorAll("[data-draft]")) note.value ||= sessionStorage.getItem(note.dataset.draft) ?? "";
}

// The list is newest first, and so in the order of its uids. That finds the place even of a call that has just left it.
function step(older) {
  const at = find("#waiting [aria-current]")?.dataset.uid ?? find("#waiting").dataset.at;
  const links = [...document.querySelectorAll("#waiting [data-uid]")];
  const next = older ? links.find((link) => link.dataset.uid < at) : links.findLast((link) => link.dataset.uid > at);
  (next ?? (older ? [...document.querySelectorAll("#waiting .pager a")].find((link) => link.search.includes("cursor=")) : null))?.click();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches("[data-draft]")) return event.target.blur();
  if (!find("#waiting") || event.target.closest("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "A") find('[data-focus-key="A"]')?.focus();
  if (event.key === "j" || event.key === "k") step(event.key === "j");
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("#waiting a");
  // While a card is being replaced, nothing may act on the one that is leaving.
  if ((loading && event.target.closest("#inbox .card :is(button, .button)")) || (deciding && link)) return event.preventDefault();
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.dataset.uid) find("#waiting [aria-current]")?.removeAttribute("aria-current");
  if (link.dataset.uid) link.ariaCurrent = "true";
  go(link.href);
});

document.addEventListener("submit", (event) => {
  const [form, button] = [event.target, event.submitter];
  if (!form.matches("#inbox .card form")) return;
  event.preventDefault();
  if (!loading) go(button?.getAttribute("formaction") ?? form.action, new URLSearchParams(new FormData(form, button)));
});

document.addEventListener("input", ({ target }) => target.dataset.draft && sessionStorage.setItem(target.dataset.draft, target.value));
addEventListener("popstate", (event) => (event.state?.inbox || find(".inbox.chosen") && location.pathname === "/autopilot") && location.reload());

// A list that refreshes itself takes nothing from under the person's hands.
document.addEventListener("htmx:beforeSwap", (event) => event.target.id === "waiting" && (loading || !event.target.isConnected) && event.preventDefault());
document.addEventListener("htmx:oobBeforeSwap", (event) => {
  if (event.detail.target.id === "inbox-filter" && event.detail.target.contains(document.activeElement)) event.detail.shouldSwap = false;
});
settle();
