"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# The limit, the use, and the line of memory.stat for the file cache that would be given back.
_VERSION_2 = "memory.max", "memory.current", "inactive_file"
_VERSION_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"


def free_memory(root: Path = Path("/")) -> int:
    """In bytes. A container or a batch job may be capped below the machine by its cgroups."""
    return min([psutil.virtual_memory().available, *_room_in_cgroups(root)])


def _room_in_cgroups(root: Path) -> Iterator[int]:
    """In the process's own, and in each above it: SLURM sets its limit on the job's."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit, use, cache = _VERSION_1 if controllers else _VERSION_2
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / group
            with suppress(OSError, ValueError):  # not mounted here, or a limit of "max"
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield max(0, room + int(counts.get(cache, 0)))
