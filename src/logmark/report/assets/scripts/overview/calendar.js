// The calendar heat map: a block for each month, a year at a time if the log is long, or one month large.

const MOST_MONTHS = 18;
let calendarKey = null; // what the blocks were built for
let dayCells = new Map(); // by the day's start

const monthRange = (month) => [monthStart(month), monthStart(month + 1)];
const dayAt = (node) => Date.parse(node?.closest("[data-date]")?.dataset.date);

function pickDates(from, to, extend) {
  const [first, last] = view.range ?? [], whole = view.month === null ? null : monthRange(view.month);
  if (extend && view.range && `${view.range}` !== `${whole}`) look({ range: [Math.min(first, from), Math.max(last, to)] });
  else look({ range: first === from && last === to ? whole : [from, to] });
}

function openMonth(month) {
  look({ month, range: monthRange(month) });
}

function dayCell(day, peak, [from, to], [quiet, loud]) {
  const number = `${new Date(day).getUTCDate()}`, column = `grid-column:${weekdayOf(day) + 1}`;
  if (day + DAY <= from || day >= to) return html("span", { class: "day outside", style: column, "aria-hidden": true }, number);
  const gap = Number.isNaN(peak), heat = gap ? 0 : clamp((peak - quiet) / (loud - quiet), 0, 1);
  const cell = html("button", {
    class: gap ? "day gap" : "day", style: `${column};--heat:${heat.toFixed(2)}`, tabindex: -1, "data-date": iso(day).slice(0, 10),
    onclick: (event) => pickDates(day, day + DAY, event.shiftKey),
  }, number, view.month !== null && html("bdi"));
  dayCells.set(day, cell);
  return cell;
}

function monthLabel(month, withYear) {
  const start = monthStart(month), name = `${MONTHS[month % 12]} ${yearOf(start)}`;
  if (view.month !== null) return html("h3", { class: "label" }, name);
  const onclick = (event) => {
    if (event.shiftKey) return pickDates(...monthRange(month), true);
    openMonth(month);
    $("month-all").focus({ preventScroll: true });
  };
  return html("button", { class: "label", "aria-label": name, "data-month": month, onclick }, shortMonth(start) + (withYear ? ` ${yearOf(start)}` : ""));
}

// Days are shaded against all the months in `around`, so that a month looks the same small and large.
function buildCalendar([first, last], around, period) {
  const from = monthStart(around[0]), peaks = peaksOf(view.entity, from, DAY, (monthStart(around[1] + 1) - from) / DAY);
  const sorted = peaks.filter((peak) => peak >= 0).sort((a, b) => a - b);
  const quiet = sorted[Math.floor(sorted.length / 10)], scale = [quiet, Math.max(sorted.at(-1), quiet + 0.2)];
  const roomy = last - first < 6, large = view.month !== null;
  dayCells = new Map();
  put($("calendar"), sequence(last - first + 1, (offset) => {
    const month = first + offset, [start, end] = monthRange(month);
    // A short log leaves out the weeks before and after it.
    const days = sequence((end - start) / DAY, (i) => start + i * DAY).filter((day) => {
      const monday = day - weekdayOf(day) * DAY;
      return !roomy || (monday + WEEK > period[0] && monday < period[1]);
    });
    return html("div", { class: "month" },
      monthLabel(month, !offset || month % 12 === 0),
      WEEKDAYS.map((name) => html("small", { "aria-hidden": true }, name.slice(0, large ? 3 : 1))),
      days.map((day) => dayCell(day, peaks[(day - from) / DAY], period, scale)));
  }));
  for (const [name, holds] of Object.entries({ roomy, large, brief: !large && last - first < 3 })) $("overview").classList.toggle(name, holds);
  if (dayCells.size) dayCells.values().next().value.tabIndex = 0;
}

// The months to show. In a long log, the year follows the dates that are chosen.
function calendarMonths([from, to]) {
  const first = monthOf(from), last = monthOf(to - 1), long = last - first >= MOST_MONTHS;
  $("year").hidden = !long || view.month !== null;
  if (!long) return [first, last];
  const [low, high] = visibleRange().map((time, end) => yearOf(clamp(time - end, from, to - 1)));
  const year = clamp(Number($("year").value) || yearOf(marked[0]?.peak ?? to), low, high);
  put($("year"), sequence(yearOf(to - 1) - yearOf(from) + 1, (i) => html("option", {}, `${yearOf(from) + i}`)));
  $("year").value = year;
  return [12 * year, 12 * year + 11];
}

function shadeDays([from, to], chosen) {
  for (const [day, cell] of dayCells) {
    const inside = day + DAY > from && day < to;
    cell.classList.toggle("faded", !inside);
    cell.setAttribute("aria-pressed", inside && chosen);
  }
}

function drawCalendar() {
  const period = periodOf(view.entity), around = calendarMonths(period), key = JSON.stringify([view.entity, around, view.month]);
  if (key !== calendarKey) buildCalendar(view.month === null ? around : [view.month, view.month], around, period);
  calendarKey = key;
  $("months").hidden = view.month === null;
  $("month-before").ariaDisabled = view.month <= monthOf(period[0]);
  $("month-after").ariaDisabled = view.month >= monthOf(period[1] - 1);
  const best = new Map();
  for (const moment of marked) {
    for (let day = floorTo(moment.start, DAY); day < markedEnd(moment); day += DAY) if (!best.has(day)) best.set(day, moment);
  }
  for (const [day, cell] of dayCells) {
    const moment = best.get(day);
    const about = moment ? `rank ${moment.rank}, ${titleOf(moment) || moment.reasons}` : cell.classList.contains("gap") && "no data";
    cell.title = cell.ariaLabel = fullDate(day) + (about ? `: ${about}` : "");
    cell.classList.toggle("hot", moment?.weak === false);
    cell.classList.toggle("warm", moment?.weak === true);
    if (cell.firstElementChild) put(cell.firstElementChild, moment && (titleOf(moment) || moment.context || capital(moment.reasons)));
  }
  shadeDays(visibleRange(), view.range !== null);
}

// With a mouse or a finger. A press that stays on one day is a click.
function startDragging() {
  let anchor = NaN, reach = NaN;
  const dragged = () => [Math.min(anchor, reach), Math.max(anchor, reach) + DAY];
  $("calendar").onpointerdown = (event) => (anchor = reach = event.button ? NaN : dayAt(event.target));
  addEventListener("pointermove", (event) => {
    const day = Number.isNaN(anchor) ? NaN : dayAt(document.elementFromPoint(event.clientX, event.clientY));
    if (Number.isNaN(day) || day === reach) return;
    reach = day;
    shadeDays(dragged(), true);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, () => {
      if (Number.isNaN(anchor)) return;
      if (type === "pointerup" && reach !== anchor) look({ range: dragged() });
      else shadeDays(visibleRange(), view.range !== null);
      anchor = NaN;
    });
  }
}

function startCalendar() {
  $("year").onchange = () => {
    const month = 12 * Number($("year").value);
    look({ range: [monthStart(month), monthStart(month + 12)] });
  };
  for (const [id, months] of [["month-before", -1], ["month-after", 1]]) $(id).onclick = () => $(id).ariaDisabled === "true" || openMonth(view.month + months);
  $("month-all").onclick = () => {
    const { month } = view;
    look(NO_DATES);
    $("calendar").querySelector(`[data-month="${month}"]`)?.focus({ preventScroll: true });
  };
  $("calendar").onkeydown = (event) => {
    const days = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7, PageUp: -28, PageDown: 28 }[event.key];
    if (!days || !event.target.dataset.date) return;
    event.preventDefault();
    dayCells.get(dayAt(event.target) + days * DAY)?.focus();
  };
  // One day at a time is a tab stop.
  $("calendar").addEventListener("focusin", ({ target }) => {
    if (target.dataset.date) for (const cell of dayCells.values()) cell.tabIndex = cell === target ? 0 : -1;
  });
  startDragging();
}
