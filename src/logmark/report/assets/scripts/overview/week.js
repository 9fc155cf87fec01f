// The usual day and week of each channel.

function median(values) {
  const known = values.filter((value) => !Number.isNaN(value)).sort((a, b) => a - b);
  return known[known.length >> 1] ?? NaN;
}

function commonest(values) {
  const votes = values.map((value) => values.filter((other) => other === value).length);
  return values[votes.indexOf(Math.max(...votes))];
}

// At each time of day, the middle one of the seven days.
function usualDay(week, middle) {
  const slots = week.usual.length / 7;
  const fold = (values) => sequence(slots, (slot) => middle(sequence(7, (day) => values[day * slots + slot])));
  return { ...week, usual: fold(week.usual), low: fold(week.low), high: fold(week.high) };
}

function weekRow(channel, week) {
  const slots = week.usual.length / 7, spread = (count) => sequence(count, (i) => (i + 0.5) / count);
  const time = (i) => MONDAY + floorTo((i * DAY) / slots, MINUTE);
  return html("article", { class: "panel routine" },
    html("h3", { dir: "auto" }, channel.title),
    slots > 1 && chartFigure({
      title: "Day", channel, chart: usualDay(week, channel.levels ? commonest : median), xs: spread(slots),
      ticks: sequence(4, (i) => [i / 4, clockText((i * DAY) / 4)]),
      when: (i) => clockText(time(i)),
    }),
    chartFigure({
      title: "Week", channel, chart: week, xs: spread(7 * slots),
      ticks: WEEKDAYS.map((name, i) => [i / 7, name.slice(0, 3)]),
      when: (i) => shortWeekday(time(i)) + (slots > 1 ? ` ${clockText(time(i))}` : ""),
    }));
}

function drawWeeks() {
  if (view.tab !== "usual") return;
  const entity = view.entity ?? entities[0] ?? null;
  put($("weeks"),
    entity !== view.entity && html("p", { class: "hint" }, `Showing ${log.by} `, html("bdi", {}, entity), ". Each has their own routine: choose another above."),
    log.weeks.map(([owner, channel], number) => owner === entity && weekRow(log.channels[channel], weekChart(number))),
    log.weeksLeftOut && html("p", { class: "hint" }, "To keep this page small, only the channels that matter most to the landmarks are drawn."));
}
