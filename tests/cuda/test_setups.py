"""Drivers, toolkits and cards on which a run cannot start, and what it then says."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import run

from brian_dendmem import BistableRing, DendmemError, InputError, SimulationError
from brian_dendmem.codegen import cuda_toolkit
from brian_dendmem.engine import pool
from brian_dendmem.protocols import job
from brian_dendmem.sweeps.children import Child

FAULTS = {
    "EMULATOR_DRIVER=12040": "too old: it runs CUDA 12.4.*Update the driver, or set CUDA_PATH",
    "EMULATOR_DRIVER=11080": r"too old: it runs CUDA 11.8.*Update the driver\.",
    "EMULATOR_MAJOR=7": "cannot compile for compute capability 7.0.*Set CUDA_PATH",
    "EMULATOR_FREE=1e8": "full: 0.10 GB are free.*CUDA_VISIBLE_DEVICES",
    "EMULATOR_CONTEXT_ERROR=2": "full: 0.00 GB are free",
    "EMULATOR_CONTEXT_ERROR=46": "takes no further program.*nvidia-smi",
}


@pytest.mark.parametrize(("setting", "message"), FAULTS.items())
def test_a_run_and_the_doctor_name_the_cause_before_compiling(
    setting, message, emulator, dendmem, monkeypatch, tmp_path
):
    monkeypatch.setenv(*setting.split("="))
    monkeypatch.setenv("DENDMEM_CACHE", str(tmp_path / "cache"))
    with pytest.raises(DendmemError, match=message) as error:
        run("fig7ab", how=emulator)
    monkeypatch.setattr(job, "BACKENDS", {"cuda": job.BACKENDS["cuda"]})
    said = dendmem("doctor")
    assert said.exit_code == 1 and str(error.value)[-40:] in said.stdout
    assert not (tmp_path / "cache").exists()


def test_a_script_names_an_old_driver(emulator, cuda_script, monkeypatch):
    monkeypatch.setenv("EMULATOR_DRIVER", "12040")
    cuda_script()
    with pytest.raises(InputError, match="driver is too old"):
        BistableRing()


def test_a_built_program_that_finds_no_room_is_not_tried_again(emulator, monkeypatch):
    short = {"how": emulator, "trials": 1, "gap": [0], "epochs": {"duration": "2 ms"}}
    short["epochs"]["set"] = {"T_up": "3 + gap"}
    run("fig7ab", **short)
    monkeypatch.setenv("EMULATOR_FREE", "1e5")
    started = []
    monkeypatch.setattr(pool, "Child", lambda *given: started.append(given) or Child(*given))
    with pytest.raises(SimulationError, match="the GPU is full"):
        run("fig7ab", **short)
    assert len(started) == 1


@pytest.mark.parametrize("folder", ["lib", "lib64", "lib/x86_64-linux-gnu", None])
def test_curand_is_found_beside_its_header_or_named(folder, emulator, tmp_path, monkeypatch):
    home = shutil.copytree(Path(__file__).parent / "emulator", tmp_path / "toolkit").resolve()
    shutil.rmtree(home / "lib")
    monkeypatch.setattr(cuda_toolkit, "find_spec", bool)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if "-packages" not in entry])
    if folder is None:
        with pytest.raises(InputError, match=r"lacks cuRAND. Run: pip install nvidia-curand"):
            cuda_toolkit.find_toolkit(str(home))
        return
    (home / folder).mkdir(parents=True)
    (home / folder / "libcurand.so.10").touch()
    assert f"-rpath={home / folder}" in cuda_toolkit.find_toolkit(str(home)).link_curand(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="the status is that of Linux's loader")
def test_a_program_whose_library_has_gone_says_so(tmp_path):
    (tmp_path / "main.cpp").write_text("int main() {}")
    for step in ("-shared -o libgone.so", "-L. -Wl,--no-as-needed -lgone -o main"):
        subprocess.run(["c++", "main.cpp", *step.split()], cwd=tmp_path, check=True)
    child = Child([str(tmp_path / "main")])
    assert "LD_LIBRARY_PATH" in str(child.died())
    child.close()
