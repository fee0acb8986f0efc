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


def pytest_configure(config):
    """Builds go to a cache of the tests' own."""
    if hasattr(config, "cache"):
        os.environ.setdefault("DENDMEM_CACHE", str(config.cache.mkdir("dendmem")))


@pytest.fixture(params=["numpy", "cython", "cpp"])
def target(request, tmp_path):
    """Runs a test on each Brian2 target. Call it after the last run, before reading results."""
    import brian2

    before = brian2.prefs.codegen.target
    if request.param == "cpp":
        brian2.set_device("cpp_standalone", build_on_run=False)
        brian2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
        yield lambda **options: brian2.device.build(directory=str(tmp_path / "project"), **options)
        brian2.device.reinit()
        brian2.set_device("runtime")
    else:
        brian2.prefs.codegen.target = request.param
        yield lambda: None
    brian2.prefs.codegen.target = before


@pytest.fixture
def numpy_target():
    import brian2

    before, brian2.prefs.codegen.target = brian2.prefs.codegen.target, "numpy"
    yield
    brian2.prefs.codegen.target = before
