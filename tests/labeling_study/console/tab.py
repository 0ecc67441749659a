from html import unescape
from html.parser import HTMLParser

from labeling_study.console.settings_form.parts import parts_of


class Controls(HTMLParser):
    """What a browser would send for a page's controls, and the preview that it would show."""

    def __init__(self, html):
        super().__init__()
        self.fields, self.preview, self._name, self._disabled = {}, None, None, [False]
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if given.get("type") == "file":
            return
        if tag == "fieldset":
            self._disabled.append(self._disabled[-1] or "disabled" in given)
        elif tag == "iframe":
            self.preview = given["srcdoc"]
        elif self._disabled[-1]:
            return
        elif given.get("type") == "checkbox":
            ticked = [given.get("value", "on")] * ("checked" in given)
            self.fields[given["name"]] = [*(self.fields[given["name"]] or [""]), *ticked]
        elif tag == "input" and given.get("value", "").startswith("\n[picture-"):
            self.fields[given["name"]] += f"\r\n{given['value']}"
        elif tag == "input":
            self.fields[given["name"]] = given.get("value", "")
        elif tag in ("select", "textarea"):
            self._name = given["name"]
        elif tag == "option" and ("selected" in given or self._name not in self.fields):
            self.fields[self._name] = given["value"]

    def handle_data(self, text):
        if self.lasttag == "textarea" and self._name:
            self.fields[self._name] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag == "fieldset":
            self._disabled.pop()
        elif tag in ("select", "textarea"):
            self._name = None


class Tab:
    """The Settings page, open in a browser. In a change's name, __ stands for a dot."""

    def __init__(self, researcher, study):
        self.client, self.url = researcher, f"/console/s/{study}/settings/"
        self._show(researcher.get(self.url))

    def _show(self, response):
        page = Controls(response.text)
        self.fields, self.preview, self.text = page.fields, page.preview, unescape(response.text)
        self.form = response.context["form"]
        self.problems = [
            f"{f.path if f else ''}: {text}" for f, text in response.context["problems"]
        ]

    def save(self, **changes):
        """Return whether the settings were saved."""
        sent = self.fields | {name.replace("__", "."): value for name, value in changes.items()}
        if (response := self.client.post(self.url, sent)).status_code == 200:
            self._show(response)
        return response.status_code == 302

    @property
    def previews(self):
        """The preview of each page of Settings, by its title."""
        return {part.title: self.edit(part=part.name).preview for part in parts_of(self.form)}

    def options(self, name):
        """The labels in a list, or beside the boxes to tick."""
        return [label for _, label, _ in self.form.find(name).options]

    def edit(self, edit="", **changes):
        """Press a row's button, such as "add conditions", or only bring the page up to date."""
        assert not self.save(edit=edit, **changes)
        return self
