// The view lives in the address after its #, so that Back, a reload and links all work.

let lastSource = "";

const timeText = (time) => iso(time).replace("T00:00:00", "");
const readTime = (text) => Date.parse(text?.includes("T") ? `${text}Z` : text);
const oneOf = (text, choices) => (choices.includes(text) ? text : undefined);

// A moment is named by its times and entity, which outlast its rank.
const momentText = ({ start, end, entity }) => [timeText(start), timeText(end), ...(entity === null ? [] : [entity])].join("_");

function readMoment(text) {
  const [start, end, ...entity] = text.split("_");
  return momentAt({ start: readTime(start), end: readTime(end), entity: entity.length ? entity.join("_") : null }) ?? undefined;
}

function readRange(text) {
  const [from, to] = text.split("_").map(readTime);
  return from < to && to > scores.start && from < scores.end ? [from, to] : undefined;
}

// For each field of the view: its name in the address, how it is read, and how it is written.
const PARAMETERS = {
  tab: ["tab", (text) => oneOf(text, [...$("tabs").children].map((tab) => tab.dataset.view))],
  entity: ["who", (text) => oneOf(text, entities)],
  text: ["q", (text) => text],
  range: ["dates", readRange, (range) => range.map(timeText).join("_")],
  month: ["month", (text) => monthOf(readTime(`${text}-01`)) || undefined, (month) => iso(monthStart(month)).slice(0, 7)],
  kind: ["kind", (text) => oneOf(text, ranking.kinds.map((kind) => kind.title))],
  judged: ["verdict", (text) => oneOf(text, [...$("judged").options].map((option) => option.value))],
  order: ["order", (text) => oneOf(text, ["time"])],
  depth: ["show", (text) => (/^[1-9]\d*$/.test(text) ? +text : oneOf(text, ["landmarks", "all"]))],
  card: ["card", readMoment, momentText],
  at: ["at", readMoment, momentText],
};

function addressOf(state) {
  const set = Object.entries(PARAMETERS).filter(([field]) => state[field] !== FIRST_VIEW[field]);
  return `#${new URLSearchParams(set.map(([field, [name, , write = String]]) => [name, write(state[field])]))}`.replaceAll("%3A", ":");
}

// A run of changes from one source is one step for Back.
function writeAddress(source) {
  const address = addressOf(view), replacing = ["address", "verdicts"].includes(source) || (source && source === lastSource);
  if (address === (location.hash || "#")) return;
  lastSource = source;
  try {
    history[replacing ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // Some browsers limit how often, and a preview pane forbids it. The page works without.
  }
}

function readAddress(event) {
  const given = new URLSearchParams(location.hash.slice(1)), state = { ...FIRST_VIEW };
  for (const [field, [name, read]] of Object.entries(PARAMETERS)) if (given.has(name)) state[field] = read(given.get(name)) ?? state[field];
  // Where only the card differs, the list stays as it is.
  const listOf = (each) => addressOf({ ...each, card: null, at: null });
  if (event && listOf(state) === listOf(view)) Object.assign(view, { card: state.card, at: state.at });
  else look(state, "address");
  lastSource = "";
  if (view.at && !view.card) goTo(view.at, "address");
  drawDialog();
}
