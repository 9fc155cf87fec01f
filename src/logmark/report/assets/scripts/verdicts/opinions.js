// The reader's verdicts and names. They are tied to an entity and times, since ranks change from run to run.

// What was said in this browser and may not be in the run: { entity, start, end, verdict, name }.
let records = [];
let recordOf = new Map(); // by moment

// The share of their joint time that both cover, or 0 if that is under half of the shorter one.
function overlap(a, b) {
  const shared = Math.min(a.end, b.end) - Math.max(a.start, b.start), lengths = [a.end - a.start, b.end - b.start];
  if (a.entity !== b.entity || 2 * shared < Math.min(...lengths)) return 0;
  return shared / (lengths[0] + lengths[1] - shared);
}

// Another run may cut an episode a little differently: a span stands for the moment that fits it best.
// A lasting change is meant by its onset, and not by what happens under it.
function momentAt(span) {
  let best = null, fit = 0;
  for (const moment of byEntity.get(span.entity) ?? []) {
    const shared = overlap(span, moment);
    const lasting = moment.type === "change" || span.type === "change";
    if (shared > fit && (!lasting || shared > 0.5 || Math.abs(span.start - moment.start) < DAY)) [best, fit] = [moment, shared];
  }
  return best;
}

const runOpinion = (moment) => ({ verdict: moment.verdict ?? "", name: moment.name ?? "" });
const saysSomething = ({ verdict, name }) => Boolean(verdict || name);
// The rows that logmark was given. A blank one takes back what was said before.
const givenRows = () => ranking.verdicts.map(([entity, start, end, verdict, name]) => ({ entity, start, end, verdict, name }));

// What was said of a moment: in this browser, or else in the verdicts that logmark was given.
const opinion = (moment) => recordOf.get(moment) ?? runOpinion(moment);

// A name that spread to it from a moment like it. One of its own, or a dismissal, ends that.
const namesakeOf = (moment) => (opinion(moment).name || opinion(moment).verdict === "dismiss" ? "" : moment.namesake ?? "");
const titleOf = (moment) => opinion(moment).name || (namesakeOf(moment) && `Like “${namesakeOf(moment)}”`);

function judge(moment, change) {
  if (!served) loadRecords(); // another tab may have added some
  const { entity, start, end, type } = moment, old = recordOf.get(moment);
  const record = { ...opinion(moment), entity, start, end, type, ...change };
  records = [...records.filter((each) => each !== old), record];
  recordOf.set(moment, record);
  if (served) queue(moment, change);
  else store(record);
  announce("verdicts", moment);
}

// Every verdict, also those that meet no card. Blank rows stay, since they take back what an earlier file said.
function allVerdicts() {
  const own = records.filter((record) => served || !isOutdated(record));
  const shownAs = moments.filter((moment) => saysSomething(moment) && !recordOf.has(moment));
  const others = givenRows().filter((row) => {
    const moment = momentAt(row);
    const replaced = moment && (recordOf.has(moment) || saysSomething(moment));
    return !replaced && !own.some((record) => overlap(record, row) > 0.5);
  });
  return [...others, ...own, ...shownAs.map((moment) => ({ ...moment, ...runOpinion(moment) }))].sort((a, b) => a.start - b.start);
}
