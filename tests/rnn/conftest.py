import pytest

# Small enough to train in a second, and still able to learn the task.
SMALL = {"units": 24, "batch": 16, "learning_rate": 0.01, "checkpoints": 6}


@pytest.fixture(scope="session")
def small():
    return dict(SMALL)


@pytest.fixture(scope="session")
def network():
    from brian_dendmem.rnn import train

    return train(**SMALL, continue_to=600)


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    """Rich, lazy and two-head networks, two seeds of each."""
    from brian_dendmem.rnn import Sweep, train

    folder = tmp_path_factory.mktemp("networks")
    sweep = Sweep(**SMALL, gain=[1, 2], seed=[0, 1], comparison={"steps": 600}, max_overlap=0.05)
    for settings in sweep.networks():
        train(settings).save(folder / f"{settings.name}.nc")
    return folder
