// The search of wordnet_tree/search.py, which explains the rules. A test checks that the two agree.

const floor = Math.floor;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const mean = (numbers) => floor(sum(numbers) / numbers.length);

function wordsOf(text) {
  const bare = text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]|['’]/g, "");
  return bare.match(/[\p{L}\p{N}]+/gu) ?? [];
}

function withinEdits(first, second, edits) {
  if (Math.abs(first.length - second.length) > edits) return false;
  let same = 0;
  while (same < Math.min(first.length, second.length) && first[same] === second[same]) same++;
  const [a, b] = [first.slice(same), second.slice(same)];
  if (!a || !b) return true;
  return (
    edits > 0 &&
    (withinEdits(a.slice(1), b.slice(1), edits - 1) ||
      withinEdits(a.slice(1), b, edits - 1) ||
      withinEdits(a, b.slice(1), edits - 1) ||
      (a[0] === b[1] && a[1] === b[0] && withinEdits(a.slice(2), b.slice(2), edits - 1)))
  );
}

function isTypo(typed, word) {
  const edits = typed.length >= 7 ? 2 : 1;
  return (
    typed.length >= 4 &&
    (withinEdits(typed, word, edits) ||
      (typed.length >= 6 && withinEdits(typed, word.slice(0, typed.length), 1)) ||
      (typed.endsWith("s") && typed.length >= 5 && withinEdits(typed.slice(0, -1), word, edits)))
  );
}

export class Search {
  constructor({ rules, nodes }) {
    this.rules = rules;
    this.nodes = nodes;
    this.termWords = new Set(nodes.flatMap((node) => node.terms.flat()));
    this.allWords = new Set([...this.termWords, ...nodes.flatMap((node) => node.words)]);
  }

  /** Return a match for each node whose name holds the query, in order of name. */
  plain(query) {
    const part = query.toLowerCase().trim().replace(/\s+/g, " ");
    const names = this.nodes.map((node) => node.name.toLowerCase());
    return [...names.keys()]
      .filter((place) => place > 0 && part && names[place].includes(part))
      .sort((a, b) => (names[a] < names[b] ? -1 : names[a] > names[b] ? 1 : a - b))
      .map((place) => ({ place, named: true, whole: false }));
  }

  /** Return the matches, best first. `named` means by the node's own terms, and `whole` by a whole term. */
  matches(query) {
    const { filler, worth, bonus, keep, fit: fitOf } = this.rules;
    const words = wordsOf(query);
    const meaningful = words.filter((word) => !filler.includes(word));
    const typed = (meaningful.length ? meaningful : words).slice(0, this.rules.max_words);
    if (typed.length === 0) return [];
    const fits = typed.map((word) => this.#fits(word));
    const handed = [{ above: typed.map(() => 0), membership: 0 }];
    const matches = this.nodes.slice(1).map((node, index) => {
      const { above, membership } = handed[node.parent];
      const own = this.#matchTerms(node.terms, typed, fits);
      const worths = fits.map((fit, i) => {
        const defined = Math.max(0, ...node.words.map((word) => fit.get(word) ?? 0));
        return Math.max(own.named[i], above[i], defined >= fitOf.plural ? worth.definition * defined : 0);
      });
      const firm = own.whole ? 0 : worth.synonym * fitOf.plural;
      const inheritable = own.named.map((value) => (value >= firm ? value : 0));
      handed.push({
        above: above.map((inherited, i) =>
          Math.max(floor((inheritable[i] * worth.category) / 100), floor((inherited * 95) / 100)),
        ),
        membership: Math.max(floor((bonus.member * own.whole) / 100), floor((membership * 98) / 100)),
      });
      const allFound = typed.length > 1 && worths.every(Boolean);
      const score = mean(worths) + own.bonus + (allFound ? bonus.all : 0) + membership;
      return { place: index + 1, score, named: own.named.every(Boolean), whole: own.whole > 0 };
    });
    const best = Math.max(0, ...matches.map((match) => match.score));
    const least = Math.max(1, Math.min(keep.floor, floor((best * keep.share) / 100)));
    return matches
      .filter((match) => match.score >= least)
      .sort((a, b) => b.score - a.score || a.place - b.place);
  }

  #isPluralOf(plural, singular) {
    return (
      singular.length > 1 &&
      this.rules.endings.some(
        ([ending, stem]) => plural.endsWith(ending) && plural.slice(0, -ending.length) + stem === singular,
      )
    );
  }

  #sameWord(typed, word) {
    if (typed === word) return this.rules.fit.same;
    const inflected =
      typed[0] === word[0] && (this.#isPluralOf(typed, word) || this.#isPluralOf(word, typed));
    return inflected ? this.rules.fit.plural : 0;
  }

  #fits(typed) {
    const { start, typo, part } = this.rules.fit;
    const fits = new Map();
    for (const word of this.allWords) {
      const fit = this.#sameWord(typed, word);
      if (fit) fits.set(word, fit);
    }
    const isKnown = [...fits.keys()].some((word) => this.termWords.has(word));
    for (const word of this.termWords) {
      if (fits.has(word)) continue;
      if (word.startsWith(typed)) fits.set(word, start);
      else if (!isKnown && isTypo(typed, word)) fits.set(word, typo);
      else if (typed.length >= 4 && word.includes(typed)) fits.set(word, part);
    }
    return fits;
  }

  #matchTerms(terms, typed, fits) {
    const { fit: fitOf, bonus } = this.rules;
    const joined = typed.join("");
    const best = { named: typed.map(() => 0), bonus: 0, whole: 0 };
    for (const [place, term] of terms.entries()) {
      const worth = this.rules.worth[place ? "synonym" : "name"];
      let found = fits.map((fit) => Math.max(...term.map((word) => fit.get(word) ?? 0)));
      let covered = term.map((word) => Math.max(...fits.map((fit) => fit.get(word) ?? 0)));
      const spelt = term.join("");
      const runTogether = this.#sameWord(joined, spelt) || (spelt.startsWith(joined) ? fitOf.start : 0);
      if (runTogether > Math.min(...found)) {
        found = found.map(() => runTogether);
        covered = covered.map(() => runTogether);
      }
      if (!found.some(Boolean)) continue;
      const weakest = Math.min(...found, ...covered);
      const whole = weakest === fitOf.start || weakest === fitOf.part ? 0 : weakest;
      const overlap = floor((mean(found) * mean(covered)) / 100);
      const head = floor((bonus.head * (fits.at(-1).get(term.at(-1)) ?? 0)) / 100);
      best.bonus = Math.max(
        best.bonus,
        worth * overlap + head + floor((bonus.whole * whole * worth) / 10_000),
      );
      best.named = best.named.map((value, i) => Math.max(value, worth * found[i]));
      best.whole = Math.max(best.whole, whole);
    }
    return best;
  }
}
