// Words for days and times of day, as in time_terms.py. A period is { facet, values }.

const lexicon = log.lexicon;
const entryOf = (table, word) => (Object.hasOwn(table, word) ? table[word] : undefined);
const FORMS = Object.fromEntries(Object.entries(lexicon.forms).map(([name, form]) => [name, new RegExp(`^(?:${form})$`)]));
const FACETS = {
  weekday: (day) => weekdayOf(day) + 1,
  month: (day) => (monthOf(day) % 12) + 1,
  year: yearOf,
  monthday: (day) => new Date(day).getUTCDate(),
  date: (day) => day / DAY,
};

class QueryError extends Error {}

const period = (facet, ...values) => ({ facet, values });

function datePeriods(year, month, day) {
  const time = new Date(0).setUTCFullYear(year, month - 1, day);
  return year && FACETS.month(time) === month && FACETS.monthday(time) === day ? [period("date", time / DAY)] : [];
}

function clockPeriods(word) {
  const [, hours, minutes, half] = word.match(FORMS.clock) ?? [];
  if (!(minutes || half) || +hours > (half ? 12 : 23)) return [];
  const minute = +(minutes ?? 0), start = (half ? (hours % 12) + 12 * (half === "pm") : +hours) + minute / 60;
  return [period("hours", start, start + (minute ? 1 / 60 : 1))];
}

function readPeriods(word, besideMonth) {
  const named = entryOf(lexicon.periods, word) ?? entryOf(lexicon.periods, word.replace(/s$/, ""));
  let found;
  if (named) return [named];
  if (FORMS.year.test(word)) return [period("year", +word)];
  if ((found = word.match(FORMS.month))) return [period("year", +found[1]), period("month", +found[2])];
  if ((found = word.match(FORMS.yearFirst))) return datePeriods(+found[1], +found[3], +found[4]);
  if ((found = word.match(FORMS.yearLast))) {
    const [first, second, year] = [+found[1], +found[3], +found[4]];
    const readings = [...datePeriods(year, second, first), ...datePeriods(year, first, second)];
    if (readings.length > 1 && first !== second && found[2] !== ".") throw new QueryError(`“${word}” could have the day or the month first. Write it like 2024-01-31.`);
    return readings.slice(0, 1);
  }
  if ((found = word.match(FORMS.monthday)) && (besideMonth || found[2])) return [period("monthday", +found[1])];
  return clockPeriods(word);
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
