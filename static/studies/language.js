// Sentences in the study's language. The page carries their translations, so nothing is fetched.

const { lang } = document.documentElement;
const translations = JSON.parse(document.getElementById("translations")?.textContent ?? "{}");
const plurals = new Intl.PluralRules(lang);
const numbers = new Intl.NumberFormat(lang);
const noun = document.querySelector("[data-noun]")?.dataset.noun ?? "item";

/** Put what an item is called in place of `[item]` and `[Item]`, as `with_noun` does on the server. */
const withNoun = (english) =>
  english.replaceAll("[item]", noun).replaceAll("[Item]", noun[0].toUpperCase() + noun.slice(1));

const filled = (sentence, values) =>
  sentence.replace(/\{(\w+)\}/g, (placeholder, name) =>
    typeof values[name] === "number" ? numbers.format(values[name]) : (values[name] ?? placeholder),
  );

/** Return a sentence in the study's language, as text, with each `{name}` filled in from `values`. */
export const t = (english, values = {}) =>
  filled(translations[withNoun(english)]?.other ?? withNoun(english), values);

/** Return the form of a sentence that goes with `count`, which also fills in `{count}`. */
export function tn(singular, plural, count, values = {}) {
  const forms = translations[withNoun(singular)];
  const sentence =
    forms?.[plurals.select(count)] ?? forms?.other ?? withNoun(count === 1 ? singular : plural);
  return filled(sentence, { count, ...values });
}
