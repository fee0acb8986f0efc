"""The stopping rule, checkpoints, files and evaluation."""

import h5py
import numpy as np
import pytest
import xarray as xr

from brian_dendmem import InputError, rnn
from brian_dendmem.analysis import save_activity
from brian_dendmem.rnn import cell, signals
from brian_dendmem.rnn.network import ConvergenceWarning
from brian_dendmem.rnn.weights import initial_weights
from brian_dendmem.tasks import Timing, Trials, balanced_trials


def test_a_rich_network_of_the_papers_size_learns_within_400_steps():
    network = rnn.train(gain=0.2, batch=16, max_steps=400)
    assert network.converged
    assert rnn.accuracy_under_noise(network, 0.01, 8).min() > 0.95


def test_it_stops_at_the_first_perfect_check_and_continues_on_request(network):
    perfect = (network.curves.accuracy == 1).all("context")
    assert 0 < network.stop_step == perfect.idxmax() < 600
    assert network.checkpoints[0] == 0 and network.checkpoints[-2:] == [network.stop_step, 600]
    assert np.abs(network.checkpoints[:-1] - np.linspace(0, network.stop_step, 6)).max() <= 10
    np.testing.assert_equal(network.weights(0), initial_weights(network.settings))


def test_each_checkpoint_has_the_loss_of_its_step(network):
    lesson = signals.lesson(balanced_trials(), "overwrite")
    for step in network.checkpoints[:-1]:
        loss = float(cell.loss(network.weights(step), *lesson, 0))
        assert loss == pytest.approx(network.curves.loss.sel(step=step).item(), rel=0.05)


def test_one_seed_decides_everything_and_continuing_changes_nothing(network, small):
    np.testing.assert_equal(rnn.train(**small).weights(), network.weights())
    assert not np.allclose(rnn.train(**small, seed=1).weights().W_rec, network.weights().W_rec)


def test_two_heads_wait_for_orthogonality(small):
    network = rnn.train(**small, architecture="ordinal", max_overlap=0.005)
    perfect = (network.curves.accuracy == 1).all("context")
    assert perfect.idxmax() < network.stop_step
    assert network.stop_step == (perfect & (network.curves.overlap < 0.005)).idxmax()
    assert len(network.checkpoints) == 6


def test_a_network_that_fails_is_flagged_wherever_it_goes(small, tmp_path):
    with pytest.warns(ConvergenceWarning, match="k1-seed0 did not converge in 20 steps"):
        network = rnn.train(**small, max_steps=20)
    network.save(tmp_path / "failed.nc")
    with pytest.warns(ConvergenceWarning, match="k1-seed0"):
        table = rnn.overview(rnn.open_networks(tmp_path))
    assert table.converged.values.tolist() == [False] and table.stop_step == 20


def test_overflow_keeps_the_last_finite_weights(small):
    with pytest.warns(ConvergenceWarning, match="overflowed"):
        network = rnn.train(**{**small, "learning_rate": 1e30})
    assert not network.converged and all(np.isfinite(each).all() for each in network.weights())


def test_a_file_gives_the_network_back(network, tmp_path):
    network.save(path := tmp_path / "one.nc")
    again = rnn.open_network(path)
    assert again.settings.model_dump() == network.settings.model_dump()
    xr.testing.assert_equal(again.data, network.data)
    with xr.open_dataset(path) as plain:
        assert plain.W_rec.shape == (7, 3, 24, 24) and plain.attrs["format_version"] == 1
    with pytest.raises(InputError, match="exists"):
        network.save(path)


def edit(path, **attributes):
    with h5py.File(path, "r+") as file:
        file.attrs.update(attributes)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.unlink(), "does not exist"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "not a whole network file"),
        (lambda path: path.write_text("gain: 1"), "not a whole network file"),
        (lambda path: edit(path, kind="activity"), "holds no network"),
        (lambda path: edit(path, format_version=2), "format 2.*Upgrade"),
        (lambda path: edit(path, settings='{"units": 5}'), "not a whole network file"),
        (lambda path: edit(path, settings='{"gain": -1}'), "not a whole network file"),
    ],
)
def test_a_bad_file_is_named(network, tmp_path, harm, message):
    network.save(path := tmp_path / "one.nc")
    harm(path)
    with pytest.raises(InputError, match=rf"one\.nc: .*{message}"):
        rnn.open_networks(path)


def test_other_files_in_a_folder_are_passed_over(network, tmp_path):
    with pytest.raises(InputError, match="holds no networks"):
        rnn.open_networks(tmp_path)
    network.save(tmp_path / "one.nc")
    (tmp_path / "._one.nc").write_bytes(b"\0\5")
    save_activity(rnn.hidden_activity(network, 2), tmp_path / "activity.nc")
    with pytest.warns(UserWarning, match="activity.nc"):
        assert len(rnn.open_networks(tmp_path)) == 1


def test_activity_lines_up_with_its_labels(network):
    activity = rnn.hidden_activity(network, 2, noise=0, last="response")
    assert activity.shape == (24, 32, 110) and activity.correct.all()
    r1 = activity.isel(trial=activity.context == "R1")
    apart = np.abs(r1.groupby("first").mean().diff("first")).max(["first", "unit"])
    assert apart.time[apart > 0.05][0] == 0.025  # the first bin of the first stimulus
    w = network.weights()
    ring = w.W_out[1:] @ activity.sel(time=slice(4.1, None)).mean("time").values + w.b_out[1:, None]
    chosen = np.where(activity.context == "R1", activity["first"], activity["second"])
    assert (45 * ring.argmax(axis=0) == chosen).mean() > 0.8


def test_any_trials_and_timing_can_be_run(network):
    trials = Trials("R1", [0, 180], np.nan)
    activity = rnn.hidden_activity(network, trials, timing=Timing(delay=1))
    assert activity.shape == (24, 2, 80) and activity.correct.all()


def test_energy_is_the_mean_length_of_the_state(network):
    states = cell.run(network.weights(600), signals.inputs(balanced_trials()))[0][:100]
    plain = np.sqrt(np.square(states).sum(axis=-1)).mean()
    assert rnn.activity_energy(network, step=600) == pytest.approx(plain, rel=0.01)
    assert rnn.activity_energy(network, step=0) != pytest.approx(plain, rel=0.1)


def test_noise_lowers_accuracy_and_leaves_the_other_inputs_alone(network):
    answers = rnn.responses(network, [0, 0.01, 3], 20)
    accuracy = rnn.accuracy_under_noise(network, [0, 0.01, 3], 20)
    assert (accuracy.sel(noise=0) == 1).all() and (accuracy.sel(noise=3) < 0.6).all()
    np.testing.assert_allclose(accuracy, answers.correct.groupby("context").mean())
    alone = rnn.hidden_activity(network, 20, noise=0.01)
    np.testing.assert_allclose(alone.report, answers.report.sel(noise=0.01), atol=0.01)
    (x,) = rnn.evaluation._inputs(network, balanced_trials(), [0.09], 0, Timing())
    spread = (x - signals.inputs(balanced_trials())).std(axis=(0, 1))
    np.testing.assert_allclose(spread, [0.01, *[0.09] * 8, 0.01, 0.01], rtol=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": 7}, r"no weights were kept at step 7. Choose from \[0, "),
        ({"noise": -1}, "noise: must be standard deviations"),
        ({"trials": 0}, "trials: must be"),
        ({"seed": -1}, "seed: must be"),
        ({"trials": Trials("R3", 0, 0)}, "unknown context 'R3'"),
    ],
)
def test_bad_evaluation_options(network, options, message):
    with pytest.raises(InputError, match=message):
        rnn.hidden_activity(network, **options)
