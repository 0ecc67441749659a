"""Send several files to a browser as one zip."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.http import FileResponse


def zip_download(filename: str, files: Mapping[str, bytes | Path]) -> FileResponse:
    with ZipFile(archive := BytesIO(), "w", ZIP_DEFLATED) as zipped:
        for name, file in files.items():
            if isinstance(file, Path):
                zipped.write(file, name)
            else:
                zipped.writestr(name, file)
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=filename)
