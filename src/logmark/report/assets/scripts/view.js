// What is being looked at, and the controls that choose it. The calendar, timeline and cards all follow it.

const NO_FILTERS = { range: null, text: "", kind: null, judged: "" };
const view = { ...NO_FILTERS, entity: null, order: "rank", depth: log.count };
// The moments that pass: every filter but the slider; every filter but the dates; and every filter.
let matching = [], marked = [], shown = [];

const lastRank = moments.at(-1)?.rank ?? 0;
const ROUND_DEPTHS = [1, 2, 3, 5, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000, 2000, 3000];
const DEPTHS = [...new Set([...ROUND_DEPTHS.filter((n) => n < lastRank), log.count, lastRank])].sort((a, b) => a - b);
const TIMES_OF_DAY = ["night", "morning", "afternoon", "evening"];

const folded = (text) => text.normalize("NFKC").toLowerCase().replaceAll("_", " ");
const isOfEntity = (moment) => view.entity === null || moment.entity === view.entity;
// Asking for those kept or dismissed gives them all, however low they rank.
const isInDepth = (moment) => moment.rank <= view.depth || ["keep", "dismiss"].includes(view.judged);
const visibleRange = () => view.range ?? periodOf(view.entity);

function wordsOf(moment) {
  const words = [moment.reasons, moment.entity, log.kinds[moment.kind]?.title, iso(moment.start).slice(0, 10)];
  for (const clue of moment.clues) words.push(clue.channel.name, clue.state);
  const quarter = DAY / 4, end = Math.min(moment.end, moment.start + WEEK);
  for (let time = floorTo(moment.start, quarter); time < end; time += quarter) {
    const weekday = weekdayOf(time);
    words.push(WEEKDAYS[weekday], weekday > 4 ? "weekend" : "weekday", MONTHS[monthOf(time) % 12]);
    if (log.step < DAY) words.push(TIMES_OF_DAY[(time - floorTo(time, DAY)) / quarter]);
  }
  return folded([...new Set(words)].join(" "));
}

function mentions(moment, words) {
  const text = `${(moment.words ??= wordsOf(moment))} ${folded(nameOf(moment))}`;
  return words.every((word) => text.includes(word));
}

function look(change) {
  Object.assign(view, change);
  const words = folded(view.text).split(/\s+/).filter(Boolean);
  const passing = moments.filter((moment) =>
    isOfEntity(moment) &&
    (view.kind === null || moment.kind === view.kind) &&
    (!view.judged || (opinion(moment).verdict || "none") === view.judged) &&
    (!words.length || mentions(moment, words)));
  matching = passing.filter((moment) => !view.range || (moment.end > view.range[0] && moment.start < view.range[1]));
  marked = passing.filter(isInDepth);
  shown = matching.filter(isInDepth);
  if (view.order === "time") shown.sort((a, b) => a.start - b.start);
  document.dispatchEvent(new Event("view"));
}

function depthText() {
  if (view.depth === log.count && moments.filter((moment) => !moment.weak).length < log.count) return "As many as this page holds";
  if (view.depth === log.count) return log.count ? "Showing every landmark" : "Landmarks only";
  if (view.depth < log.count) return view.depth === 1 ? "The most memorable" : `The ${view.depth} most memorable`;
  return view.depth === lastRank ? "All, with the weaker ones" : `And ${(view.depth - log.count).toLocaleString("en")} weaker`;
}

function drawControls() {
  const [from, to] = visibleRange();
  const values = {
    search: view.text, judged: view.judged, depth: DEPTHS.indexOf(view.depth), entity: entities.indexOf(view.entity),
    from: iso(from).slice(0, 10), to: iso(to - 1).slice(0, 10),
  };
  // Setting a field that is being typed in would lose a half-typed date or syllable.
  for (const [id, value] of Object.entries(values)) if ($(id) !== document.activeElement) $(id).value = value;
  $("to").setCustomValidity("");
  put($("depth-text"), depthText());
  $("depth").setAttribute("aria-valuetext", depthText());
  $("clear").hidden = Object.entries(NO_FILTERS).every(([name, value]) => view[name] === value);
  [...$("kinds").children].forEach((chip, number) => {
    const members = moments.filter((moment) => moment.kind === number && isInDepth(moment) && isOfEntity(moment));
    chip.setAttribute("aria-pressed", number === view.kind);
    chip.hidden = !members.length && number !== view.kind;
    put(chip.lastChild, `${members.length}`);
  });
  const kind = log.kinds[view.kind], typical = byRank.get(kind?.typical);
  $("rule").hidden = !kind;
  if (kind) put($("rule"), html("bdi", {}, capital(kind.rule).replace(/\.?$/, ".")), typical && [" Typical: ", momentLink(typical)]);
}

function readDates() {
  const [first, last] = periodOf(view.entity), from = $("from").valueAsNumber, to = $("to").valueAsNumber + DAY;
  const range = [from > first ? from : first, to < last ? to : last];
  $("to").setCustomValidity(range[0] < range[1] ? "" : "These dates hold none of the log.");
  if (range[0] < range[1]) look({ range: range[0] === first && range[1] === last ? null : range });
}

function startControls() {
  put($("entity"), html("option", { value: -1 }, `All ${entities.length}`), entities.map((name, value) => html("option", { value }, name)));
  put($("kinds"), log.kinds.map((kind, number) => html(
    "button",
    { class: "chip", title: kind.rule, onclick: () => look({ kind: view.kind === number ? null : number }) },
    html("bdi", {}, capital(kind.title)),
    html("small"),
  )));
  $("depth").max = DEPTHS.length - 1;
  $("depth").oninput = () => look({ depth: DEPTHS[$("depth").value] });
  $("search").oninput = () => look({ text: $("search").value });
  $("entity").onchange = () => look({ entity: entities[$("entity").value] ?? null, range: null });
  $("order").onchange = () => look({ order: $("order").value });
  $("judged").onchange = () => look({ judged: $("judged").value });
  $("from").onchange = $("to").onchange = readDates;
  $("unfold").onclick = () => ($("unfold").ariaExpanded = $("unfold").ariaExpanded !== "true");
  $("clear").onclick = () => look(NO_FILTERS);
}
