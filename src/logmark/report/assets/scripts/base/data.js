// The findings, as payload.py packed them.

const log = JSON.parse($("data").textContent);
const scores = log.scores;

function decode(text, Type) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Type(bytes.buffer);
}

// A function from a chart's number to its bounds and lines, with NaN in the gaps.
function unpackCharts(packed, names) {
  const Type = packed.bytes === 1 ? Uint8Array : Uint16Array;
  const sizes = decode(packed.sizes, Uint32Array), bounds = decode(packed.bounds, Float64Array);
  const codes = decode(packed.codes, Type), steps = 256 ** packed.bytes - 2, starts = [0];
  for (const size of sizes) starts.push(starts.at(-1) + size);
  return (number) => {
    const least = bounds[2 * number], most = bounds[2 * number + 1];
    const chart = { least, most, offset: starts[number] };
    names.forEach((name, line) => {
      const first = line * starts.at(-1) + starts[number];
      const value = (code) => (code ? least + ((code - 1) / steps) * (most - least) : NaN);
      chart[name] = Array.from(codes.subarray(first, first + sizes[number]), value);
    });
    return chart;
  };
}

const weekChart = unpackCharts(log.weekCharts, ["usual", "low", "high"]);
const curveLines = unpackCharts(log.curves, ["usual", "low", "high", "observed"]);
const curveFirsts = decode(log.curves.firsts, Float64Array), curveSteps = decode(log.curves.steps, Float32Array);

function curveChart(number) {
  const chart = curveLines(number);
  const times = chart.usual.map((_, i) => Math.round(curveFirsts[number] + curveSteps[chart.offset + i] * log.step));
  return { ...chart, times };
}

let curvesSeen = 0;
const byId = new Map(log.moments.map(([id, entity, start, end, peak, untaught, reasons, shares, type, context, terms, route, clues]) => [id, {
  entity, start, end, peak, untaught, reasons, shares, type, context, terms, route,
  clues: clues.map(([channel, state, missing]) => ({ channel: log.channels[channel], state, missing, curve: curvesSeen++ })),
}]));
const served = log.revision !== null; // by `logmark view`

const byEntity = Map.groupBy(byId.values(), (moment) => moment.entity);

// What verdicts change, as ranking.py packed it.
let ranking, moments, byRank;

function useRanking(next) {
  ranking = next;
  for (const [id, rank, score, kind, name, namesake, verdict, similar, repeatOf, repeats] of next.rows) {
    const fields = { rank, score, kind: next.kinds[kind], name, namesake, verdict, similar, repeatOf, repeats, weak: rank > next.count };
    if (byId.has(id)) Object.assign(byId.get(id), fields);
  }
  moments = [...byId.values()].sort((a, b) => a.rank - b.rank);
  byRank = new Map(moments.map((moment) => [moment.rank, moment]));
}
useRanking(log.ranking);

const labels = log.labels.map(([entity, start, end, ranks]) => ({ entity, start, end, ranks, met: ranks.map((rank) => byRank.get(rank)).filter(Boolean) }));
const labelled = new Set(labels.flatMap((label) => label.met));

const isOngoing = ({ type, entity, end }) => type === "change" && end >= periodOf(entity)[1] - log.step;

// A change can run for months under other landmarks. Unless it was over within a month, the overview marks only its first day.
function markedEnd(moment) {
  const { type, start, end } = moment, lasting = type === "change" && (end - start > 31 * DAY || isOngoing(moment));
  return lasting ? Math.min(end, start + Math.max(log.step, DAY - (start - floorTo(start, DAY)))) : end;
}

const tracks = scores.tracks.map((track) => ({ ...track, peaks: decode(track.peaks, Uint8Array) }));
const entities = [...new Set(tracks.map((track) => track.entity))].filter((entity) => entity !== null);
entities.sort(new Intl.Collator("en", { numeric: true }).compare);

const tracksOf = (entity) => tracks.filter((track) => entity === null || track.entity === entity);

function periodOf(entity) {
  const own = tracksOf(entity), ends = own.map((track) => track.start + track.peaks.length * scores.width);
  const from = Math.min(...own.map((track) => track.start));
  return [Math.max(scores.start, from), Math.min(scores.end, Math.max(...ends))];
}

// The highest score in each of `count` stretches, as a share of the highest of all; NaN where there is no data.
function peaksOf(entity, from, width, count) {
  const found = new Uint8Array(count);
  for (const { start, peaks } of tracksOf(entity)) {
    const end = Math.min(count, (start + peaks.length * scores.width - from) / width);
    for (let i = Math.max(0, Math.floor((start - from) / width)); i < end; i++) {
      const first = Math.max(0, Math.floor((from + i * width - start) / scores.width));
      const last = Math.min(peaks.length, Math.ceil((from + (i + 1) * width - start) / scores.width));
      for (let bin = first; bin < last; bin++) if (peaks[bin] > found[i]) found[i] = peaks[bin];
    }
  }
  return Array.from(found, (code) => (code ? (code - 1) / 254 : NaN));
}

function scoreText(score) {
  if (!log.probabilities) return unbroken(`score ${score.toFixed(1)}`);
  return unbroken(`${score > 0.99 ? "over 99" : score < 0.01 ? "under 1" : Math.round(100 * score)}% chance`);
}
