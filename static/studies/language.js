// Sentences in the study's language. The page carries their translations, so nothing is fetched.

const { lang } = document.documentElement;
const translations = JSON.parse(document.getElementById("translations")?.textContent ?? "{}");
const plurals = new Intl.PluralRules(lang);
const numbers = new Intl.NumberFormat(lang);
const noun = document.querySelector("[data-noun]")?.dataset.noun ?? "item";

let adviser = null;

/** Call the adviser by this name from now on. With null, it is the AI. */
export function nameAdviser(name) {
  adviser = name;
}

/** Put what an item is called in place of `[item]` and `[Item]`, as `with_noun` does on the server. */
const withNoun = (english) =>
  english.replaceAll("[item]", noun).replaceAll("[Item]", noun[0].toUpperCase() + noun.slice(1));

/** Return a sentence as its translation is keyed. The server's `with_adviser` rewords it alike. */
const worded = (english) =>
  withNoun(adviser ? english.replace(/\b([Tt]he|[Aa]n) AI( model)?\b/g, "{adviser}") : english);

const filled = (sentence, values) =>
  sentence.replace(/\{(\w+)\}/g, (placeholder, name, at) => {
    if (name === "adviser") return at ? adviser : adviser[0].toUpperCase() + adviser.slice(1);
    return typeof values[name] === "number" ? numbers.format(values[name]) : (values[name] ?? placeholder);
  });

/** Return a sentence in the study's language, as text, with each `{name}` filled in from `values`. */
export const t = (english, values = {}) =>
  filled(translations[worded(english)]?.other ?? worded(english), values);

/** Return the form of a sentence that goes with `count`, which also fills in `{count}`. */
export function tn(singular, plural, count, values = {}) {
  const forms = translations[worded(singular)];
  const sentence = forms?.[plurals.select(count)] ?? forms?.other ?? worded(count === 1 ? singular : plural);
  return filled(sentence, { count, ...values });
}
