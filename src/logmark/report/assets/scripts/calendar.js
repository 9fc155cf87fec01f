// The calendar heat map: a block for each month, and a year at a time if the log is long.

const MOST_MONTHS = 18;
let calendarKey = null; // what the blocks were built for
let dayCells = new Map(); // by the day's start

function pickDates(from, to, extend) {
  const [first, last] = view.range ?? [];
  if (extend && view.range) look({ range: [Math.min(first, from), Math.max(last, to)] });
  else look({ range: first === from && last === to ? null : [from, to] });
}

function dayCell(day, peak, [from, to], [quiet, loud]) {
  const number = `${new Date(day).getUTCDate()}`, column = `grid-column:${weekdayOf(day) + 1}`;
  if (day + DAY <= from || day >= to) return html("span", { class: "day outside", style: column, "aria-hidden": true }, number);
  const gap = Number.isNaN(peak), heat = gap ? 0 : clamp((peak - quiet) / (loud - quiet), 0, 1);
  const cell = html("button", {
    class: gap ? "day gap" : "day", style: `${column};--heat:${heat.toFixed(2)}`, tabindex: -1, "data-date": iso(day).slice(0, 10),
    onclick: (event) => pickDates(day, day + DAY, event.shiftKey),
  }, number);
  dayCells.set(day, cell);
  return cell;
}

function buildCalendar(first, last, period) {
  const from = monthStart(first), peaks = peaksOf(view.entity, from, DAY, (monthStart(last + 1) - from) / DAY);
  const sorted = peaks.filter((peak) => peak >= 0).sort((a, b) => a - b);
  const quiet = sorted[Math.floor(sorted.length / 10)], scale = [quiet, Math.max(sorted.at(-1), quiet + 0.2)];
  const roomy = last - first < 6;
  dayCells = new Map();
  put($("calendar"), sequence(last - first + 1, (offset) => {
    const month = first + offset, start = monthStart(month), end = monthStart(month + 1);
    // A short log leaves out the weeks before and after it.
    const days = sequence((end - start) / DAY, (i) => start + i * DAY).filter((day) => {
      const monday = day - weekdayOf(day) * DAY;
      return !roomy || (monday + WEEK > period[0] && monday < period[1]);
    });
    const label = shortMonth(start) + (offset && month % 12 ? "" : ` ${yearOf(start)}`);
    return html("div", { class: "month" },
      html("button", { class: "label", tabindex: -1, onclick: (event) => pickDates(start, end, event.shiftKey) }, label),
      WEEKDAYS.map((name) => html("small", { "aria-hidden": true }, name[0])),
      days.map((day) => dayCell(day, peaks[(day - from) / DAY], period, scale)));
  }));
  $("overview").classList.toggle("roomy", roomy);
  $("overview").classList.toggle("brief", last - first < 3);
  dayCells.values().next().value.tabIndex = 0;
}

// The months to show. In a long log, the year follows the dates that are chosen.
function calendarMonths([from, to]) {
  const first = monthOf(from), last = monthOf(to - 1);
  $("year").hidden = last - first < MOST_MONTHS;
  if ($("year").hidden) return [first, last];
  const [low, high] = visibleRange().map((time, end) => yearOf(clamp(time - end, from, to - 1)));
  const year = clamp(Number($("year").value) || yearOf(marked[0]?.peak ?? to), low, high);
  put($("year"), sequence(yearOf(to - 1) - yearOf(from) + 1, (i) => html("option", {}, `${yearOf(from) + i}`)));
  $("year").value = year;
  return [12 * year, 12 * year + 11];
}

function drawCalendar() {
  const period = periodOf(view.entity), months = calendarMonths(period), key = JSON.stringify([view.entity, months]);
  if (key !== calendarKey) buildCalendar(...months, period);
  calendarKey = key;
  const best = new Map(), [from, to] = visibleRange();
  for (const moment of marked) {
    for (let day = floorTo(moment.start, DAY); day < moment.end; day += DAY) if (!best.has(day)) best.set(day, moment);
  }
  for (const [day, cell] of dayCells) {
    const moment = best.get(day), chosen = day + DAY > from && day < to;
    const about = moment ? `rank ${moment.rank}, ${nameOf(moment) || moment.reasons}` : cell.classList.contains("gap") && "no data";
    cell.title = cell.ariaLabel = fullDate(day) + (about ? `: ${about}` : "");
    cell.classList.toggle("hot", moment?.weak === false);
    cell.classList.toggle("warm", moment?.weak === true);
    cell.classList.toggle("faded", !chosen);
    cell.setAttribute("aria-pressed", chosen && view.range !== null);
  }
}

function startCalendar() {
  $("year").onchange = () => {
    const month = 12 * Number($("year").value);
    look({ range: [monthStart(month), monthStart(month + 12)] });
  };
  $("calendar").onkeydown = (event) => {
    const days = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7, PageUp: -28, PageDown: 28 }[event.key];
    if (!days) return;
    event.preventDefault();
    dayCells.get(Date.parse(event.target.dataset.date) + days * DAY)?.focus();
  };
  // One day at a time is a tab stop.
  $("calendar").addEventListener("focusin", ({ target }) => {
    if (target.dataset.date) for (const cell of dayCells.values()) cell.tabIndex = cell === target ? 0 : -1;
  });
}
