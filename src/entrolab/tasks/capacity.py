"""The capacity region of a multiple access channel."""

from typing import Any

from entrolab.tasks.capacity_exact import ExactCapacityTask
from entrolab.tasks.capacity_sampled import SampledCapacityTask


def CapacityTask(**arguments: Any) -> ExactCapacityTask | SampledCapacityTask:
    """The task for the ``estimator`` among ``arguments``, which are those of the command."""
    exact = arguments.get("estimator") == "exact"
    return (ExactCapacityTask if exact else SampledCapacityTask)(**arguments)
