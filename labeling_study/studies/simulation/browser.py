"""What a simulated participant uses in place of a browser: the real pages and API, over HTTP."""

import time
from html.parser import HTMLParser
from typing import Any

import httpx

from labeling_study.errors import StudyError

RETRY_SECONDS = 60


class _Document(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.page = ""
        self.hidden: dict[str, Any] = {}
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag == "body":
            self.page = values.get("data-page", "")
        elif tag == "input" and values.get("type") == "hidden":
            self.hidden[values["name"]] = values.get("value", "")


class Browser:
    """A client that shows one page at a time. It retries a request as the pages' scripts do."""

    def __init__(self, client: httpx.Client, link: str, retry_seconds: int = RETRY_SECONDS) -> None:
        self._client, self._retry_seconds = client, retry_seconds
        self._show(self._request("GET", link))

    @property
    def page(self) -> str:
        return self._document.page

    def reload(self) -> None:
        self._show(self._request("GET", self.url))

    def submit(self, fields: dict[str, Any] | None = None) -> None:
        data = self._document.hidden | (fields or {})
        origin = f"{self.url.scheme}://{self.url.netloc.decode()}"
        self._show(self._request("POST", self.url, data=data, headers={"Origin": origin}))

    def get(self, path: str) -> httpx.Response:
        return self._request("GET", self.url.join(path))

    def post(self, path: str, body: dict[str, Any]) -> httpx.Response:
        return self._request("POST", self.url.join(path), json=body)

    def _show(self, response: httpx.Response) -> None:
        self.url, self._document = response.url, _Document(response.text)

    def _request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + self._retry_seconds
        while True:
            try:
                response = self._client.request(method, url, follow_redirects=True, **options)
            except httpx.TransportError as error:
                problem = f"can't be reached ({error}). Start it with serve, and check --url"
            else:
                if response.is_success:
                    return response
                problem = (
                    f"answered {response.status_code}. It must use the same LABELING_STUDY_HOME "
                    "as this command, and --url must be its LABELING_STUDY_URL if that is set"
                )
                if response.is_client_error and response.status_code != 429:
                    deadline = 0
            if time.monotonic() >= deadline:
                raise StudyError(f"The server at {self._client.base_url} {problem}.")
            time.sleep(0.25)
