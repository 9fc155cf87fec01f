// Words for days and times of day, as in time_terms.py. A period is { facet, values }.

const lexicon = log.lexicon;
const FORMS = lexicon.forms.map((form) => new RegExp(`^${form}$`));
const FACETS = {
  weekday: (day) => weekdayOf(day) + 1,
  month: (day) => (monthOf(day) % 12) + 1,
  year: yearOf,
  monthday: (day) => new Date(day).getUTCDate(),
  date: (day) => day / DAY,
};

class QueryError extends Error {}

const orSingular = (table, word) => entryOf(table, word) ?? entryOf(table, word.replace(/s$/, ""));
const period = (facet, ...values) => ({ facet, values });

function periodsOf(fields) {
  const { year, month, monthday, hour, minute = 0, half } = fields;
  const start = (half ? (hour % 12) + 12 * (half === "pm") : +hour) + minute / 60;
  if (hour) return [period("hours", start, start + (+minute ? 1 / 60 : 1))];
  if (!(year && monthday)) return Object.entries(fields).map(([facet, value]) => period(facet, +value));
  const time = new Date(0).setUTCFullYear(year, month - 1, monthday);
  return +year && FACETS.monthday(time) === +monthday ? [period("date", time / DAY)] : [];
}

function readPeriods(word, besideMonth) {
  const named = orSingular(lexicon.periods, word), texts = besideMonth ? [word, `${word}th`] : [word];
  if (named) return [named];
  const readings = FORMS.flatMap((form) => texts.flatMap((text) => text.match(form)?.groups ?? [])).map(periodsOf);
  if (new Set(readings.map((each) => JSON.stringify(each))).size > 1) throw new QueryError(`“${word}” could have the day or the month first. Write it like 2024-01-31.`);
  return readings[0] ?? [];
}

// From one period to another of its sort, around the end of the day, week or year if need be.
function periodBetween([first, ...more], [last, ...others]) {
  if (!first || more.length || others.length || first.facet !== last?.facet) return null;
  const { facet } = first, start = first.values[0], end = last.values.at(-1), cycle = { weekday: 7, month: 12 }[facet];
  if (facet === "hours") {
    const stop = end - last.values[0] <= 1 ? last.values[0] : end;
    return period(facet, start, stop > start ? stop : stop + 24);
  }
  if (cycle) return { facet, values: sequence(((end - start + cycle) % cycle) + 1, (i) => ((start - 1 + i) % cycle) + 1) };
  return start <= end ? { facet, values: sequence(end - start + 1, (i) => start + i) } : null;
}

// A test of whether a moment touches a time that fits every facet named.
function during(periods) {
  const valuesOf = (facet) => periods.filter((each) => each.facet === facet).map((each) => each.values);
  const hours = valuesOf("hours").length ? valuesOf("hours") : [[0, 24]];
  const wanted = Object.entries(FACETS).map(([facet, read]) => [read, new Set(valuesOf(facet).flat())]).filter(([, values]) => values.size);
  return ({ start, end }) => {
    // From the day before, whose night may reach the moment.
    for (let day = floorTo(start, DAY) - DAY; day < end; day += DAY) {
      const touches = hours.some(([low, high]) => start < day + Math.round(high * HOUR) && end > day + Math.round(low * HOUR));
      if (touches && wanted.every(([read, values]) => values.has(read(day)))) return true;
    }
    return false;
  };
}
