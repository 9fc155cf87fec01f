// The tally of verdicts, whether they are safe, and their download.

const COLUMNS = ["start", "end", "verdict", "name"];

// A leading apostrophe keeps a spreadsheet from running text as a formula.
function csvField(text) {
  const inert = /^\s*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function downloadVerdicts() {
  const header = log.by ? [...COLUMNS, COLUMNS.includes(log.by.toLowerCase()) ? `by_${log.by}` : log.by] : COLUMNS;
  const rows = allVerdicts().map((each) => [iso(each.start), iso(each.end), each.verdict, each.name, each.entity ?? ""]);
  const lines = [header, ...rows].map((row) => `${row.slice(0, header.length).map(csvField).join(",")}\n`);
  saveFile("verdicts.csv", new Blob(lines, { type: "text/csv;charset=utf-8" }));
  if (!served) noteDownload();
  $("next").hidden = false;
}

function advice() {
  if (!served) return storable ? "Kept in this browser only." : html("b", {}, "This browser cannot store them: download before you leave.");
  if (!trouble) return unsent.size ? "Saving…" : "Saved.";
  return html("b", {}, trouble, unsent.size ? ` ${counted(unsent.size, "change")} not saved: download before you leave.` : " Your verdicts are saved.");
}

function drawTray() {
  const all = allVerdicts();
  const counts = {
    kept: all.filter((each) => each.verdict === "keep").length,
    dismissed: all.filter((each) => each.verdict === "dismiss").length,
    named: all.filter((each) => each.name).length,
  };
  const parts = Object.entries(counts).filter(([, number]) => number).map(([word, number]) => `${number} ${word}`);
  const words = advice();
  $("tray").hidden = !all.length && !trouble;
  $("download").hidden = served && !(trouble && unsent.size);
  put($("tally"), parts.join(", ") || (all.length && "All taken back"));
  // A screen reader would repeat it at each poll.
  if ($("advice").textContent !== (words.textContent ?? words)) put($("advice"), words);
}
