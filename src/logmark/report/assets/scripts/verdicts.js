// The reader's verdicts and names. They are tied to an entity and times, since ranks change from run to run.

const STORE = `logmark:${JSON.stringify(log.id)}`;
const COLUMNS = ["start", "end", "verdict", "name"];
let records = []; // { entity, start, end, verdict, name }
let recordOf = new Map(); // by moment
let storable = true;

// The share of their joint time that both cover, or 0 if that is under half of the shorter one.
function overlap(a, b) {
  const shared = Math.min(a.end, b.end) - Math.max(a.start, b.start), lengths = [a.end - a.start, b.end - b.start];
  if (a.entity !== b.entity || 2 * shared < Math.min(...lengths)) return 0;
  return shared / (lengths[0] + lengths[1] - shared);
}

function loadVerdicts() {
  try {
    if (storable) records = JSON.parse(localStorage.getItem(STORE)) ?? [];
  } catch {
    storable = false;
  }
  // Another run may cut an episode a little differently: a record goes to the moment that fits it best.
  recordOf = new Map();
  for (const record of records) {
    let best = null, fit = 0;
    for (const moment of moments) {
      const shared = overlap(record, moment);
      if (shared > fit) [best, fit] = [moment, shared];
    }
    if (best && !(recordOf.has(best) && overlap(recordOf.get(best), best) > fit)) recordOf.set(best, record);
  }
}

// What was said of a moment: in this browser, or else in the verdicts that logmark was given.
function opinion(moment) {
  return recordOf.get(moment) ?? { verdict: moment.verdict ?? "", name: moment.name ?? "" };
}

// Its own name, or one that spread to it from a moment like it.
const nameOf = (moment) => opinion(moment).name || moment.namesake || "";

function judge(moment, change) {
  const { entity, start, end } = moment, old = recordOf.get(moment);
  const record = { ...opinion(moment), entity, start, end, ...change };
  records = [...records.filter((each) => each !== old), record];
  recordOf.set(moment, record);
  try {
    localStorage.setItem(STORE, JSON.stringify(records));
  } catch {
    storable = false;
  }
  document.dispatchEvent(new Event("verdicts"));
}

// Rows that say nothing stay, since they take back what an earlier file said.
function allVerdicts() {
  const given = moments.filter((moment) => (moment.verdict || moment.name) && !recordOf.has(moment));
  return [...records, ...given.map((moment) => ({ ...moment, ...opinion(moment) }))].sort((a, b) => a.start - b.start);
}

// A leading apostrophe keeps a spreadsheet from running text as a formula.
function csvField(text) {
  const inert = /^\s*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function downloadVerdicts() {
  const header = log.by ? [...COLUMNS, COLUMNS.includes(log.by) ? `by_${log.by}` : log.by] : COLUMNS;
  const rows = allVerdicts().map((each) => [iso(each.start), iso(each.end), each.verdict, each.name, each.entity ?? ""]);
  const lines = [header, ...rows].map((row) => `${row.slice(0, header.length).map(csvField).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv;charset=utf-8" }));
  html("a", { href, download: "verdicts.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), MINUTE);
}

function drawTray() {
  const all = allVerdicts();
  const counts = {
    kept: all.filter((each) => each.verdict === "keep").length,
    dismissed: all.filter((each) => each.verdict === "dismiss").length,
    named: all.filter((each) => each.name).length,
  };
  const parts = Object.entries(counts).filter(([, number]) => number).map(([word, number]) => `${number} ${word}`);
  $("tray").hidden = !all.length;
  put($("tally"), parts.join(", ") || "All taken back");
  if (!storable) put($("advice"), html("b", {}, "This browser cannot store them: download before you leave."));
}
