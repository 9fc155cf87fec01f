// Small charts. Shapes are stretched SVG and labels are HTML, so they fit any width without being redrawn.

const COLOURS = 6;
const SIDE = 1000;

const plot = (...shapes) => svg("svg", { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none", "aria-hidden": true }, shapes);
const point = (x, y) => `${(SIDE * x).toFixed(1)} ${(SIDE * (1 - y)).toFixed(1)}`;
const stretch = (from, to) => `left:${percent(clamp(from, 0, 1))};width:${percent(clamp(to, 0, 1) - clamp(from, 0, 1))}`;

// With enough digits to tell apart values that lie within `range` of each other.
function numberText(value, range) {
  const digits = Math.max(0, 1 - Math.floor(Math.log10(range || Math.abs(value) || 1)));
  if (digits > 6 || Math.abs(value) >= 1e12) return value ? value.toPrecision(3) : "0";
  return (Number(value.toFixed(digits)) + 0).toLocaleString("en", { maximumFractionDigits: digits });
}

// The stretches [first, last] of equal keys. NaN is left out.
function runsOf(keys) {
  const runs = [];
  keys.forEach((key, i) => {
    if (key === keys[i - 1]) runs.at(-1)[1] = i;
    else if (!Number.isNaN(key)) runs.push([i, i]);
  });
  return runs;
}

// The points of each unbroken stretch. One that is a single point repeats it, and so shows as a dot.
function strokes(xs, ys) {
  return runsOf(ys.map((y) => y * 0)).map(([first, last]) =>
    [first, ...sequence(last - first + 1, (i) => first + i)].map((i) => point(xs[i], ys[i])));
}

const linePath = (xs, ys) => strokes(xs, ys).map((points) => `M${points.join("L")}`).join("");

function bandPath(xs, lows, highs) {
  const lower = strokes(xs, lows.map((low, i) => low + 0 * highs[i]));
  const upper = strokes(xs, highs.map((high, i) => high + 0 * lows[i]));
  return upper.map((points, run) => `M${[...points, ...lower[run].reverse()].join("L")}Z`).join("");
}

function axis(ticks) {
  const inside = ticks.filter(([x]) => x >= 0 && x < 1);
  return html("div", { class: "axis", "aria-hidden": true }, inside.map(([x, label]) => html("span", { style: `left:${percent(x)}` }, html("small", {}, label))));
}

function valueText(value, { kind, levels }, chart) {
  if (Number.isNaN(value)) return "no data";
  if (levels) return levels[Math.round(value)];
  return kind === "flag" ? `${Math.round(100 * value)}%` : numberText(value, chart.most - chart.least);
}

function numberPlot(chart, xs, channel, episode) {
  const range = chart.most - chart.least;
  const scaled = (values) => values.map((value) => (range ? 0.04 + (0.92 * (value - chart.least)) / range : 0.5 + 0 * value));
  const observed = chart.observed && scaled(chart.observed);
  const inside = (y, i) => (xs[i] > episode[0] && xs[i] < episode[1] ? y : NaN);
  return [
    plot(
      svg("path", { class: "band", d: bandPath(xs, scaled(chart.low), scaled(chart.high)) }),
      svg("path", { class: "usual", d: linePath(xs, scaled(chart.usual)) }),
      observed && svg("path", { class: "observed", d: linePath(xs, observed) }),
      observed && svg("path", { class: "observed within", d: linePath(xs, observed.map(inside)) }),
    ),
    range >= 0 && html("div", { class: range ? "scale" : "scale flat" },
      (range ? [chart.most, chart.least] : [chart.most]).map((value) => html("span", {}, valueText(value, channel, chart)))),
  ];
}

// Where a point's own stretch begins.
const edge = (xs, i) => (i === 0 ? 0 : i === xs.length ? 1 : (xs[i - 1] + xs[i]) / 2);
const gapsOf = (chart, xs) => runsOf(chart.observed.map((value) => (Number.isNaN(value) ? 0 : NaN))).map(([first, last]) => [edge(xs, first), edge(xs, last + 1)]);

// A category as ribbons of its levels: what was observed, above what is usual.
function levelPlot(chart, xs, levels, state) {
  const ribbon = (label, values) => {
    const codes = values.map(Math.round);
    const runs = runsOf(codes).map(([first, last]) => {
      const name = levels[codes[first]], tone = name === state ? "rare" : `tone-${codes[first] % COLOURS}`;
      return html("span", { class: tone, style: stretch(edge(xs, first), edge(xs, last + 1)), title: name }, html("bdi", {}, name));
    });
    return html("div", { class: "ribbon" }, html("small", {}, label), runs);
  };
  return html("div", { class: "ribbons" }, chart.observed && ribbon("seen", chart.observed), ribbon("usual", chart.usual));
}

function valuesText(chart, channel, i) {
  const text = (value) => valueText(value, channel, chart);
  if (chart.observed) return `${text(chart.observed[i])}, usually ${text(chart.usual[i])}`;
  return text(chart.usual[i]) + (channel.levels ? "" : ` (${text(chart.low[i])} to ${text(chart.high[i])})`);
}

// `xs`, `ticks` and `episode` are positions from 0 to 1, and `when` names the time of a point.
function chartFigure({ title, channel, chart, xs, ticks, when, episode, state, missing }) {
  const { levels } = channel, reading = html("span", { class: "reading" }), cursor = html("i", { class: "cursor", hidden: "" });
  const area = html(
    "div",
    { class: "area", role: "img", "aria-label": `${channel.title}: ${episode ? "observed and usual values" : "usual values"}` },
    episode && html("i", { class: "episode", style: stretch(...episode) }),
    missing && gapsOf(chart, xs).map((gap) => html("i", { class: "missing", style: stretch(...gap) })),
    levels ? levelPlot(chart, xs, levels, state) : numberPlot(chart, xs, channel, episode),
    cursor,
  );
  area.onpointermove = area.onpointerdown = (event) => {
    const x = across(area, event), distances = xs.map((each) => Math.abs(each - x));
    const i = distances.indexOf(Math.min(...distances));
    put(reading, `${when(i)}: ${valuesText(chart, channel, i)}`);
    cursor.style.left = percent(xs[i]);
    cursor.hidden = false;
  };
  area.onpointerleave = (event) => {
    if (event.pointerType === "touch") return;
    put(reading);
    cursor.hidden = true;
  };
  const widest = Math.max(0, ...[...area.querySelectorAll(".scale span")].map((label) => label.textContent.length));
  return html("figure", { class: "chart", style: `--letters:${widest}` }, html("figcaption", {}, html("bdi", { title }, title), reading), area, axis(ticks));
}
