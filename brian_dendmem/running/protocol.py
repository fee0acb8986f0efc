"""The protocol that users hold: read it, write it, check it and run it."""

import math
import secrets
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import PrivateAttr

from brian_dendmem.builtin import builtin_files, file_or_builtin
from brian_dendmem.codegen.cuda_toolkit import Gpu, find_toolkit
from brian_dendmem.errors import InputError, at_least, under, unknown
from brian_dendmem.parameters.frozen import plain
from brian_dendmem.protocols.description import Description
from brian_dendmem.protocols.overrides import overridden
from brian_dendmem.protocols.plan import Plan
from brian_dendmem.protocols.presets import choose_model
from brian_dendmem.protocols.task import own_key
from brian_dendmem.protocols.yaml_io import Places, read_file, read_mapping, to_text
from brian_dendmem.result_files import as_path, open_result
from brian_dendmem.running import cache, results, stores
from brian_dendmem.running.executors import execute
from brian_dendmem.running.job import BACKENDS, Job
from brian_dendmem.running.toolchain import NO_COMPILER, compiler_identity, usable_gpu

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
        self._plan()

    def _plan(self) -> Plan:
        """The checked plan. It is made anew if a mapping in the protocol was changed in place."""
        document = self.plain()
        if self._planned is None or self._planned[0] != document:
            try:
                plan = Plan(Description.model_construct(**dict(self)))
                plan.check()
            except InputError as error:
                key = own_key(error.key) if self.task else error.key
                raise InputError(error.problem, key, error.place) from None
            self._planned = document, plan
        return self._planned[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Protocol) and self.plain() == other.plain()

    @classmethod
    def from_yaml(cls, source: PathLike, changes: Mapping[str, Any] | None = None) -> Self:
        """Read a YAML file, or a built-in protocol by its name. For `changes`, see `changed`."""
        path = file_or_builtin(source, builtin_files("protocols"), "built-in protocol")
        return cls._from_document(*read_file(path), path.parent, changes)

    @classmethod
    def from_result(
        cls, result: "PathLike | xr.Dataset", changes: Mapping[str, Any] | None = None
    ) -> Self:
        """The protocol that made a result, with its seed."""
        if isinstance(result, str | Path):
            with open_result(result) as opened:
                text, source = opened.attrs["protocol"], str(result)
        else:
            text, source = result.attrs["protocol"], "result"
        return cls._from_document(*read_mapping(text, source, Path()), Path(), changes)

    @classmethod
    def _from_document(
        cls,
        document: dict[str, Any],
        places: Places,
        folder: Path,
        changes: Mapping[str, Any] | None,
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
            protocol = cls(**document)
        protocol._places = places
        return protocol

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some keys changed, as in ``{"trials": 10, "epochs.delay.noise": 5}``."""
        document = {**self.plain(), "model": {"preset": self.model.cls, **self.model.values}}
        places = Places(self._places.source, dict(self._places.lines))
        return self._from_document(document, places, Path(), changes)

    def to_yaml(self, path: PathLike | None = None) -> str:
        """The protocol as YAML, also written to `path` if one is given."""
        text = to_text(self.plain())
        if path is not None:
            as_path(path).write_text(text, encoding="utf-8")
        return text

    def resolved(self, seed: int) -> str:
        """The protocol as YAML, with the seed, the step and the model's defaults written out."""
        cls, given = self.model
        defaults = {
            name: plain(field.default)
            for name, field in cls.Parameters.model_fields.items()
            if not (field.is_required() or field.default_factory or field.default is None)
            and name not in self.sweep
        }
        model = {"preset": cls.preset, **defaults, **given}
        dt = plain(cls.default_dt) if self.dt is None else self.dt
        document = {**self.plain(), "model": model, "seed": seed, "dt": dt}
        return to_text({key: document[key] for key in type(self).model_fields if key in document})

    def summary(self) -> str:
        """The work that a run would do, and the size of its result."""
        plan = self._plan()
        conditions = plan.conditions
        axes = " x ".join(f"{name} ({len(values)})" for name, values in conditions.axes.items())
        leading = (*conditions.axes, "trial")
        size = conditions.runs * plan.trial_bytes / 1e6
        return "\n".join(
            [
                f"Model:      {plan.model.preset}",
                f"Conditions: {conditions.count:,}{axes and ' = ' + axes}",
                f"Trials:     {conditions.trials:,} each, {conditions.runs:,} in all",
                f"Time:       {plan.total_steps * plan.dt:g} s in {len(plan.slots):,} epoch(s), "
                f"{plan.total_steps:,} steps of {plan.dt * 1e3:g} ms",
                f"Work:       {conditions.runs * plan.neuron_steps:.3g} neuron-steps",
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
    ) -> "xr.Dataset":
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
        how: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "progress": progress}
        if output is None:
            return self._simulate(None, backend, batch, **how)
        self.write(output, backend=backend, overwrite=overwrite, batch=batch, **how)
        return open_result(output)

    def write(
        self,
        output: PathLike,
        *,
        backend: str | None = None,
        overwrite: bool = False,
        batch: int | None = None,
        **how: Any,
    ) -> None:
        """As `run` with an output file, but without opening the result."""
        output = as_path(output)
        output = output.resolve() if output.is_symlink() else output
        with stores.workspace(output, overwrite) as folder:
            self._simulate((output, folder), backend, batch, **how)

    def build_for_gpu(self, compute_capability: float) -> list[Path]:
        """Compile for a GPU that is not here, such as 8.0 for an A100. Gives the builds."""
        if not 5 <= compute_capability < 20:
            raise InputError("must be such as 7.5, 8.0 or 9.0", ("compute_capability",))
        find_toolkit()
        job = Job(self._plan(), "cuda", gpu=Gpu("", float(compute_capability), math.inf))
        try:
            return job.build()
        finally:
            job.interrupt()

    def _simulate(
        self, paths: tuple[Path, Path] | None, backend: str | None, batch: int | None, **how: Any
    ) -> Any:
        if batch is not None:
            at_least(1, batch=batch)
        backend = _chosen(backend, local=how.get("scheduler") is None)
        if backend == "cuda" and how.get("scheduler") is None:
            how["workers"] = how.get("workers") or 1
        seed = secrets.randbits(32) if self.seed is None else self.seed
        store: stores.MemoryStore | stores.DiskStore
        with _located(self._places):
            plan = self._plan()
            if paths is None:
                store = stores.MemoryStore(plan.seeded(seed))
            else:
                folder = paths[1] / self._identity(plan, backend)
                seed = stores.remembered_seed(folder, seed)
                store = stores.DiskStore(plan.seeded(seed), folder, paths[0])
            plan = store.plan
            job = Job(plan, backend, batch, into=store.rows)
            execute(job, store.missing, plan.conditions.runs, store.keep, **how)
        return store.finish(results.labels(plan, self.resolved(seed), backend))

    def _identity(self, plan: Plan, backend: str) -> str:
        """Equal only for runs whose chunks can be mixed."""
        equations = sorted(map(str, plan.equations(plan.first_parameters).values()))
        text = self.resolved(-1 if self.seed is None else self.seed)
        methods = cache.class_digest(plan.model, plan.model.Parameters)
        return cache.digest(text, backend, cache.package_digest(), equations, methods)


def _chosen(backend: str | None, local: bool) -> str:
    if backend is not None and backend not in BACKENDS:
        raise unknown("backend", backend, BACKENDS, ("backend",))
    if backend == "cuda" and local:
        with under("backend"):
            usable_gpu()
    if backend in ("numpy", "cuda") or not local or compiler_identity():
        return backend or "cpp"
    if backend is not None:
        raise InputError(f"{NO_COMPILER} The numpy backend needs none.", ("backend",))
    warnings.warn(f"Running on numpy, which is much slower: {NO_COMPILER}", stacklevel=4)
    return "numpy"


@contextmanager
def _located(places: Places) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise places.locate(error) from None
