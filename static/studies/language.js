// Sentences in the study's language. The page carries their translations, so nothing is fetched.

const { lang } = document.documentElement;
const translations = JSON.parse(document.getElementById("translations")?.textContent ?? "{}");
const plurals = new Intl.PluralRules(lang);
const numbers = new Intl.NumberFormat(lang);

const filled = (sentence, values) =>
  sentence.replace(/\{(\w+)\}/g, (placeholder, name) =>
    typeof values[name] === "number" ? numbers.format(values[name]) : (values[name] ?? placeholder),
  );

/** Return a sentence in the study's language, as text, with each `{name}` filled in from `values`. */
export const t = (english, values = {}) => filled(translations[english]?.other ?? english, values);

/** Return the form of a sentence that goes with `count`, which also fills in `{count}`. */
export function tn(singular, plural, count, values = {}) {
  const forms = translations[singular];
  const sentence = forms?.[plurals.select(count)] ?? forms?.other ?? (count === 1 ? singular : plural);
  return filled(sentence, { count, ...values });
}
