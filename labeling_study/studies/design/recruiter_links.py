"""A recruiter's addresses and ids, as a researcher pastes them."""

import re
from urllib.parse import urlsplit

from user_errors import SettingError, phrase

ID_PLACE = "{id}"


def read_code(text: str) -> str:
    """Return a completion code, which may be pasted as the link that Prolific shows beside it."""
    in_link = re.search(r"[?&]cc=([^&#]+)", text)
    code = (in_link[1] if in_link else text).strip()
    if not re.fullmatch(r"[\w-]{0,40}", code, re.ASCII):
        problem = "enter a code of up to 40 letters and digits, or Prolific's link that has one. "
        raise SettingError(phrase(problem + "Any other link goes in {recruiting.finish_url}"))
    return code


def read_id_parameter(text: str) -> str:
    """Return a parameter's name, which may be pasted as `?survey_code=%SURVEY_CODE%`."""
    name = text.rpartition("?")[2].partition("=")[0].strip()
    if not re.fullmatch(r"[\w.-]{0,40}", name, re.ASCII) or (text.strip() and not name):
        raise ValueError("give the name of one parameter of the link, such as survey_code")
    if name.lower() in ("pass", "arrival", "someone_else"):
        raise ValueError(f"the study's own links use {name}, so choose another name")
    return name


def read_finish_url(text: str) -> str:
    """Return an address with {id} where the id goes. No message repeats it, as it is a secret."""
    if not (url := re.sub(r"(?i)(\{+|%7B)id(\}+|%7D)", ID_PLACE, text.strip())):
        return ""
    # SONA's page shows the address with XXXX, or a survey tool's placeholder, in the id's place.
    url = re.sub(r"(webstudy_credit\.aspx\?.*\bsurvey_code=)[^&#]*", rf"\1{ID_PLACE}", url)
    if not re.fullmatch(r"https?://[^\s/{}\\]+(/\S*)?", url) or not urlsplit(url).hostname:
        raise ValueError("give the whole address, from https://, with no spaces")
    if re.search(r"[{}]", url.replace(ID_PLACE, "")):
        raise ValueError(f"only {ID_PLACE} is filled in, so write that where the id goes")
    return url


def read_prolific_id(text: str) -> str:
    """Return the id of a study or a workspace, which may be pasted as the address of its page."""
    if ids := re.findall(r"\b[0-9a-f]{24}\b", text.lower().partition("?")[0]):
        return ids[-1]
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,40}", text.strip()):
        raise ValueError("give the address of its page on Prolific, or the id in that address")
    return text.strip()
