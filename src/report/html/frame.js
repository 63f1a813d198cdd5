// The tabs, the filter, the theme and the keyboard.

const TABS = new Map([
  ["overview", overviewView],
  ["source", sourceView],
  ...results.analyses.map((analysis) => [analysis.name, (view) => analysisView(analysis, view)]),
]);
const KEYS = [
  [`1 to ${TABS.size}`, "Choose a tab"],
  ["j, k", "Go to the next or the previous finding or marked line"],
  ["Enter", "Open it"],
  ["/", "Filter; Escape clears the filter"],
  ["t", "Switch between light and dark"],
  ["?", "Show this list"],
];

const tabs = html("nav", { "aria-label": "Views" });
const main = html("main");
const filter = html("input", { type: "search", placeholder: "Filter  /", "aria-label": "Filter", oninput: applyFilter });
const help = html("dialog.card", { onclick: () => help.close() },
  html("h3", "Keys"), html("table", KEYS.map(([key, effect]) => html("tr", html("td", html("code", key)), html("td", effect)))));
const tabAddress = (tab) => address({ tab, q: readAddress().q });

function applyFilter() {
  history.replaceState(history.state, "", changed({ q: filter.value, item: "" }));
  draw(readAddress());
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

let shown = {};

function showHeader(view) {
  filter.value = view.q ?? "";
  tabs.replaceChildren(...[...TABS.keys()].map((tab) =>
    html("a", { href: tabAddress(tab), "aria-current": tab === view.tab && "page" }, tab)));
  shown = view;
}

function draw(view) {
  const last = shown;
  const lineOf = () => document.getElementById(`line-${view.line ?? view.at}`);
  const before = view.file === last.file && lineOf()?.getBoundingClientRect().top;
  const fileList = () => main.querySelector(".source > .pane");
  const [listTop, isInList] = [fileList()?.scrollTop, document.activeElement.matches(".files a")];
  showHeader(view);
  main.replaceChildren(html("div", TABS.get(view.tab)?.(view) ?? unknownView(`view “${view.tab}”`)));
  const line = lineOf();
  const isElsewhere = ["tab", "file", "in", "function"].some((part) => view[part] !== last[part]);
  // A line that is in view stays where it is.
  if (line && before > 80 && before < innerHeight - 150) scrollBy(0, line.getBoundingClientRect().top - before);
  else if (line) scrollBy(0, line.getBoundingClientRect().top - innerHeight / 3);
  else if (isElsewhere || view.item) scrollTo(0, 0);
  if (listTop) fileList()?.scrollTo(0, listTop);
  const focus = isInList ? main.querySelector(".files a[aria-current]") : line;
  if (document.activeElement !== filter) focus?.focus({ preventScroll: true });
}

function show() {
  keepView(main);
  if (restoreView(main)) showHeader(readAddress());
  else draw(readAddress());
}

function move(step) {
  const stops = [...main.querySelectorAll(".stop")];
  const here = stops.indexOf(document.activeElement.closest(".stop"));
  const next = here >= 0 ? stops[here + step] : stops.find((stop) => stop.getBoundingClientRect().top > 50) ?? stops[0];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === filter) {
    if (key === "Escape") filter.value = "";
    if (key === "Escape" || key === "Enter") {
      filter.blur();
      applyFilter();
    }
    return;
  }
  const tab = [...TABS.keys()][key - 1];
  const open = () => (target.querySelector(".subject a, a.number") ?? target.querySelector("a")).click();
  const actions = { "/": () => filter.select(), j: () => move(1), k: () => move(-1), t: switchTheme, "?": () => help.open || help.showModal() };
  const action = tab ? () => (location.hash = tabAddress(tab)) : key === "Enter" && target.matches(".item, .line") ? open : actions[key];
  if (action) event.preventDefault();
  action?.();
}

document.title = visible(`errflow: ${results.title}`);
document.body.append(
  html("header", html("h1", "errflow ", html("span.quiet", results.title)), tabs, filter,
    html("button", { onclick: switchTheme }, "Theme"), html("button", { onclick: () => help.showModal() }, "Keys")),
  main, help);
addEventListener("hashchange", show);
addEventListener("keydown", onKey);
show();
