// Keeps each view as it was left, so that Back and Forward return to the same place in it.

// So many views are kept. An older one is drawn again from its address.
const MOST_KEPT = 30;
const kept = new Map();
let entryKey;

history.scrollRestoration = "manual";

// Call this while the view that is being left is still in the page.
function keepView(root) {
  if (entryKey === undefined) return;
  const panes = [...root.querySelectorAll(".pane")].map((pane) => [pane, pane.scrollTop]);
  kept.delete(entryKey);
  kept.set(entryKey, { node: root.firstChild, top: scrollY, focus: document.activeElement, panes });
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
}

// Returns whether the history's current entry had a view to put back.
function restoreView(root) {
  entryKey = history.state?.key ?? Math.random();
  history.replaceState({ key: entryKey }, "");
  const view = kept.get(entryKey);
  if (!view) return false;
  root.replaceChildren(view.node);
  for (const [pane, top] of view.panes) pane.scrollTop = top;
  scrollTo(0, view.top);
  view.focus.focus({ preventScroll: true });
  return true;
}
