const showLatest = () => document.querySelector("[data-scroll-here]")?.scrollIntoView({ block: "end" });

showLatest();
document.addEventListener("htmx:afterSettle", (event) => event.target.id === "thread" && showLatest());

// A reply that is streaming in stays in view, unless the reader has scrolled up from it.
document.addEventListener("htmx:beforeSwap", (event) => {
  const thread = event.target.id === "partial" && event.target.parentElement;
  if (thread && thread.getBoundingClientRect().bottom < innerHeight + 40) requestAnimationFrame(showLatest);
});
