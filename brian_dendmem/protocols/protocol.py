"""The protocol that users hold: read it, write it, check it and run it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import PrivateAttr

from brian_dendmem.builtin import builtin_files, file_or_builtin
from brian_dendmem.codegen.cuda_toolkit import Gpu, find_toolkit
from brian_dendmem.engine.builder import Builder
from brian_dendmem.engine.makers import is_class
from brian_dendmem.engine.pool import EnginePool
from brian_dendmem.errors import InputError, shorten, under
from brian_dendmem.parameters.frozen import plain
from brian_dendmem.protocols import results
from brian_dendmem.protocols.arguments import written_defaults
from brian_dendmem.protocols.checks import check
from brian_dendmem.protocols.description import Description
from brian_dendmem.protocols.job import Job
from brian_dendmem.protocols.overrides import overridden
from brian_dendmem.protocols.plan import Plan
from brian_dendmem.protocols.presets import choose_model
from brian_dendmem.protocols.simulator import Simulator
from brian_dendmem.protocols.yaml_io import Places, read_file, read_mapping, to_text
from brian_dendmem.result_files import as_path, open_result

if TYPE_CHECKING:
    import xarray as xr

PathLike = str | Path


class Protocol(Description):
    """An experiment: a model, its epochs, a sweep and what to record. See `Description`.

    Its values are checked when it is made.

    Examples
    --------
    >>> cue = Epoch(duration="1 s", stimulus=Stimulus(amplitude="A", location=180))
    >>> protocol = Protocol(model="ring", sweep={"A": [8, 16]}, epochs=[cue, Epoch(duration="1 s")])
    >>> result = protocol.run()
    """

    _places: Places = PrivateAttr(default_factory=Places)
    _planned: tuple[dict[str, Any], Plan] | None = PrivateAttr(None)

    def __init__(self, /, **values: Any) -> None:
        super().__init__(**values)
        self.plan()

    def __getstate__(self) -> dict[Any, Any]:
        state = super().__getstate__()
        return {**state, "__pydantic_private__": {"_places": self._places, "_planned": None}}

    def plan(self, builder: Builder | None = None) -> Plan:
        """The checked plan. It is made anew if a mapping in the protocol was changed in place."""
        if self._planned is None or self._planned[0] != self.plain():
            description = Description.model_construct(self.model_fields_set, **dict(self))
            try:
                plan = Plan(description, self.seed or 0, builder)
                check(plan)
            except InputError as error:
                key = (
                    description.schedule().key(error.key)
                    if error.key[:1] == ("epochs",)
                    else error.key
                )
                raise InputError(error.problem, key, error.place) from None
            self._planned = self.plain(), plan
        return self._planned[1]

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Give an error in the block the file and line of its key."""
        with _located(self._places):
            yield

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Protocol) and self.plain() == other.plain()

    @classmethod
    def from_yaml(cls, source: PathLike, changes: Mapping[str, Any] | None = None) -> Self:
        """Read a YAML file, or a built-in protocol by its name. For `changes`, see `changed`."""
        path = file_or_builtin(source, builtin_files("protocols"), "built-in protocol")
        return cls._from_document(*read_file(path), path.parent, changes)

    @classmethod
    def from_result(
        cls, result: PathLike | xr.Dataset, changes: Mapping[str, Any] | None = None
    ) -> Self:
        """The protocol that made a result, with its seed.

        A model of the user's own must still be what it was, unless `changes` name it anew.
        """
        if isinstance(result, str | Path):
            with open_result(result) as opened:
                stored, source = opened.attrs, str(result)
        else:
            stored, source = result.attrs, "result"
        document, places = read_mapping(stored["protocol"], source, Path())
        if not {"model", "model.preset", "preset"} & set(changes or ()):
            protocol = cls._from_document(document, places, Path(), None)
            if "equations" in stored and not protocol.model.is_preset:
                _refuse_another_model(protocol, stored["equations"], source)
            if not changes:
                return protocol
        return cls._from_document(document, places, Path(), changes)

    @classmethod
    def _from_document(
        cls,
        document: dict[str, Any],
        places: Places,
        folder: Path,
        changes: Mapping[str, Any] | None,
        builder: Builder | None = None,
    ) -> Self:
        document = overridden(document, changes or {}, places)
        with _located(places):
            cls.refuse_unknown(document)
            if "model" in document:
                with under("model"):
                    document = {
                        **document,
                        "model": choose_model(document["model"], folder, places),
                    }
            protocol = cls.__new__(cls)
            Description.__init__(protocol, **document)
            protocol.plan(builder)
        protocol._places = places
        return protocol

    def changed(self, changes: Mapping[str, Any], builder: Builder | None = None) -> Self:
        """A copy with some keys changed, as in ``{"trials": 10, "epochs.delay.noise": 5}``."""
        document = {**self.plain(), "model": {"preset": self.model.maker, **self.model.values}}
        places = Places(self._places.source, dict(self._places.lines))
        return self._from_document(document, places, Path(), changes, builder)

    def to_yaml(self, path: PathLike | None = None) -> str:
        """The protocol as YAML, also written to `path` if one is given."""
        text = to_text(self.plain())
        if path is not None:
            as_path(path).write_text(text, encoding="utf-8")
        return text

    def resolved(self, seed: int) -> str:
        """The protocol as YAML, with the seed, the step and the model's defaults written out."""
        maker, document = self.model.maker, {**self.plain(), "seed": seed}
        given = document["model"] if self.model.values else {}
        defaults = {k: v for k, v in written_defaults(maker).items() if k not in self.sweep}
        document["model"] = {"preset": self.model.name, **defaults, **given}
        if is_class(maker) and not maker.has_own_init():
            document.setdefault("dt", plain(maker.default_dt))
        return to_text({key: document[key] for key in type(self).model_fields if key in document})

    def summary(self) -> str:
        """The work that a run would do, and the size of its result."""
        plan = self.plan()
        runs = plan.runs
        axes = " x ".join(f"{name} ({len(axis.values)})" for name, axis in runs.axes.items())
        leading = (*runs.axes, "trial")
        size = runs.count * plan.trial_bytes / 1e6
        neurons, synapses = plan.first_start.build.size
        work = runs.count * plan.mean_length * neurons
        return "\n".join(
            [
                f"Model:      {self.model.name}",
                f"Conditions: {runs.conditions:,}{axes and ' = ' + axes}",
                f"Trials:     {runs.trials:,} each, {runs.count:,} in all",
                f"Time:       {plan.total_steps * plan.dt:g} s in {len(plan.slots):,} epoch(s), "
                f"{plan.total_steps:,} steps of {plan.dt * 1e3:g} ms",
                f"Work:       {work:.3g} neuron-steps"
                + f", {synapses:,} synapses" * bool(synapses),
                f"Result:     {size:,.{1 if size > 1 else 3}f} MB",
                *(f"  {each.name} ({', '.join(leading + each.dims)})" for each in plan.outputs),
            ]
        )

    def run(
        self,
        output: PathLike | None = None,
        *,
        backend: str | None = None,
        workers: int | None = None,
        scheduler: Any = None,
        overwrite: bool = False,
        progress: bool = True,
        batch: int | None = None,
    ) -> xr.Dataset:
        """Simulate every trial of every condition.

        Parameters
        ----------
        output
            A NetCDF file to write. Finished work then survives an interruption, and the same call
            resumes it. Without one, the result is held in memory.
        backend
            ``"cpp"``, ``"cuda"``, ``"cython"`` or ``"numpy"``. The default is C++, or numpy,
            with a warning, where there is no compiler.
        workers
            Processes on this computer; by default one for each core that may be used.
        scheduler
            A Dask client, cluster or scheduler address, in place of local workers.
        batch
            Trials side by side in one process. It changes the speed, never the numbers.
        """
        how = {"backend": backend, "workers": workers, "scheduler": scheduler, "batch": batch}
        with self.simulator(**how) as simulator:
            if output is None:
                return simulator.run(progress=progress)
            simulator.write(output, overwrite, progress)
        return open_result(output)

    def simulator(self, **how: Any) -> Simulator:
        """Something that runs the protocol again and again, and keeps its programs alive.

        `how` takes the `backend`, `workers`, `scheduler` and `batch` of `run`.

        Examples
        --------
        >>> with protocol.simulator() as simulator:
        ...     results = [simulator.run({"T_up": T_up}) for T_up in (6, 8)]
        """
        return Simulator(self, **how)

    def build_for_gpu(self, compute_capability: float) -> list[Path]:
        """Compile for a GPU that is not here, such as 8.0 for an A100. Gives the builds."""
        if not 5 <= compute_capability < 20:
            raise InputError("must be such as 7.5, 8.0 or 9.0", ("compute_capability",))
        find_toolkit()
        job = Job(
            self.plan(), EnginePool("cuda", 0), gpu=Gpu("", float(compute_capability), math.inf)
        )
        try:
            return job.compile()
        finally:
            job.interrupt()


def _refuse_another_model(protocol: Protocol, stored: str, source: str) -> None:
    then, now = stored.split("\n"), results.equations(protocol.plan()).split("\n")
    for old, new in zip_longest(then, now, fillvalue="nothing"):
        if old != new:
            name = protocol.model.name
            raise InputError(
                f"was made by another {name}: it had '{shorten(old.strip())}' where there is now "
                f"'{shorten(new.strip())}'. Use the model as it was, which the result's attribute "
                f"equations describes; or, to run the new one, add --set preset={name}.",
                place=source,
            )


@contextmanager
def _located(places: Places) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise places.locate(error) from None
