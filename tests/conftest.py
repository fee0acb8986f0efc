"""Fixtures that all tests share."""

import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture
def dendmem(tmp_path, monkeypatch):
    """Call the command line in this process, from an empty folder."""
    from click.testing import CliRunner

    from brian_dendmem.cli import main

    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(
        main, list(map(str, arguments)), catch_exceptions=False
    )
