// Times are milliseconds on the log's own clock. Only UTC methods touch them, so the browser's zone plays no part.

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR, WEEK = 7 * DAY;
const MONDAY = 4 * DAY;
const WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(" ");
const MONTHS = "January February March April May June July August September October November December".split(" ");

const floorTo = (time, unit) => Math.floor(time / unit) * unit;
const iso = (time) => new Date(time).toISOString().replace(/(\.000)?Z$/, "");
const weekdayOf = (time) => (new Date(time).getUTCDay() + 6) % 7;
const yearOf = (time) => new Date(time).getUTCFullYear();
// Months are counted from the year 0.
const monthOf = (time) => 12 * yearOf(time) + new Date(time).getUTCMonth();
const monthStart = (month) => new Date(0).setUTCFullYear(0, month);
const shortMonth = (time) => MONTHS[monthOf(time) % 12].slice(0, 3);
const shortWeekday = (time) => WEEKDAYS[weekdayOf(time)].slice(0, 3);
const dayText = (time) => `${new Date(time).getUTCDate()} ${shortMonth(time)}`;
const dateText = (time) => `${dayText(time)} ${yearOf(time)}`;
const fullDate = (time) => `${shortWeekday(time)} ${dateText(time)}`;
const clockText = (time) => iso(time).slice(11).replace(/^(\d\d:\d\d):00$/, "$1");
const instantText = (time, step) => (step < DAY ? `${shortWeekday(time)} ${dayText(time)} ${clockText(time)}` : fullDate(time));

// In the two largest units that apply.
function durationText(length) {
  if (length < MINUTE) return counted(length / SECOND, "second");
  const units = [[DAY, "day"], [HOUR, "hour"], [MINUTE, "minute"], [SECOND, "second"]];
  const [[large, largeName], [small, smallName]] = units.slice(units.findIndex(([size]) => length >= size));
  const rounded = Math.round(length / small) * small, rest = (rounded % large) / small;
  return counted(Math.floor(rounded / large), largeName) + (rest ? ` ${counted(rest, smallName)}` : "");
}

// What follows the first date on a card.
function spanText(start, end, step) {
  if (step >= DAY) return end - start > DAY ? `to ${fullDate(end - 1)}` : "all day";
  const sameDay = floorTo(start, DAY) === floorTo(end - 1, DAY);
  return `${clockText(start)} to ${sameDay ? clockText(end).replace(/^00:00$/, "24:00") : instantText(end, step)}`;
}

const TICK_UNITS = [
  100, 500,
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ...[1, 2, 3, 6, 12, 24, 48].map((n) => n * HOUR), WEEK, 2 * WEEK,
];

// At most `most` round times between two others, as [time, label].
function timeTicks(from, to, most, step) {
  const least = Math.max((to - from) / most, Math.min(step, DAY)), ticks = [];
  const unit = TICK_UNITS.find((each) => each >= least);
  if (unit) {
    for (let time = MONDAY + Math.ceil((from - MONDAY) / unit) * unit; time <= to; time += unit) {
      ticks.push([time, time % DAY ? clockText(time) : dayText(time)]);
    }
    return ticks;
  }
  const every = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200].find((n) => n * 30.5 * DAY >= least) ?? 6000;
  for (let month = floorTo(monthOf(from), every); monthStart(month) <= to; month += every) {
    const time = monthStart(month);
    if (time >= from) ticks.push([time, month % 12 ? shortMonth(time) : `${yearOf(time)}`]);
  }
  return ticks;
}
