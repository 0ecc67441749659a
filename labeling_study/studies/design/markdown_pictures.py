"""Put the pictures that a Markdown text names inside it, so that the protocol covers them."""

import io
import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from PIL import Image, ImageOps

MAX_SIDE = 1200
# A picture whose address has no scheme, such as ![A map](map.png "Its title").
_PICTURE = re.compile(r"""(!\[[^\[\]]*\])\(<?(?!\w\w+:)([^"<>\n]{1,300}?)>?(?: +"[^"\n]*")?\)""")
_DATA = re.compile(r"\n\n(\[picture-\w+\]): data:\S+")


def words_and_pictures(text: str) -> tuple[str, list[str]]:
    """Split a text into what its author edits, and the data of each picture that it still shows."""
    words = _DATA.sub("", text)
    return words, [data[0].strip() for data in _DATA.finditer(text) if data[1] in words]


def with_pictures(text: str, folder: Path | None) -> str:
    """Return the text with each picture's file as a data address at its end."""
    definitions = {}

    def refer(picture: re.Match[str]) -> str:
        if folder is None:
            raise ValueError(f"the console can't read {picture[2]}. Use Add a picture for it")
        webp = _as_webp(folder / unquote(picture[2].strip()))
        name = f"[picture-{sha256(webp).hexdigest()[:8]}]"
        definitions[name] = f"\n\n{name}: data:image/webp;base64,{b64encode(webp).decode()}"
        return picture[1] + name

    return _PICTURE.sub(refer, text) + "".join(definitions.values())


def _as_webp(path: Path) -> bytes:
    if not path.is_file():
        raise ValueError(f"there is no picture {path}")
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file).convert("RGBA")
    except (OSError, Image.DecompressionBombError):
        raise ValueError(f"{path} can't be read as a picture. Save it as PNG or JPEG") from None
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    picture.save(webp := io.BytesIO(), "WEBP", quality=85)
    return webp.getvalue()
