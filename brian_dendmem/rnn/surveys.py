"""The paper's measures of many networks, each as one Dataset along `network`.

Every trial counts, right or wrong, and so does every network: see the `converged` variable.
The trials' noise follows each network's seed, so that its luck averages out across networks.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from brian_dendmem import analysis
from brian_dendmem.analysis.design import follows_paper
from brian_dendmem.errors import InputError
from brian_dendmem.progress import progress_bar
from brian_dendmem.rnn import evaluation
from brian_dendmem.rnn.network import Network, overview
from brian_dendmem.rnn.settings import RICH_GAIN
from brian_dendmem.tasks import TIMING, angular_difference

SPLITS = 3  # for each network; the means are also over networks
AMPLIFICATION = 10
_ERROR_EDGES = np.arange(-185, 186, 10)


def survey_codes(
    networks: Sequence[Network],
    splits: int = SPLITS,
    *,
    recipe: str = "default",
    workers: int | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """What each network represents at its stop (Fig. 4).

    It holds the variables of `decode` and `template_similarity`, `dimension`, `rdm`, and
    `variance_explained` by the contexts' three common components. By context and stimulus
    in delay 2, `amplitude` is the root mean square length of a location's effect, and
    `amplified` the accuracy once the activity is multiplied by ten.
    """
    how = {"errors": True, "recipe": recipe}

    def measure(network: Network) -> xr.Dataset:
        seed = network.settings.seed
        activity = evaluation.hidden_activity(network, seed=seed)
        late = activity.sel(time=slice(*TIMING.bounds("delay2")))
        louder = late.copy(data=AMPLIFICATION * late.to_numpy())
        amplified = analysis.decode(louder, splits, seed=seed, workers=workers, **how).temporal
        betas = analysis.beta_space(late, penalty=0, **how).beta
        squares = (betas**2).sum("unit").mean("delay_time").groupby("regressor_stimulus").mean()
        return _code(activity, splits, recipe, seed, workers).assign(
            amplified=amplified.mean("time"),
            amplitude=np.sqrt(squares).rename(regressor_stimulus="stimulus"),
        )

    return _survey(networks, measure, progress)


def survey_learning(
    networks: Sequence[Network], *, recipe: str = "default", progress: bool = False
) -> xr.Dataset:
    """How the contexts' subspaces turn as each network learns (Fig. 5).

    The paper's recipe takes the angles in beta space.

    Returns
    -------
    Dataset
        - `step`, `accuracy` (context) and `rotation` (epoch), by `checkpoint` up to the stop.
          They are padded with NaN where a network has fewer checkpoints than others.
        - `rotation_before` and `rotation_after` (epoch): at step 0 and at the stop.
        - `correlation` (context, epoch) of accuracy and rotation, once the step is regressed out.
    """
    return _survey(networks, partial(_learning, recipe=recipe), progress)


def survey_architectures(
    networks: Sequence[Network],
    splits: int = SPLITS,
    *,
    recipe: str = "default",
    workers: int | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """The cost and the robustness of Overwrite and two-head networks of one gain.

    Returns
    -------
    Dataset
        By `training`, which is "own stop" and, if all were continued to one step, "equal": that
        `step`, `energy`, `dimension`, template `fit` and `accuracy` (noise, context). At the
        highest noise, by context: the mean `attraction` in degrees, the share of `errors` in
        bins of `error`, and `accuracy_by_distance` between target and distractor.
    """
    chosen = comparable(networks)
    ends = {network.settings.continue_to for network in chosen}
    steps: dict[str, int | None] = {"own stop": None}
    if len(ends) == 1 and (end := ends.pop()) and all(end in n.checkpoints for n in chosen):
        steps["equal"] = end

    def measure(network: Network) -> xr.Dataset:
        found = [_trade_off(network, step, splits, recipe, workers) for step in steps.values()]
        return _stacked(found, "training").assign_coords(training=list(steps))

    return _survey(chosen, measure, progress)


def comparable(networks: Sequence[Network]) -> list[Network]:
    """The networks at the gain, nearest the paper's 1, that has both one and two heads."""
    single = {n.settings.gain for n in networks if n.settings.architecture == "overwrite"}
    double = {n.settings.gain for n in networks if n.settings.architecture != "overwrite"}
    if not single & double:
        raise InputError(
            "no gain has both Overwrite and two-head networks. Train with a comparison, as the "
            "preset gru-quick does."
        )
    gain = min(sorted(single & double), key=lambda gain: abs(gain - RICH_GAIN))
    return [network for network in networks if network.settings.gain == gain]


def rdm_similarity(codes: xr.Dataset, rdm: xr.DataArray) -> xr.DataArray:
    """Pearson's r between each network's RDM in `codes` and another, such as a brain area's."""
    found = [analysis.rdm_correlation(own, rdm) for own in codes.rdm]
    return codes.stop_step.copy(data=found).rename("r")


def partial_correlation(a: np.ndarray, b: np.ndarray, control: np.ndarray) -> np.ndarray:
    """Pearson's r of each column of `a` with each of `b`, less their linear trends in `control`.

    It is NaN for a column that holds NaN, or of which nothing is left.
    """
    if len(control) < 4:  # one degree of freedom would make every r plus or minus one
        return np.full((a.shape[1], b.shape[1]), np.nan)
    design = np.column_stack([np.ones(len(control)), control])
    unit = []
    for columns in (a, b):
        rest = columns - design @ np.linalg.pinv(design) @ columns
        length = np.linalg.norm(rest, axis=0)
        unit.append(rest / np.where(length > 1e-9 * np.abs(columns).max(axis=0), length, np.nan))
    return unit[0].T @ unit[1]


def _code(
    activity: xr.DataArray, splits: int, recipe: str, seed: int, workers: int | None
) -> xr.Dataset:
    how = {"errors": True, "recipe": recipe}
    decoded = analysis.decode(activity, splits, seed=seed, workers=workers, **how)
    return decoded.merge(analysis.template_similarity(decoded), compat="override").assign(
        dimension=analysis.participation_ratio(activity, **how).sel(period="all", drop=True),
        rdm=analysis.rdm(activity, **how),
        variance_explained=analysis.rotation(activity, 0, **how).variance_explained,
    )


def _learning(network: Network, recipe: str) -> xr.Dataset:
    def angle(step: int) -> xr.DataArray:
        activity = evaluation.hidden_activity(network, 4, step=step, seed=network.settings.seed)
        if follows_paper(recipe):
            return analysis.beta_rotation(activity, errors=True, recipe=recipe)
        return analysis.rotation(activity, 0, errors=True).rotation_angle

    steps = [step for step in network.checkpoints if step <= network.stop_step]
    angles = list(map(angle, steps))
    rotation = xr.concat(angles, "checkpoint")
    accuracy = network.curves.accuracy.sel(step=steps).values
    correlation = partial_correlation(accuracy, rotation.values, np.array(steps))
    return xr.Dataset(
        {
            "step": ("checkpoint", steps),
            "rotation": rotation,
            "accuracy": (("checkpoint", "context"), accuracy),
            "rotation_before": angles[0],
            "rotation_after": angles[-1],
            "correlation": (("context", "epoch"), correlation),
        },
        {"checkpoint": np.arange(len(steps)), "context": network.curves.context},
    )


def _trade_off(
    network: Network, step: int | None, splits: int, recipe: str, workers: int | None
) -> xr.Dataset:
    seed = network.settings.seed
    answers = evaluation.responses(network, step=step, seed=seed)
    activity = evaluation.hidden_activity(network, step=step, seed=seed)
    return (
        _code(activity, splits, recipe, seed, workers)[["dimension", "fit"]]
        .assign(
            step=network.stop_step if step is None else step,
            energy=evaluation.activity_energy(network, step=step, seed=seed),
            accuracy=evaluation.accuracy_of(answers),
        )
        .assign(error_profile(answers.isel(noise=-1, drop=True)))
    )


def error_profile(answers: xr.Dataset) -> dict[str, xr.DataArray]:
    """`attraction`, `errors` and `accuracy_by_distance`, from `responses` at one noise level.

    The first two use the trials whose distractor lies to one side of the target, and count errors
    toward it as positive.
    """
    table = answers.to_dataframe()
    table["distance"] = np.abs(angular_difference(table.distractor, table.target))
    sided = table.dropna(subset="attraction").groupby("context").attraction
    counts = xr.DataArray(
        [np.histogram(errors, _ERROR_EDGES)[0] for _, errors in sided],
        {"context": list(sided.groups), "error": _ERROR_EDGES[1:] - 5},
    )
    return {
        "attraction": sided.mean().to_xarray(),
        "errors": counts / counts.sum("error"),
        "accuracy_by_distance": table.groupby(["context", "distance"]).correct.mean().to_xarray(),
    }


def _survey(
    networks: Sequence[Network], measure: Callable[[Network], xr.Dataset], progress: bool
) -> xr.Dataset:
    if not networks:
        raise InputError("is empty. Give at least one network.", ("networks",))
    found = []
    with progress_bar(len(networks), unit="networks", shown=progress) as advance:
        for network in networks:
            found.append(measure(network.load()))
            advance(1)
    labels = overview(networks)
    stacked = _stacked(found, "network").assign_coords(labels.coords).assign(labels.data_vars)
    return stacked.assign_coords(rich=stacked.gain <= RICH_GAIN)


def _stacked(parts: list[xr.Dataset], dim: str) -> xr.Dataset:
    return xr.concat(parts, dim, data_vars="all", coords="minimal", compat="override", join="outer")
