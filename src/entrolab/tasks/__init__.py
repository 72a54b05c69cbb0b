"""One LightningModule per problem. Each also works in a Trainer of your own."""

from importlib import import_module
from typing import Any


def task_class(command: str) -> Any:
    """The task of a command: ``inner-bound`` is ``tasks.inner_bound.InnerBoundTask``."""
    module = import_module(f"{__name__}.{command.replace('-', '_')}")
    return getattr(module, command.title().replace("-", "") + "Task")
