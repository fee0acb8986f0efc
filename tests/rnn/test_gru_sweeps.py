"""Presets, YAML and ``dendmem train``."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brian_dendmem import InputError
from brian_dendmem.builtin import builtin_files
from brian_dendmem.protocols.yaml_io import to_text
from brian_dendmem.rnn import Settings, Sweep, open_network, open_networks, running, train
from brian_dendmem.sweeps.stores import workspace


def test_the_papers_preset_holds_its_200_networks():
    networks = Sweep.from_yaml("gru-paper").networks()
    kinds = Counter((each.architecture, each.gain) for each in networks)
    gains = (0.2, 0.6, 1.0, 1.4, 1.8, 2.2, 2.6, 3.0)
    wanted = [*(("overwrite", k) for k in gains), ("ordinal", 1), ("preallocate", 1)]
    assert kinds == dict.fromkeys(wanted, 20)
    assert {(each.batch, each.units, each.learning_rate) for each in networks} == {(128, 128, 1e-3)}
    assert all(each.continue_to == 4000 * (each.gain == 1) for each in networks)
    assert Sweep.from_yaml("gru").networks()[0].model_dump() == Settings().model_dump()


@pytest.mark.parametrize("name", builtin_files("models", "rnn/*.yaml"))
def test_every_preset_is_valid_and_listed(name, dendmem):
    assert Sweep.from_yaml(name).description in dendmem("list").stdout
    assert "overwrite-k1-seed0" in dendmem("train", name, "--check").stdout
    assert not list(Path().iterdir())


@settings(max_examples=20)
@given(st.sets(st.integers(0, 300), min_size=1, max_size=4), st.integers(1, 4), st.booleans())
def test_every_network_has_a_name_of_its_own(hundredths, seeds, compared):
    gains = [each / 100 for each in hundredths]
    sweep = Sweep(gain=gains, seed=range(seeds), comparison={} if compared else None)
    names = [each.name for each in sweep.networks()]
    assert len(set(names)) == len(names) == seeds * (len(gains) + compared * (3 - (1 in gains)))


def test_yaml_as_people_save_it(tmp_path):
    text = "architecture: Pre-Allocate \r\ngain: .6\r\nseed: 010\r\nlearning_rate: 1e-3\r\n"
    (path := tmp_path / "own.yaml").write_bytes(text.encode("utf-8-sig"))
    assert [each.name for each in Sweep.from_yaml(path).networks()] == ["preallocate-k0.6-seed10"]


def test_changes():
    (one, *_) = Sweep.from_yaml("gru-quick", {"comparison.steps": "50", "seed": 7}).networks()
    assert (one.seed, one.continue_to) == (7, 50)
    assert len(Sweep.from_yaml("gru-quick", {"comparison": "null"}).networks()) == 12


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gian: 1", "gian: unknown key 'gian'. Did you mean 'gain'?"),
        ("k: 1", "k: unknown key 'k'. Choose from: "),
        ("gain: -1", "gain: must be greater than or equal to 0"),
        ("gain: 0,2", "Write decimals with a point"),
        ("gain: [0,2, 0,6]", "gain: holds 0 twice"),
        ("gain: 2 ms", "gain: must be a plain number"),
        ("gain: {from: 0.2, to: 3, step: 0.5}", "gain.step: 0.5 does not lead"),
        ("seed: 1.5", "seed: must be a whole number"),
        ("seed: []", "seed: is empty"),
        ("seed: {from: 0, to: 99999}", "seed: makes 100,000 networks"),
        ("architecture: ordnial", "Did you mean 'ordinal'?"),
        ("batch: 100", "batch: must be a multiple of the task's 16 conditions"),
        ("batch: [16, 32]", "batch: "),
        ("max_steps: 15", "max_steps: must be a multiple of check_every"),
        ("comparison: {steps: 15}", "comparison.steps: must be a multiple of check_every"),
        ("noise: nan", "noise: 'nan' is not a finite number"),
    ],
)
def test_bad_yaml_names_the_line_and_the_key(dendmem, line, message):
    Path("bad.yaml").write_text(f"units: 8\n{line}\n")
    result = dendmem("train", "bad.yaml")
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: bad.yaml:2: ") and message in result.stderr
    assert not Path("bad").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gru-quik"], "Did you mean 'gru-quick'?"),
        (["missing.yaml"], "missing.yaml: cannot be read"),
        (["gru", "--set", "batch=7"], "--set batch: batch: must be a multiple"),
        (["gru", "--set", "seed="], "--set seed: has no value"),
        (["gru", "--set", "gain.to=2"], "--set gain.to: 'to' is under a plain value"),
        (["gru", "-o", "one.nc"], "one.nc: names a file"),
    ],
)
def test_bad_command_lines(dendmem, arguments, message):
    result = dendmem("train", *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_workers_train_what_is_missing_as_this_process_would(dendmem, small, network):
    Path("own.yaml").write_text(to_text({**small, "seed": [0, 1]}))
    network.save("own/overwrite-k1-seed0.nc")
    before = Path("own/overwrite-k1-seed0.nc").stat()
    Path("own/overwrite-k1-seed1.nc").write_bytes(b"cut short")
    refused = dendmem("train", "own.yaml")
    assert refused.exit_code == 2 and "seed1.nc: is not a whole network file" in refused.stderr

    result = dendmem("train", "own.yaml", "--overwrite", "--workers", 2)
    assert "Resuming: 1 of 2" in result.stderr and "2 of 2" in result.stdout
    assert Path("own/overwrite-k1-seed0.nc").stat().st_mtime_ns == before.st_mtime_ns
    assert len(list(Path("own").iterdir())) == 2
    here, there = train(**small, seed=1), open_network("own/overwrite-k1-seed1.nc")
    np.testing.assert_allclose(there.curves.loss[:5], here.curves.loss[:5], rtol=1e-3)
    assert there.converged


def test_dask_trains_and_flags_too(tmp_path, small):
    from distributed import Client

    options = {"processes": False, "protocol": "tcp", "n_workers": 1, "threads_per_worker": 1}
    with (
        Client(**options, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client,
        pytest.warns(UserWarning, match="seed0 did not converge in 30 steps"),
    ):
        (there,) = Sweep(**small, max_steps=30).run(tmp_path, scheduler=client, progress=False)
    np.testing.assert_allclose(there.curves.loss, train(**small).curves.loss[:4], rtol=1e-3)


@pytest.mark.parametrize(
    ("changes", "overwrite", "message"),
    [
        ({"batch": 32}, False, "batch = 16, not 32. Choose another folder, or pass --overwrite"),
        ({"batch": 32, "seed": 5}, True, "batch = 16, not 32.*do not mix"),
        ({"comparison": {"steps": 900}}, False, "continue_to = 600, not 900"),
    ],
)
def test_other_settings_replace_and_mix_nothing(
    network, small, tmp_path, changes, overwrite, message
):
    network.save(path := tmp_path / "overwrite-k1-seed0.nc")
    with pytest.raises(InputError, match=message):
        Sweep(**{**small, **changes}).run(tmp_path, overwrite=overwrite)
    assert list(tmp_path.iterdir()) == [path]
    assert open_networks(tmp_path)[0].settings.batch == 16


def test_a_higher_cap_keeps_the_networks_that_converged(network, small, tmp_path):
    network.save(tmp_path / "overwrite-k1-seed0.nc")
    (kept,) = Sweep(**small, max_steps=20_000).run(tmp_path)
    assert kept.settings.max_steps == 10_000
    with pytest.raises(InputError, match="max_steps = 10000, not 10"):
        Sweep(**small, max_steps=10).run(tmp_path)


def test_one_run_at_a_time(tmp_path):
    with workspace(tmp_path / ".training", True), pytest.raises(InputError, match="another run"):
        Sweep().run(tmp_path)


def test_a_full_disk_is_found_before_training(tmp_path, monkeypatch):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=10**8)
    monkeypatch.setattr(running.shutil, "disk_usage", lambda path: nearly_full)
    with pytest.raises(InputError, match=r"needs 0\.8\d GB"):
        Sweep.from_yaml("gru-paper").run(tmp_path)
