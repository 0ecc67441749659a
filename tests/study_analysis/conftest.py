import pytest

from study_analysis.reporting import report


@pytest.fixture
def undrawn(monkeypatch):
    """Build each figure, and leave the slow saving of it to the tests of whole reports."""
    monkeypatch.setattr(report, "choose_fonts", lambda figure: "")
    monkeypatch.setattr(report, "figure_files", lambda name, *_: {f"{name}.png": b""})
