"""Find the sentences that participants see. `python -m tests.sentences` updates de.po with them."""

import io
import re
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract
from babel.messages.pofile import write_po
from django.utils.translation.template import templatize

from labeling_study.studies.language.catalogs import (
    FOLDER,
    FOR_NAME,
    FOR_NOUN,
    IN_SCRIPTS,
    forms_of,
    shipped,
    with_adviser,
    with_noun,
)

NOUNS = ("picture", "text", "item")
ROOT = Path(__file__).resolve().parents[1]
IN_PYTHON = {"_": None, "gettext": None, "gettext_lazy": None, "gettext_noop": None}
FUNCTIONS = {
    "python": IN_PYTHON | {"ngettext": (1, 2)},
    "javascript": {"t": None, "tn": (1, 2)},
}
# A researcher's pages and scripts, which are in English.
FOR_RESEARCHERS = re.compile(
    r"console/|studies/(home|previews|outdated_preview)\.html|labeling/upload\.js"
)


def participants_files(folder, suffix):
    paths = sorted((ROOT / folder).rglob(f"*{suffix}"))
    return [path for path in paths if not FOR_RESEARCHERS.search(path.as_posix())]


def sentences_in(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".html":
        # Django turns a template into calls of gettext, with filler between them.
        text = "\n".join(
            re.findall(r" (n?gettext\(u?['\"].*?['\"](?:, count)?\)) ", templatize(text))
        )
    elif not re.search(r"gettext|language\.js", text):
        return
    method = "javascript" if path.suffix == ".js" else "python"
    source, options = io.BytesIO(text.encode()), {"parse_template_string": True}
    for _, sentence, _, _ in extract(method, source, FUNCTIONS[method], options=options):
        for noun in NOUNS:
            forms = tuple(with_noun(form, noun) for form in forms_of(sentence)[:2])
            comments = [FOR_NOUN + noun] * (forms != forms_of(sentence)[:2])
            yield forms if isinstance(sentence, tuple) else forms[0], comments
            if (named := tuple(map(with_adviser, forms))) != forms and "counting" not in path.parts:
                yield named if isinstance(sentence, tuple) else named[0], [*comments, FOR_NAME]


def german_catalog():
    """Return the sentences of today's code, with the German that there is for them."""
    old = shipped("de")
    catalog = Catalog("de", header_comment=old.header_comment, fuzzy=False)
    places = {"labeling_study": ".py", "templates": ".html", "static": ".js"}
    for path in (path for place in places.items() for path in participants_files(*place)):
        for sentence, nouns in sentences_in(path):
            known = old.get(sentence)
            fits = known and forms_of(known.id) == forms_of(sentence)
            location = (path.relative_to(ROOT).as_posix(), None)
            comments = [IN_SCRIPTS] * (path.suffix == ".js") + nouns
            catalog.add(sentence, known.string if fits else "", [location], auto_comments=comments)
    return catalog


def write_german(catalog):
    for message in catalog:
        message.flags.clear()
    write_po(file := io.BytesIO(), catalog, width=100, omit_header=True)
    path = FOLDER / "de.po"
    header = path.read_text(encoding="utf-8").split("\n\n")[0].strip()
    path.write_text(f"{header}\n\n{file.getvalue().decode().strip()}\n", encoding="utf-8")


if __name__ == "__main__":
    write_german(german_catalog())
