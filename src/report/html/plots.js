// Figures that have axes.

const WIDTH = 620;

function number(value) {
  const size = Math.abs(value);
  const isPlain = size === 0 || (size >= 1e-3 && size < 1e6);
  return isPlain ? String(+value.toPrecision(6)) : (+value.toPrecision(6)).toExponential().replace("+", "");
}

// Places values between two pixels, and chooses round ticks.
function scale(axis, values, from, to) {
  const measure = axis.is_logarithmic ? Math.log10 : (value) => value;
  const finite = values.map(measure).filter(Number.isFinite);
  let low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0);
  let high = finite.reduce((a, b) => Math.max(a, b), low);
  // Halves, since the whole span may overflow.
  const margin = (high / 2 - low / 2) / 15 || Math.abs(low) / 10 || 1;
  [low, high] = [Math.max(low - margin, -Number.MAX_VALUE), Math.min(high + margin, Number.MAX_VALUE)];
  const rough = (high / 2 - low / 2) / 3.5;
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
  const bottom = 250;
  const all = figure.series.flatMap((series) => series.points).filter((point) => !point.includes(null));
  const x = scale(figure.x, all.map((point) => point[0]), 70, WIDTH - 20);
  const y = scale(figure.y, all.map((point) => point[1]), bottom, 6);
  const labelled = new Set();
  const isFirstAt = (cx, cy) => labelled.size < labelled.add([cx >> 6, cy >> 4].join()).size;
  const draw = (series, index) => {
    const placed = series.points.map(([u, v], ordinal) => ({ u, v, ordinal, cx: x.at(u ?? NaN), cy: y.at(v ?? NaN) }));
    const points = placed.filter(({ cx, cy }) => Number.isFinite(cx + cy));
    const dot = ({ u, v, ordinal, cx, cy }) => [
      svg("circle", { cx, cy, r: points.length > 200 ? 1.6 : 3.5 },
        svg("title", `${series.labels[ordinal] ?? series.name}: ${number(u)}, ${number(v)}`)),
      series.labels[ordinal] && points.length <= 12 && isFirstAt(cx, cy) && svg("text", { x: cx + 6, y: cy - 5 }, series.labels[ordinal]),
    ];
    const line = svg("polyline", { points: points.map(({ cx, cy }) => `${cx},${cy}`).join(" ") });
    return svg(`g.series${index % 6}`, series.is_line && line, (!series.is_line || points.length < 30) && points.map(dot));
  };
  const tick = (value) => [
    svg("line.rule", { x1: 70, x2: WIDTH - 20, y1: y.at(value), y2: y.at(value) }),
    svg("text", { x: 64, y: y.at(value) + 4, "text-anchor": "end" }, y.name(value)),
  ];
  const label = svg("text", { transform: `translate(12 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, figure.y.label);
  const names = figure.series.map((series, index) => series.points.length > 0 && [series.name, `series${index % 6}`]);
  return [
    canvas(figure, bottom + 40, horizontalAxis(figure.x, x, bottom), y.ticks.map(tick), label, figure.series.map(draw)),
    figure.series.length > 1 || figure.series[0]?.is_line ? legend(names.filter(Boolean)) : null,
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
