// Pages that are in no app keep the last one in their sidebar.
const switcher = document.querySelector(".switcher");
if (switcher) {
  document.cookie = `remit_app=${switcher.dataset.app}; path=/; max-age=31536000; samesite=lax`;
  document.addEventListener("click", ({ target }) => switcher.contains(target) || (switcher.open = false));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && (switcher.open = false));
}

// The sidebar's counts follow those of the top bar, whatever replaces that.
function showCount(path, count) {
  const link = document.querySelector(`#sidebar a[href="${path}"]`);
  link.querySelector(".count")?.remove();
  if (count !== "0") link.append(Object.assign(document.createElement("span"), { className: "count", textContent: count }));
}

const topBar = document.querySelector(".topbar");
if (topBar) {
  new MutationObserver(() => {
    const { waiting, unread } = document.getElementById("strip").dataset;
    showCount("/autopilot", waiting);
    showCount("/autopilot/notifications", unread);
  }).observe(topBar, { childList: true });
}

// When the sign-in has ended, htmx is told to reload the page. That must not take away what has been typed: such a page
// stays, and its form is sent in the plain way, which keeps it through signing in.
let typed = false;
document.addEventListener("input", ({ target }) => (typed ||= target.form?.method === "post"));
document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, requestConfig } = event.detail;
  if (xhr.status !== 401 || !typed) return;
  event.preventDefault();
  const { type, target: form, submitter } = requestConfig.triggeringEvent ?? {};
  if (type !== "submit") return;
  if (submitter?.hasAttribute("formaction")) form.setAttribute("action", submitter.formAction);
  if (submitter?.name) form.append(Object.assign(document.createElement("input"), { type: "hidden", name: submitter.name, value: submitter.value }));
  HTMLFormElement.prototype.submit.call(form);
});
