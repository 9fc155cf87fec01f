// The grammar of queries, as in parser.py. A test puts the same queries to both.

const isFiller = (word) => lexicon.fillers.includes(word);
const isConnective = (word) => word === "or" || lexicon.negations.includes(word);
const quoted = (words) => words.map((word) => `“${word}”`).join(", ");

// A test of whether a moment fits a query. Throws a QueryError for one that is not understood.
function parseQuery(query) {
  const tests = [], times = []; // times are tested together: Saturday evening is one time
  for (const { negated, terms } of new QueryParser(query).clauses()) {
    const match = anyOf(...terms.flatMap((term) => [term.match, term.periods && during(term.periods)]));
    if (!negated && terms.every((term) => !term.match)) times.push(...terms.flatMap((term) => term.periods));
    else tests.push(negated ? (moment) => !match(moment) : match);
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

  // Terms joined by "or", each run with whether a "not" came before it.
  clauses() {
    const found = [], unknown = [];
    let connective = "";
    for (let at = 0; at < this.words.length;) {
      const word = this.words[at], term = this.term(at);
      if (term) {
        if (connective !== "or" || !found.length) found.push({ negated: lexicon.negations.includes(connective), terms: [] });
        found.at(-1).terms.push(term);
        connective = "";
      } else if (isConnective(word)) connective = word;
      else if (!isFiller(word)) unknown.push(word);
      at += term?.size ?? 1;
    }
    if (unknown.length || (this.words.length && !found.length)) throw this.notUnderstood(unknown.length ? unknown : this.words);
    return found;
  }

  // The longest term that starts at a word: { size, match, periods }.
  term(at) {
    const ranged = this.range(at), { words, vocabulary } = this, word = words[at], direction = entryOf(lexicon.directions, word);
    if (ranged) return ranged;
    let { size, match } = this.phrase(at);
    if (size < 2 && direction) {
      const skip = words[at + 1] === "of" ? 2 : 1, directed = this.phrase(at + skip, direction);
      [size, match] = directed.size ? [skip + directed.size, directed.match] : [1, anyOf(withSign(([, side]) => side === direction), match)];
    } else if (size) {
      const side = this.sideAfter(at + size), directed = side && vocabulary.phrase(words.slice(at, at + size), side);
      if (directed) [size, match] = [size + 1, directed];
    }
    if (size > 1 && !sequence(size, (i) => at + i).every((i) => this.periods(i).length)) return { size, match };
    if (isFiller(word) || isConnective(word)) return null;
    const periods = this.periods(at);
    if (periods.length) return { size: 1, match: vocabulary.own.has(word) ? vocabulary.phrase([word]) : null, periods };
    match = vocabulary.word(word, match);
    return match && { size: 1, match };
  }

  // A term such as "monday to friday" or "between march and may".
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

  phrase(at, direction = null) {
    let found = { size: 0, match: null };
    for (let end = at + 1; end <= this.words.length; end++) {
      const words = this.words.slice(at, end), match = this.vocabulary.phrase(words, direction);
      if (!match) break;
      if (!words.every(isFiller)) found = { size: end - at, match };
    }
    return found;
  }

  // The direction in "wind high" or "wifi off", but not the one in "wind high rain".
  sideAfter(at) {
    const word = this.words[at], switched = entryOf(lexicon.switches, word), direction = entryOf(lexicon.directions, word);
    if (switched && lexicon.flags.includes(this.words[at - 1])) return word === "on" && this.periods(at + 1).length ? null : switched;
    return direction && !this.phrase(at + 1, "high").size ? direction : null;
  }

  periods(at) {
    return at < this.words.length ? readPeriods(this.words[at], this.besideMonth(at)) : [];
  }

  besideMonth(at) {
    return this.words.slice(Math.max(0, at - 1), at + 2).some((word) => entryOf(lexicon.periods, word)?.facet === "month");
  }

  notUnderstood(words) {
    const close = words.map((word) => this.vocabulary.suggestion(word)).filter((word) => word && !words.includes(word));
    const names = lexicon.channels.slice(0, 4).map(channelTitle).join(", ");
    const hint = close.length ? `Did you mean ${quoted(close)}?` : `Search by weekday, month, date, time of day, a name you gave, or a channel such as ${names}.`;
    return new QueryError(`Did not understand ${quoted(words)}. ${hint}`);
  }
}
