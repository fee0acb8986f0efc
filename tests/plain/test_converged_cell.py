"""At its default step, the spiking cell has the rates and thresholds of a converged run."""

import numpy as np
import pytest
from plain.test_plain_cell import WithH
from support import run

STEPS = "0.25 ms", "0.01 ms"
WITH_H = {"preset": WithH, "g_h": "0.05 uS/mm**2"}
each_model = pytest.mark.parametrize(
    "model", [{"preset": "spiking-autapse"}, WITH_H], ids=["", "h"]
)


@each_model
def test_rates_of_memories(model):
    def rates(dt):
        epochs = [{"duration": "400 ms", "stimulus": {"rate": "f * Hz"}}, {"duration": "1.2 s"}]
        keys = {"sweep": {"f": [22, 32, 47, 90]}, "record": {"quantities": ["spike_times"]}}
        times = run(model=model, dt=dt, epochs=epochs, **keys).spike_times
        late = times.where(times > 0.9)
        return ((late.count("spike") - 1) / (late.max("spike") - late.min("spike"))).to_numpy()

    coarse, fine = map(rates, STEPS)
    np.testing.assert_allclose(coarse, fine, rtol=1e-3)
    assert len(np.unique(fine.round())) > 1


@each_model
def test_rates_under_the_same_poisson_trains(model):
    def counts(dt):
        epochs = {"duration": "2 s", "stimulus": {"rate": "150 Hz", "poisson": True}}
        keys = {"seed": 1, "trials": 32, "record": {"quantities": ["spike_times"]}}
        return run(model=model, dt=dt, epochs=epochs, **keys).spike_times

    coarse, fine = map(counts, STEPS)
    assert int(coarse.count()) == pytest.approx(int(fine.count()), rel=1e-3)
    assert np.median(abs(coarse[:, :50] - fine[:, :50])) < 2e-5


@each_model
def test_thresholds(model):
    """A converged run brackets each threshold within 0.1 Hz of where the default step has it."""

    def ups(dt, rates):
        train = {"rate": "f * Hz", "target": "dendrites"}
        epochs = [{"duration": "100 ms"}, {"duration": "700 ms", "stimulus": train}]
        keys = {"sweep": {"f": rates.tolist()}, "record": {"epoch_ends": ["n_up"]}}
        result = run(model={**model, "autapse": False}, dt=dt, epochs=epochs, **keys)
        return result.n_up_end[:, 0, -1]

    rates = np.arange(5, 70, 0.05)
    coarse = ups(STEPS[0], rates).to_numpy()
    for level in (1, 5, 10):
        first = np.argmax(coarse >= level)
        fine = ups(STEPS[1], rates[[first - 3, first + 2]])
        assert first > 3 and fine[0] < level <= fine[1]
