// The server writes times in the viewer's zone.
document.cookie = `remit_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

// A phone cannot hover, so a tap on a time shows it in full, with its zone.
document.addEventListener("click", ({ target }) => {
  if (target.matches("time[title]") && !target.closest("a, summary, label")) [target.textContent, target.title] = [target.title, target.textContent];
});
