// The header and the controls. Each count is of what the other filters leave.

const ROUND_DEPTHS = [1, 2, 3, 5, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000, 2000, 3000];
let depths = []; // the slider's stops
let datesError = "";

const landmarksOf = (list) => list.filter((moment) => !moment.weak);

function drawHeader() {
  const narrowed = view.tab === "landmarks" && (isFiltered() || view.entity !== null);
  const [from, to] = narrowed ? visibleRange() : [scores.start, scores.end], all = counted(ranking.count, "landmark");
  const dates = new Set([dateText(Math.max(from, scores.start)), dateText(Math.min(to, scores.end) - 1)].map(unbroken));
  put($("summary").firstChild, !ranking.count ? "Nothing stands out" : narrowed ? `${landmarksOf(matching).length.toLocaleString("en")} of ${all}` : all);
  put($("period"), narrowed && view.entity !== null && ["for ", html("bdi", {}, view.entity), " "], dates.size > 1 ? "from " : "on ", [...dates].join(" to "));
  for (const tab of $("tabs").children) {
    tab.setAttribute("aria-pressed", tab.dataset.view === view.tab);
    $(tab.dataset.view).hidden = tab.dataset.view !== view.tab;
  }
  $("who").hidden = !log.by || view.tab === "learned";
}

function depthText(strong, all) {
  const depth = depthInUse(), count = depth === "all" ? all : depth === "landmarks" ? strong : Math.min(depth, all);
  if (count < strong) return count === 1 ? "The most memorable" : `The ${count} most memorable`;
  if (count > strong) return count === all ? "All, with the weaker ones" : `And ${(count - strong).toLocaleString("en")} weaker`;
  if (landmarksOf(moments).length < ranking.count) return "As many as this page holds";
  return strong ? "Showing every landmark" : "Landmarks only";
}

function drawSlider() {
  const cards = unfolded(matching), strong = landmarksOf(cards).length, depth = depthInUse();
  const stops = [...new Set([...ROUND_DEPTHS, depth])].filter(Number.isInteger).sort((a, b) => a - b);
  depths = [...stops.filter((n) => n < strong), "landmarks", ...stops.filter((n) => n > strong && n < cards.length), ...(cards.length > strong ? ["all"] : [])];
  $("depth").max = depths.length - 1;
  $("depth").value = depths.includes(depth) ? depths.indexOf(depth) : depth === strong ? depths.indexOf("landmarks") : depths.length - 1;
  put($("depth-text"), depthText(strong, cards.length));
  $("depth").setAttribute("aria-valuetext", $("depth-text").textContent);
}

function drawKinds() {
  const focused = [...$("kinds").children].indexOf(document.activeElement);
  put($("kinds"), ranking.kinds.map((kind) => {
    const count = withinDepth(anyKind.filter((moment) => moment.kind === kind)).length, chosen = kind.title === view.kind;
    const attributes = { class: "chip", title: kind.rule, "aria-pressed": chosen, hidden: count || chosen ? null : "" };
    return html("button", { ...attributes, onclick: () => look({ kind: chosen ? null : kind.title }) }, html("bdi", {}, capital(kind.title)), html("small", {}, `${count}`));
  }));
  $("kinds").children[focused]?.focus({ preventScroll: true });
  const kind = ranking.kinds.find((each) => each.title === view.kind), typical = byRank.get(kind?.typical);
  $("rule").hidden = !kind;
  if (kind) put($("rule"), html("bdi", {}, capital(kind.rule).replace(/\.?$/, ".")), typical && [" Typical: ", momentLink(typical)]);
}

function drawComplaint() {
  const text = [queryError, datesError].filter(Boolean).join(" ");
  if ($("complaint").textContent !== text) put($("complaint"), text);
  $("search").ariaInvalid = Boolean(queryError);
  $("from").ariaInvalid = $("to").ariaInvalid = Boolean(datesError);
}

function drawControls(source) {
  const [from, to] = view.range?.map((time, end) => iso(time - end).slice(0, 10)) ?? ["", ""];
  const values = { search: view.text, judged: view.judged, order: view.order, entity: entities.indexOf(view.entity) };
  // Setting a field that is being typed in would lose a half-typed date or syllable.
  if (source !== "dates" && source !== "verdicts") {
    Object.assign(values, { from, to });
    datesError = "";
  }
  for (const [id, value] of Object.entries(values)) if ($(id).type === "date" || $(id).value !== `${value}`) $(id).value = value;
  $("clear").hidden = !isFiltered();
  drawHeader();
  drawSlider();
  drawKinds();
  drawComplaint();
}

// An empty field leaves that end open. While a date is being typed, it passes through others that are not meant.
function readDates({ type }) {
  const [first, last] = periodOf(view.entity), from = $("from").valueAsNumber, to = $("to").valueAsNumber + DAY;
  const typing = type === "input" && Math.min(from || Infinity, to || Infinity) < Math.min(first, monthStart(12 * 1000));
  if ($("from").validity.badInput || $("to").validity.badInput) datesError = type === "input" ? "" : "That date is incomplete, or does not exist.";
  else if (typing) datesError = "";
  else if (from >= to) datesError = "“From” is later than “To”.";
  else if (from >= last || to <= first) datesError = `These dates hold none of the log, which runs from ${dateText(first)} to ${dateText(last - 1)}.`;
  else {
    const range = from > first || to < last ? [from > first ? from : first, to < last ? to : last] : null;
    datesError = "";
    if (type === "input") look({ range }, "dates");
  }
  drawComplaint();
}

function startControls() {
  put($("entity"), html("option", { value: -1 }, `All ${entities.length}`), entities.map((name, value) => html("option", { value }, name)));
  for (const tab of $("tabs").children) tab.onclick = () => look({ tab: tab.dataset.view });
  $("filters").onsubmit = (event) => event.preventDefault();
  $("depth").oninput = () => look({ depth: depths[$("depth").value] }, "depth");
  $("search").oninput = () => look({ text: $("search").value, depth: view.text ? view.depth : null }, "search");
  $("entity").onchange = () => look({ entity: entities[$("entity").value] ?? null, ...NO_DATES });
  $("order").onchange = () => look({ order: $("order").value });
  $("judged").onchange = () => look({ judged: $("judged").value, depth: null });
  for (const id of ["from", "to"]) $(id).oninput = $(id).onblur = readDates;
  $("unfold").onclick = () => ($("unfold").ariaExpanded = $("unfold").ariaExpanded !== "true");
  $("clear").onclick = () => look(NO_FILTERS);
}
