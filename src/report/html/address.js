// What is shown is all in the address, as in #source?file=a.c&line=9, so that any view can be linked to.

function readAddress() {
  const [tab, ...query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query.join("?"))), tab: tab || "overview" };
}

function address({ tab, ...rest }) {
  const query = String(new URLSearchParams(Object.entries(rest).filter(([, value]) => value)));
  return `#${tab}${query && "?"}${query}`;
}

const changed = (changes) => address({ ...readAddress(), ...changes });

// A file that changed between two analyses is there twice, and the later ones are numbered.
function fileAddress(file) {
  const version = results.files.filter((other) => other.name === file.name).indexOf(file);
  return { tab: "source", file: file.name, version };
}

// Without a version it is the file as the first analysis saw it.
function findFile(name, version) {
  return results.files.filter((file) => file.name === name)[version || 0];
}

// A link to a line of a file, in the version that the analysis saw.
function linked(label, place, analysis) {
  const file = place && analysis.files.get(place.file);
  return file ? html("a", { href: address({ ...fileAddress(file), line: place.line }) }, label) : label;
}

const unknownView = (what) => html("p.notice.warning", { role: "alert" },
  `This report has no ${what}. The link may be from another run. `, html("a", { href: "#overview" }, "Go to the overview"));

function placeLink(place, item) {
  const href = address({ ...fileAddress(place.file), line: place.line, item: item?.id });
  return html("a.place", { href }, placeName(place));
}
