// The zoomable timeline. Its range is the date filter.

const COLUMN = 2; // pixels
const PIN_ROOM = 22, DIGIT_ROOM = 6; // pixels, and more for each digit after the first
const NUDGES = [0, 4, -4, 8, -8]; // pixels by which a pin may make way
const MOST_PINS = 20;
const MOST_VIVID = 60; // further landmarks are paler, or a crowd's would fill the timeline
const TONES = ["plain", "warm", "lesser", "hot"];
const HEADROOM = 0.8; // the share of the height that the highest score takes
const FEWEST_STEPS = 12;
let columns = [];

function zoomTo(from, to, source = "") {
  const [first, last] = periodOf(view.entity), length = Math.max(to - from, FEWEST_STEPS * log.step);
  const start = Math.round(clamp((from + to - length) / 2, first, last - length));
  look({ range: length >= last - first - 1 ? null : [start, start + Math.round(length)] }, source);
}

function zoom(factor, centre = 0.5) {
  const [from, to] = visibleRange(), pivot = from + centre * (to - from);
  zoomTo(pivot - factor * (pivot - from), pivot + factor * (to - pivot), "zoom");
}

function pan(share) {
  const [from, to] = visibleRange();
  zoomTo(from + share * (to - from), to + share * (to - from), "zoom");
}

// The skyline of the columns that `wanted` picks.
function skyline(wanted) {
  const x = (i) => i / columns.length;
  return runsOf(columns.map((peak, i) => (wanted(i) ? 0 * peak : NaN))).map(([first, last]) => {
    const tops = sequence(last - first + 1, (i) => {
      const y = 0.01 + HEADROOM * columns[first + i];
      return `${point(x(first + i), y)}L${point(x(first + i + 1), y)}`;
    });
    return `M${point(x(first), 0)}L${tops.join("L")}L${point(x(last + 1), 0)}Z`;
  }).join("");
}

// The best moments get numbered pins, as many as have room.
function pins(ranked, x, width) {
  const placed = [];
  for (const moment of ranked) {
    const at = clamp(x(Math.min(moment.peak, markedEnd(moment) - log.step) + log.step / 2), 0, 1);
    const half = (PIN_ROOM + DIGIT_ROOM * Math.floor(Math.log10(moment.rank))) / 2 / width;
    if (placed.length === MOST_PINS) break;
    const free = (spot) => placed.every((other) => Math.abs(other.spot - spot) >= half + other.half);
    const spot = NUDGES.map((pixels) => clamp(at + pixels / width, half / 2, 1 - half / 2)).find(free);
    if (spot !== undefined) placed.push({ moment, at, spot, half });
  }
  return placed.sort((a, b) => a.spot - b.spot).map(({ moment, at, spot }) => {
    const label = `${fullDate(moment.start)}: ${titleOf(moment) || moment.reasons}`;
    const height = HEADROOM * (columns[Math.min(columns.length - 1, Math.floor(at * columns.length))] || 0);
    return html("button", {
      class: moment.weak ? "pin weak" : "pin", style: `left:${percent(spot)};bottom:${percent(height)}`,
      title: label, "aria-label": `Rank ${moment.rank}, ${label}`, onclick: () => goTo(moment),
    }, `${moment.rank}`);
  });
}

function drawTimeline() {
  const [from, to] = visibleRange(), width = $("timeline").clientWidth, count = Math.ceil(width / COLUMN);
  if (!count) return;
  const x = (time) => (time - from) / (to - from), tones = new Uint8Array(count);
  columns = peaksOf(view.entity, from, (to - from) / count, count);
  for (const [place, moment] of [...selected.entries()].reverse()) {
    const tone = TONES.indexOf(moment.weak ? "warm" : place < MOST_VIVID ? "hot" : "lesser");
    tones.fill(tone, Math.max(0, Math.floor(x(moment.start) * count)), Math.max(0, Math.ceil(x(markedEnd(moment)) * count)));
  }
  const gaps = runsOf(columns.map((peak) => (Number.isNaN(peak) ? 0 : NaN)));
  put($("timeline"),
    html("div", { class: "area" },
      gaps.map(([first, last]) => html("i", { class: "gap", style: stretch(first / count, (last + 1) / count) })),
      plot(TONES.map((name, tone) => svg("path", { class: name, d: skyline((i) => tones[i] === tone) }))),
      pins(selected.filter((moment) => markedEnd(moment) > from), x, width),
      html("i", { id: "brush", hidden: "" })),
    axis(timeTicks(from, to, width / 70, log.step).map(([time, label]) => [x(time), label])));
  for (const id of ["zoom-out", "zoom-all", "earlier", "later"]) $(id).ariaDisabled = !view.range;
  showReading(null);
}

function showReading(at) {
  const [from, to] = visibleRange();
  if (at === null) {
    const dates = new Set([dateText(from), dateText(to - 1)]);
    return put($("reading"), view.range ? [...dates].join(" to ") : "Drag to zoom");
  }
  const peak = columns[Math.min(columns.length - 1, Math.floor(at * columns.length))];
  const time = scores.start + floorTo(from + at * (to - from) - scores.start, log.step);
  put($("reading"), `${instantText(time, log.step)}: ${Number.isNaN(peak) ? "no data" : scoreText(peak * scores.top)}`);
}

function startTimeline() {
  const node = $("timeline");
  let anchor = null;
  const dragged = (event) => [anchor, across(node, event)].sort((a, b) => a - b);
  node.onpointerdown = (event) => {
    if (event.button || event.target.closest(".pin")) return;
    anchor = across(node, event);
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => {
    showReading(across(node, event));
    if (anchor === null) return;
    $("brush").hidden = false;
    $("brush").style.cssText = stretch(...dragged(event));
  };
  node.onpointerup = (event) => {
    if (anchor === null) return;
    const [left, right] = dragged(event), [from, to] = visibleRange();
    if ((right - left) * node.clientWidth > 5) zoomTo(from + left * (to - from), from + right * (to - from));
  };
  node.onlostpointercapture = () => {
    anchor = null;
    $("brush").hidden = true;
  };
  node.onpointerleave = () => showReading(null);
  node.ondblclick = () => look(NO_DATES);
  // A plain wheel scrolls the page; a pinch arrives as a wheel with Ctrl.
  node.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(clamp(event.deltaY / 100, -0.5, 0.5)), across(node, event));
  }, { passive: false });
  const moves = [
    ["zoom-in", ["+", "="], () => zoom(0.5)],
    ["zoom-out", ["-"], () => zoom(2)],
    ["earlier", ["ArrowLeft"], () => pan(-0.5)],
    ["later", ["ArrowRight"], () => pan(0.5)],
    ["zoom-all", ["0", "Escape"], () => look(NO_DATES)],
  ];
  for (const [id, , move] of moves) $(id).onclick = move;
  node.onkeydown = (event) => {
    const found = moves.find(([, keys]) => keys.includes(event.key));
    if (!found || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    found[2]();
  };
  new ResizeObserver(drawTimeline).observe(node);
}
