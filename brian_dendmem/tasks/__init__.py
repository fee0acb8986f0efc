"""The Remember-1st/Remember-2nd task."""

from brian_dendmem.tasks.remember import (
    CONDITIONS,
    CONTEXTS,
    EPOCHS,
    FIRST_LOCATIONS,
    MEMORY_EPOCHS,
    PAIRS,
    SECOND_LOCATIONS,
    SHARED_LOCATIONS,
    STIMULI,
    TIMING,
    TOLERANCE,
    Timing,
    Trials,
    angular_difference,
    balanced_trials,
    decoding_floor,
)

__all__ = [
    "CONDITIONS",
    "CONTEXTS",
    "EPOCHS",
    "FIRST_LOCATIONS",
    "MEMORY_EPOCHS",
    "PAIRS",
    "SECOND_LOCATIONS",
    "SHARED_LOCATIONS",
    "STIMULI",
    "TIMING",
    "TOLERANCE",
    "Timing",
    "Trials",
    "angular_difference",
    "balanced_trials",
    "decoding_floor",
]
