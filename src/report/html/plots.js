// Figures that have axes.

// On a narrow screen a plot has fewer units, so that its text stays as large.
const WIDTH = Math.max(300, Math.min(620, innerWidth - 60));

function number(value) {
  const size = Math.abs(value);
  const isPlain = size === 0 || (size >= 1e-3 && size < 1e6);
  return isPlain ? String(+value.toPrecision(6)) : (+value.toPrecision(6)).toExponential().replace("+", "");
}

// The values that an axis spans. Of many, a few that lie far out are left beyond its ends.
function usual(values) {
  if (values.length < 20) return values;
  const sorted = Float64Array.from(values).sort();
  const few = Math.ceil(sorted.length / 200);
  const [low, high] = [sorted[few], sorted.at(-1 - few)];
  return low === high ? values : values.filter((value) => value >= low - 2 * (high - low) && value <= high + 2 * (high - low));
}

// Places values between two pixels, and chooses round ticks.
function scale(axis, values, from, to, pick = (all) => all) {
  const measure = axis.is_logarithmic ? Math.log10 : (value) => value;
  const finite = pick(values.map(measure).filter(Number.isFinite));
  let low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0);
  let high = finite.reduce((a, b) => Math.max(a, b), low);
  // Halves, since the whole span may overflow.
  const margin = (high / 2 - low / 2) / 15 || Math.abs(low) / 10 || 1;
  [low, high] = [Math.max(low - margin, -Number.MAX_VALUE), Math.min(high + margin, Number.MAX_VALUE)];
  const rough = (high / 2 - low / 2) / (Math.abs(to - from) < 350 ? 2.5 : 3.5);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max([1, 2, 5, 10].find((factor) => factor * power >= rough) * power, axis.is_logarithmic ? 1 : 0);
  const marks = Array.from({ length: 9 }, (_, index) => (Math.ceil(low / step) + index) * step);
  const ticks = marks.filter((mark) => mark <= high).map((mark) => (axis.is_logarithmic ? 10 ** mark : mark));
  const isNarrow = new Set(ticks.map(number)).size < ticks.length;
  return {
    ticks: isNarrow ? [ticks[0], ticks.at(-1)] : ticks,
    name: isNarrow ? (value) => String(+value.toPrecision(15)) : number,
    at: (value) => from + ((measure(value) / 2 - low / 2) / (high / 2 - low / 2)) * (to - from),
  };
}

function horizontalAxis(axis, x, bottom) {
  const tick = (value) => [
    svg("line.rule", { x1: x.at(value), x2: x.at(value), y1: 6, y2: bottom }),
    svg("text", { x: x.at(value), y: bottom + 15, "text-anchor": "middle" }, x.name(value)),
  ];
  return [x.ticks.map(tick), svg("text", { x: WIDTH / 2, y: bottom + 33, "text-anchor": "middle" }, axis.label)];
}

const canvas = (figure, height, ...parts) =>
  svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": figure.title }, parts);

const legend = (entries) => html("p.legend", entries.map(([name, colour]) => html(`span.${colour}`, html("i"), name)));

function drawPlot(figure) {
  const all = figure.series.flatMap((series) => series.points).filter(([u]) => u !== null);
  const hasBand = all.some(([, v]) => v === null);
  const [left, right, top, bottom] = [70, WIDTH - 20, hasBand ? 34 : 8, 250];
  const pick = figure.series.some(({ style }) => style === "line") ? undefined : usual;
  const x = scale(figure.x, all.map(([u]) => u), left, right, pick);
  const y = scale(figure.y, all.map(([, v]) => v ?? NaN), bottom, top, pick);
  const within = (value, low, high) => Math.max(low, Math.min(high, value));
  function place([u, v], ordinal) {
    const [px, py] = [x.at(u ?? NaN), v === null ? top : y.at(v)];
    const [cx, cy] = [within(px, left, right), v === null ? 12 : within(py, top, bottom)];
    return { u, v, ordinal, cx, cy, isBeyond: cx !== px || (v !== null && cy !== py) };
  }
  const placed = figure.series.map(({ points }) => points.map(place).filter(({ cx, cy }) => Number.isFinite(cx + cy)));
  const tone = (index) => (placed[index].every(({ v }) => v === null) ? "doubtful" : `series${index % 6}`);
  const labelled = new Set();
  const isFirstAt = (cx, cy) => labelled.size < labelled.add([cx >> 6, cy >> 4].join()).size;
  const draw = ({ name, style, labels }, index) => {
    const points = placed[index];
    const dot = ({ u, v, ordinal, cx, cy, isBeyond }) => {
      const title = svg("title", style === "marked" ? labels[ordinal] : `${labels[ordinal] ?? name}: ${u}, ${v === null ? "not finite" : number(v)}`);
      const side = cx > WIDTH / 2 ? -1 : 1;
      return [
        isBeyond
          ? svg("path.beyond", { d: `M${cx},${cy - 5}l5,5l-5,5l-5,-5z` }, title)
          : svg("circle", { cx, cy, r: points.length > 200 ? 1.6 : 3.5 }, title),
        style === "marked" && svg("circle.ring", { cx, cy, r: 8 }),
        style === "dots" && labels[ordinal] && points.length <= 12 && isFirstAt(cx, cy)
          && svg("text", { x: cx + 6 * side, y: cy - 5, "text-anchor": side > 0 ? "start" : "end" }, labels[ordinal]),
      ];
    };
    const line = svg("polyline", { points: points.filter(({ v }) => v !== null).map(({ cx, cy }) => `${cx},${cy}`).join(" ") });
    const dots = style === "line" && points.length >= 30 ? points.filter(({ v }) => v === null) : points;
    return svg(`g.${tone(index)}`, style === "line" && line, dots.map(dot));
  };
  const level = (height, text) => [
    svg("line.rule", { x1: left, x2: right, y1: height, y2: height }),
    svg("text", { x: left - 6, y: height + 4, "text-anchor": "end" }, text),
  ];
  const label = svg("text", { transform: `translate(12 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, figure.y.label);
  const entry = ({ name, style, labels }, index) => [style === "marked" ? `${name}: ${labels[0]}` : name, tone(index)];
  const names = figure.series.map(entry).filter((_, index) => placed[index].length > 0);
  const beyond = placed.flat().filter((point) => point.isBeyond).length;
  return [
    canvas(figure, bottom + 40, horizontalAxis(figure.x, x, bottom), y.ticks.map((value) => level(y.at(value), y.name(value))),
      hasBand && level(12, "NaN, ∞"), label, figure.series.map(draw)),
    (figure.series.length > 1 || figure.series[0]?.style === "line") && legend(names),
    beyond > 0 && html("p.quiet", "A diamond at the edge stands for a point far beyond it."),
  ];
}

function drawStrips(figure) {
  const bottom = 8 + 52 * figure.rows.length;
  const x = scale(figure.x, figure.rows.flatMap((row) => row.samples), 20, WIDTH - 20);
  const strip = ({ label, samples, middle: [low, median, high] }, index) => {
    const top = 26 + 52 * index;
    // The golden ratio spreads the dots evenly over the strip's height.
    const dot = (sample, ordinal) =>
      svg("circle", { cx: x.at(sample), cy: top + 4 + ((ordinal * 0.618) % 1) * 20, r: 2.5 }, svg("title", number(sample)));
    return svg(`g.series${index % 6}`,
      svg("text.strong", { x: 20, y: top - 5 }, `${label}: ${number(+median.toPrecision(4))}`),
      svg("rect.band", { x: x.at(low), y: top, width: x.at(high) - x.at(low), height: 28 }),
      samples.map(dot),
      svg("polyline", { points: `${x.at(median)},${top - 2} ${x.at(median)},${top + 30}` }));
  };
  return canvas(figure, bottom + 40, horizontalAxis(figure.x, x, bottom), figure.rows.map(strip));
}
