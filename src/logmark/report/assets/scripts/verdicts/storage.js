// In report.html, verdicts are kept by the browser. They give way to a file that has changed since.
// A record's `known` lists what a run can say of its moment without that being news: what the run said
// when the record was made, and what was last downloaded.

const STORE = `logmark:${JSON.stringify(log.id)}`;
let storable = true;

const wording = ({ verdict, name }) => `${verdict} ${name.normalize().trim().replace(/\s+/g, " ")}`;

// What this run was told about a record's moment, if anything.
function toldOf(record) {
  const moment = momentAt(record);
  const told = moment && saysSomething(moment) ? runOpinion(moment) : givenRows().find((row) => overlap(row, record) > 0.5);
  return told ? wording(told) : null;
}

function isOutdated(record) {
  const told = toldOf(record);
  return told !== null && told !== wording(record) && !record.known?.includes(told);
}

function loadRecords() {
  try {
    if (storable) records = JSON.parse(localStorage.getItem(STORE)) ?? [];
  } catch {
    storable = false;
  }
  recordOf = new Map();
  for (const record of records.filter((each) => !isOutdated(each))) {
    const moment = momentAt(record), rival = recordOf.get(moment);
    if (moment && !(rival && overlap(rival, moment) > overlap(record, moment))) recordOf.set(moment, record);
  }
}

function saveRecords() {
  try {
    localStorage.setItem(STORE, JSON.stringify(records));
  } catch {
    storable = false;
  }
}

function store(record) {
  record.known = [toldOf(record), record.known?.[1] ?? null];
  records = records.filter((each) => each === record || overlap(each, record) <= 0.5);
  saveRecords();
}

function noteDownload() {
  for (const record of records) if (!isOutdated(record)) record.known = [toldOf(record), wording(record)];
  saveRecords();
}

function startStorage() {
  loadRecords();
  // Once a run has taken in a verdict, whatever else a later run says is newer.
  const taken = records.filter((record) => toldOf(record) === wording(record));
  for (const record of taken) record.known = [wording(record), null];
  if (taken.length) saveRecords();
  addEventListener("storage", ({ key }) => {
    if (key !== STORE) return;
    loadRecords();
    announce("verdicts");
  });
}
