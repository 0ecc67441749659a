"""Send a text, or a zip of files, for the browser to save."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.http import FileResponse, HttpResponse
from django.utils.http import content_disposition_header


def download(filename: str, text: str) -> HttpResponse:
    disposition = {"Content-Disposition": content_disposition_header(True, filename)}
    return HttpResponse(text, "text/plain; charset=utf-8", headers=disposition)


def zip_download(filename: str, files: Iterable[Path]) -> FileResponse:
    with ZipFile(archive := BytesIO(), "w", ZIP_DEFLATED) as zipped:
        for file in sorted(files):
            zipped.write(file, file.name)
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=filename)
