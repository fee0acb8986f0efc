"""How many processors, and how much memory, a task may use."""

import os
from contextlib import suppress
from pathlib import Path

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_MEMORY_LIMITS = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # versions 2 and 1


def allowed_cpus() -> int:
    """The processors that affinity, the container and SLURM leave to this process."""
    from joblib import cpu_count

    granted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE") or ""
    return max(1, min(cpu_count(), int(granted))) if granted.isdecimal() else cpu_count()


def allowed_memory() -> int:
    """The bytes that the computer, the container and SLURM leave to this process."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controller, own = line.split(":", 2)
        if name := _MEMORY_LIMITS.get(controller):
            # SLURM sets the limit on the job, some levels above the process's own group.
            for group in (Path(own), *Path(own).parents):
                with suppress(OSError, ValueError):  # "max" is no limit
                    limits.append(int(Path(f"{_CGROUPS}/{controller}{group}", name).read_text()))
    return min(limits)
