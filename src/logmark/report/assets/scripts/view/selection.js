// What is being looked at. The header, the controls, the calendar, the timeline and the cards all follow it.

const NO_DATES = { range: null, month: null }; // `month` is the one that is drawn large
const NO_FILTERS = { ...NO_DATES, text: "", kind: null, judged: "" };
// `depth` is a number of cards, "landmarks" or "all". `card` is open in a dialog; `at` is scrolled to.
const FIRST_VIEW = { ...NO_FILTERS, tab: "landmarks", entity: null, order: "rank", depth: null, card: null, at: null };
const view = { ...FIRST_VIEW };

// The moments, by rank, that pass:
let anyKind = []; // every filter but the kind and the slider
let matching = []; // every filter but the slider
let selected = []; // every filter
let marked = []; // every filter but the dates
let shown = []; // the selected, in the chosen order and without the repeats that are folded
let queryError = "";

const visibleRange = () => view.range ?? periodOf(view.entity);
const isFiltered = () => Object.entries(NO_FILTERS).some(([name, value]) => view[name] !== value);
// Who searches, or asks for those kept or dismissed, gets them all, however low they rank.
const seeksAll = () => Boolean(view.text.trim()) || ["keep", "dismiss"].includes(view.judged);
const depthInUse = () => view.depth ?? (seeksAll() ? "all" : "landmarks");

// A repeat is folded into the card that it repeats, if that is there and nothing was said of the repeat.
// Under labels none is: they are alike by design, and each is an answer.
function unfolded(list) {
  const ranks = new Set(seeksAll() || log.probabilities ? [] : list.map((moment) => moment.rank));
  return list.filter((moment) => !ranks.has(moment.repeatOf) || saysSomething(opinion(moment)));
}

function withinDepth(list) {
  const depth = depthInUse();
  if (typeof depth !== "number") return depth === "all" ? list : list.filter((moment) => !moment.weak);
  const cards = unfolded(list), best = new Set(cards.slice(0, depth).map((moment) => moment.rank)), apart = new Set(cards);
  return list.filter((moment) => best.has(apart.has(moment) ? moment.rank : moment.repeatOf));
}

function queryTest() {
  queryError = "";
  try {
    return view.text.trim() ? parseQuery(view.text) : () => true;
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    queryError = error.message;
    return () => false;
  }
}

function select() {
  const fits = queryTest(), isOfKind = (moment) => view.kind === null || moment.kind?.title === view.kind;
  const anyDate = moments.filter((moment) =>
    (view.entity === null || moment.entity === view.entity) &&
    (!view.judged || [opinion(moment).verdict || "none", labelled.has(moment) ? "label" : "new"].includes(view.judged)) &&
    fits(moment));
  anyKind = anyDate.filter((moment) => !view.range || (moment.end > view.range[0] && moment.start < view.range[1]));
  matching = anyKind.filter(isOfKind);
  selected = withinDepth(matching);
  marked = [...new Set([...selected, ...withinDepth(anyDate.filter(isOfKind))])].sort((a, b) => a.rank - b.rank);
  shown = unfolded(selected);
  if (view.order === "time") shown.sort((a, b) => a.start - b.start);
}

// `source` names a control that changes the view many times in a row, such as the search field.
function look(change, source = "") {
  Object.assign(view, { card: null, at: null }, change);
  // The large month holds the dates.
  if (view.month !== null && !(view.range?.[0] >= monthStart(view.month) && view.range[1] <= monthStart(view.month + 1))) view.month = null;
  select();
  writeAddress(source);
  announce("view", source);
}
