// The grammar of queries, as in parser.py. A test puts the same queries to both.

const isConnective = (word) => word === "or" || lexicon.negations.includes(word);
const quoted = (words) => words.map((word) => `“${word}”`).join(", ");

// A test of whether a moment fits a query. Throws a QueryError for one that is not understood.
function parseQuery(query) {
  const tests = [], times = []; // times are tested together: Saturday evening is one time
  for (const { negated, parts } of new QueryParser(query).clauses()) {
    const either = parts.flatMap((part) => [part.match, part.periods && during(part.periods)]).filter(Boolean);
    if (!negated && parts.every((part) => !part.match)) times.push(...parts.flatMap((part) => part.periods));
    else tests.push((moment) => either.some((match) => match(moment)) !== negated);
  }
  if (times.length) tests.push(during(times));
  return (moment) => tests.every((test) => test(moment));
}

// Spell out a range such as mon-fri.
const withoutDashes = (query) => query.replace(PATTERNS.dashed, (whole, first, last) =>
  (periodBetween(readPeriods(casefold(first), true), readPeriods(casefold(last), true)) ? `${first} to ${last}` : whole));

class QueryParser {
  constructor(query) {
    this.words = tokenise(withoutDashes(query));
    this.vocabulary = new Vocabulary();
    if (this.words.length > lexicon.mostWords) throw new QueryError(`A query can have ${lexicon.mostWords} words.`);
  }

  // Parts joined by "or", each run with whether a "not" came before it.
  clauses() {
    const found = [], unknown = [];
    let connective = "";
    for (let at = 0; at < this.words.length;) {
      const word = this.words[at], part = this.part(at);
      if (part) {
        if (connective !== "or" || !found.length) found.push({ negated: lexicon.negations.includes(connective), parts: [] });
        found.at(-1).parts.push(part);
        connective = "";
      } else if (isConnective(word)) connective = word;
      else if (!isFiller(word)) unknown.push(word);
      at += part?.size ?? 1;
    }
    if (unknown.length || (this.words.length && !found.length)) throw this.notUnderstood(unknown.length ? unknown : this.words);
    return found;
  }

  // The longest part that starts at a word: { size, match, periods }.
  part(at) {
    const ranged = this.range(at), { words, vocabulary } = this, word = words[at];
    if (ranged) return ranged;
    const phrases = vocabulary.phrases(words.slice(at)), size = this.phraseSize(at, [...phrases.keys()]);
    if (size > 1 && !sequence(size, (i) => at + i).every((i) => this.periods(i).length)) return { size, match: withTerms(phrases.get(size)) };
    if (isFiller(word) || isConnective(word)) return null;
    const periods = this.periods(at);
    if (periods.length) return { size: 1, match: vocabulary.words.has(word) && phrases.has(1) && withTerms(phrases.get(1)), periods };
    const match = vocabulary.word(word, phrases.get(1));
    return match && { size: 1, match };
  }

  // A part such as "monday to friday" or "between march and may".
  range(at) {
    const between = +(this.words[at] === "between"), words = this.words.slice(at, at + between + 3);
    const [first, joint, last] = words.slice(between);
    if (last === undefined || !(between ? ["and"] : lexicon.until).includes(joint)) return null;
    const dated = this.besideMonth(at + between) || this.besideMonth(at + between + 2);
    const ends = [first, last].map((word) => readPeriods(word, dated));
    if (!ends.flat().length || ![first, last].every((word, i) => ends[i].length || /^\d+$/.test(word))) return null;
    const found = periodBetween(...ends);
    if (!found) throw new QueryError(`Did not understand ${quoted([words.join(" ")])}. Write both ends alike, as in “march to may” or “6pm to 9pm”.`);
    return { size: words.length, periods: [found] };
  }

  // The longest phrase, unless its end belongs to what follows: "wind low visibility", "wifi on sunday".
  phraseSize(at, sizes) {
    const longest = sizes.pop() ?? 0, reach = (size) => size + Math.max(0, ...this.vocabulary.phrases(this.words.slice(at + size)).keys());
    return sizes.find((size) => reach(size) > longest || (this.words[at + size] === "on" && this.periods(at + size + 1).length)) ?? longest;
  }

  periods(at) {
    return at < this.words.length ? readPeriods(this.words[at], this.besideMonth(at)) : [];
  }

  besideMonth(at) {
    return this.words.slice(Math.max(0, at - 1), at + 2).some((word) => entryOf(lexicon.periods, word)?.facet === "month");
  }

  notUnderstood(words) {
    const close = words.map((word) => this.vocabulary.suggestion(word)).filter((word) => word && !words.includes(word));
    const names = log.channels.slice(0, 4).map((channel) => channel.title).join(", ");
    const hint = close.length ? `Did you mean ${quoted(close)}?` : `Search by weekday, month, date, time of day, a name you gave, or a channel${names && ` such as ${names}`}.`;
    return new QueryError(`Did not understand ${quoted(words)}. ${hint}`);
  }
}
