// The node renders everything. This only fetches it again, and swaps the parts that have changed.
const parts = () => [...document.querySelectorAll("[data-live]")];
const source = document.querySelector("main [data-live]") ? location.pathname : "/console/pulse";

async function refresh() {
  const reply = await fetch(source, { signal: AbortSignal.timeout(10000) });
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!fresh.getElementById("tabs")) return location.reload(); // the session has ended
  const current = document.querySelector("[aria-current]")?.getAttribute("href");
  fresh.querySelector(`#tabs [href="${current}"]`)?.setAttribute("aria-current", "page");
  for (const part of parts()) {
    const next = fresh.getElementById(part.id);
    const isSelected = !getSelection().isCollapsed && getSelection().containsNode(part, true);
    if (next && !isSelected && !next.isEqualNode(part)) part.replaceWith(next);
  }
}

async function keepFresh() {
  try {
    if (!document.hidden) await refresh();
  } catch {
    const line = document.getElementById("line");
    line.className = "down";
    line.textContent = "The node does not answer";
  }
  setTimeout(keepFresh, 1500);
}
setTimeout(keepFresh, 1500);
