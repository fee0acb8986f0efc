"""How many processors a task may use."""

import os


def allowed_cpus() -> int:
    """The processors that affinity, the container and SLURM leave to this process."""
    from joblib import cpu_count

    granted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE") or ""
    return max(1, min(cpu_count(), int(granted))) if granted.isdecimal() else cpu_count()
