"""What a simulated participant uses in place of a browser: the real pages and API, over HTTP."""

import re
import time
from typing import Any

import httpx

from labeling_study.errors import StudyError

RETRY_SECONDS = 60


class Browser:
    """A client that shows one page at a time. It retries a request as the pages' scripts do."""

    def __init__(self, client: httpx.Client, link: str, retry_seconds: int = RETRY_SECONDS) -> None:
        self._client, self._retry_seconds = client, retry_seconds
        self._show(self._request("GET", link))

    def reload(self) -> None:
        self._show(self._request("GET", self.url))

    def submit(self, fields: dict[str, Any] | None = None) -> None:
        data = self._hidden | (fields or {})
        origin = f"{self.url.scheme}://{self.url.netloc.decode()}"
        self._show(self._request("POST", self.url, data=data, headers={"Origin": origin}))

    def get(self, path: str) -> httpx.Response:
        return self._request("GET", self.url.join(path))

    def post(self, path: str, body: dict[str, Any]) -> httpx.Response:
        return self._request("POST", self.url.join(path), json=body)

    def _show(self, response: httpx.Response) -> None:
        self.url, html = response.url, response.text
        self.page = "".join(re.findall(r'<body data-page="([^"]*)"', html))
        self._hidden = dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', html))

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
