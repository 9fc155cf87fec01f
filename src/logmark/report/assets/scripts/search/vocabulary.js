// Looking up words in the entries that terms.py made. A match is a test of a moment.

const PATTERNS = Object.fromEntries(Object.entries(lexicon.patterns).map(([name, pattern]) => [name, new RegExp(pattern, "gu")]));
const ENTRIES = lexicon.entries.map(([words, terms, optional, modifiers, field]) => ({ words, terms, all: [...words, ...optional], modifiers, field }));

function remembered(compute) {
  const known = new Map();
  return (text) => known.get(text) ?? known.set(text, compute(text)).get(text);
}

const casefold = (text) => text.toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ");

const tokenise = remembered((text) => {
  const plain = casefold(text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC"));
  const tidy = plain.replace(PATTERNS.before_clock, " ").replace(PATTERNS.skipped, "");
  return tidy.match(PATTERNS.word) ?? tidy.split(/\s+/).filter(Boolean);
});

const stem = remembered((word) => word.replace(PATTERNS.ending, ""));

function tokenMatches(typed, word) {
  if (typed === word || !/^\p{L}+$/u.test(typed)) return typed === word;
  if (/[^a-z]/.test(typed)) return word.includes(typed);
  return stem(typed) === stem(word) || (typed.length >= 4 && word.startsWith(typed));
}

const isAmong = (words, typed) => words.some((word) => tokenMatches(typed, word));
const isFiller = (word) => lexicon.fillers.includes(word);
const nameOf = (moment) => opinion(moment).name || namesakeOf(moment);

// Those that Python gave it, and those that may have changed a second ago.
function termsOf(moment) {
  const name = nameOf(moment), verdict = { keep: "kept", dismiss: "dismissed" }[opinion(moment).verdict];
  return [...moment.terms, verdict, !moment.weak && "landmark", moment.repeatOf && "repeat", name && "named", `name ${name}`];
}

function withTerms(terms) {
  const wanted = new Set(terms);
  return (moment) => termsOf(moment).some((term) => wanted.has(term));
}

function nameEntry(name) {
  const words = tokenise(`${name} ${name.replace(/(?<=[a-z])(?=[A-Z])|[^\p{L}\p{N}]/gu, " ")}`);
  return { words, all: words, terms: [`name ${name}`], modifiers: [""] };
}

class Vocabulary {
  entries = [...ENTRIES, ...[...new Set(moments.map(nameOf))].filter(Boolean).map(nameEntry)];
  words = new Set(this.entries.flatMap((entry) => entry.words));

  // By its number of words, the terms of each phrase that the typed words begin with.
  phrases(typed) {
    const found = new Map();
    for (let size = 1, { entries } = this; size <= typed.length && entries.length; size++) {
      const run = typed.slice(0, size), beyond = ({ all }) => run.filter((word) => !isAmong(all, word));
      const isExact = ({ all }) => run.every((word) => all.includes(word) || !isAmong(all, word));
      entries = entries.filter((entry) => beyond(entry).every((word) => entry.modifiers.includes(entryOf(lexicon.directions, word) ?? word)));
      const named = entries.filter((entry) =>
        run.some((word) => !isFiller(word) && isAmong(entry.words, word)) && (entry.modifiers.includes("") || beyond(entry).length));
      const hiding = new Set(named.filter(isExact).map((entry) => entry.field).filter(Boolean));
      if (named.length) found.set(size, named.filter((entry) => !hiding.has(entry.field) || isExact(entry)).flatMap((entry) => entry.terms));
    }
    return found;
  }

  // A word alone: its terms as a phrase and as a keyword; failing those, the reasons that have it.
  word(typed, phrase) {
    const keyword = orSingular(lexicon.keywords, typed), inReasons = (moment) => tokenise(moment.reasons).includes(typed);
    if (keyword || phrase) return withTerms([keyword ?? [], phrase ?? []].flat());
    return moments.some(inReasons) ? inReasons : null;
  }

  // The known word that is fewest edits away, if it is close.
  suggestion(typed) {
    const known = [...this.words, ...Object.keys(lexicon.keywords), ...Object.keys(lexicon.periods)];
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
