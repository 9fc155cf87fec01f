// Looking up words, as in vocabulary.py. A match is a test of a moment; null means that the run does not know the words.

const PATTERNS = Object.fromEntries(Object.entries(lexicon.patterns).map(([name, pattern]) => [name, new RegExp(pattern, "gu")]));
const STATUS_WORDS = {
  landmark: (moment) => !moment.weak,
  kept: (moment) => opinion(moment).verdict === "keep",
  dismissed: (moment) => opinion(moment).verdict === "dismiss",
  new: (moment) => moment.reasons.includes("first time"),
  named: (moment) => Boolean(titleOf(moment)),
  repeat: (moment) => moment.repeatOf !== null,
};
// The texts that a moment is found by. A name may have been typed a second ago, so these are split here.
const LABELS = {
  name: (moment) => opinion(moment).name || namesakeOf(moment),
  context: (moment) => moment.context,
  entity: (moment) => moment.entity,
};

function remembered(compute) {
  const known = new Map();
  return (text) => known.get(text) ?? known.set(text, compute(text)).get(text);
}

const casefold = (text) => text.toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ");

const tokenise = remembered((text) => {
  const plain = casefold(text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC"));
  const tidy = plain.replace(PATTERNS.beforeClock, " ").replace(PATTERNS.skipped, "");
  return tidy.match(PATTERNS.word) ?? tidy.split(/\s+/).filter(Boolean);
});

const spellings = remembered((name) => {
  const parts = casefold(name.replace(/(?<=[a-z])(?=[A-Z])/g, " ")).match(/[\p{L}\p{N}]+|%/gu) ?? [];
  return tokenise(`${name} ${parts.join(" ")}`);
});

const stem = remembered((word) => word.replace(PATTERNS.ending, ""));

function tokenMatches(typed, word) {
  if (typed === word || !/^\p{L}+$/u.test(typed)) return typed === word;
  if (/[^a-z]/.test(typed)) return word.includes(typed);
  return stem(typed) === stem(word) || (typed.length >= 4 && word.startsWith(typed));
}

const containsAll = (words, typed) => typed.every((each) => words.some((word) => tokenMatches(each, word)));
const withSign = (test) => (moment) => moment.signs.some(test);

function anyOf(...matches) {
  const given = matches.filter(Boolean);
  return given.length ? (moment) => given.some((match) => match(moment)) : null;
}

class Vocabulary {
  constructor() {
    this.labels = Object.entries(LABELS).map(([column, read]) => ({ column, read, values: [...new Set(moments.map(read))].filter(Boolean) }));
    this.own = new Set([
      ...lexicon.channels.flatMap(({ words, group }) => [...words, ...group]),
      ...lexicon.states.flatMap(([, words]) => words),
      ...this.labels.flatMap(({ values }) => values.flatMap(spellings)),
    ]);
  }

  // Moments with one channel, state, name, context or entity that holds all the words.
  phrase(typed, direction = null) {
    const sides = new Map(), states = new Set();
    lexicon.channels.forEach(({ words, group }, channel) => containsAll([...words, ...group], typed) && sides.set(channel, null));
    for (const [channel, side] of (typed.length === 1 && entryOf(lexicon.synonyms, typed[0])) || []) sides.set(channel, side);
    lexicon.states.forEach(([channel, words], state) => {
      if (containsAll([...words, ...lexicon.channels[channel].words], typed) && typed.some((each) => containsAll(words, [each]))) states.add(state);
    });
    const signed = ([channel, side, state]) => states.has(state) || (sides.has(channel) && (direction ?? sides.get(channel) ?? side) === side);
    return anyOf(sides.size + states.size && withSign(signed), ...(direction ? [] : this.labels.map((each) => this.labelled(each, typed))));
  }

  labelled({ column, read, values }, typed) {
    const near = values.filter((value) => containsAll(spellings(value), typed));
    const exact = column === "entity" ? near.filter((value) => typed.every((each) => spellings(value).includes(each))) : [];
    const found = new Set(exact.length ? exact : near);
    return found.size ? (moment) => found.has(read(moment)) : null;
  }

  // A word alone: what it finds as a phrase, and as a status or type; failing those, in the reasons.
  word(typed, phrase) {
    const singular = typed.replace(/s$/, ""), status = entryOf(STATUS_WORDS, typed) ?? entryOf(STATUS_WORDS, singular);
    const inReasons = (word) => (moment) => tokenise(moment.reasons).includes(word);
    if (status) return anyOf(status, phrase);
    if (lexicon.types.includes(singular)) return anyOf((moment) => moment.type.includes(singular), inReasons(singular), phrase);
    return phrase ?? (moments.some(inReasons(typed)) ? inReasons(typed) : null);
  }

  // The known word that is fewest edits away, if it is close.
  suggestion(typed) {
    const tables = [lexicon.synonyms, lexicon.periods, lexicon.directions, STATUS_WORDS];
    const known = [...this.own, ...tables.flatMap(Object.keys), ...lexicon.types];
    const distances = known.map((word) => (Math.abs(word.length - typed.length) > 2 ? Infinity : editDistance(typed, word)));
    const least = distances.reduce((a, b) => Math.min(a, b));
    return least <= typed.length / 4 ? known[distances.indexOf(least)] : null;
  }
}

// Levenshtein's.
function editDistance(one, other) {
  let row = sequence(other.length + 1, (j) => j);
  for (let i = 0; i < one.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < other.length; j++) next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + (one[i] !== other[j])));
    row = next;
  }
  return row.at(-1);
}
