from html import unescape
from html.parser import HTMLParser


class Controls(HTMLParser):
    """What a browser would send for a page's controls, and the previews that it would show."""

    def __init__(self, html):
        super().__init__()
        self.fields, self.previews, self._name, self._disabled = {}, {}, None, [False]
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if given.get("type") == "file":
            return
        if tag == "fieldset":
            self._disabled.append(self._disabled[-1] or "disabled" in given)
        elif tag == "iframe":
            self.previews[given["title"].removeprefix("Preview: ")] = given["srcdoc"]
        elif self._disabled[-1]:
            return
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.fields[given["name"]] = given.get("value", "on")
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
        self.fields, self.previews, self.text = page.fields, page.previews, unescape(response.text)
        self.problems = [
            f"{f.path if f else ''}: {text}" for f, text in response.context["waits_for"]
        ]

    def save(self, **changes):
        """Return whether the settings were saved."""
        sent = self.fields | {name.replace("__", "."): value for name, value in changes.items()}
        if (response := self.client.post(self.url, sent)).status_code == 200:
            self._show(response)
        return response.status_code == 302

    def edit(self, edit="", **changes):
        """Press a row's button, such as "add conditions", or only bring the page up to date."""
        assert not self.save(edit=edit, **changes)
        return self
