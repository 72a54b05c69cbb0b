"""The run folder. A file in it is always whole: the old version or the new."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import yaml
from filelock import FileLock, Timeout

from entrolab.errors import InputError
from entrolab.information.vectors import Array

FORMAT = 1
RESULT, CONFIG, WITNESS, METRICS = "result.json", "config.yaml", "witness.npz", "metrics.csv"
CHECKPOINT = "checkpoints/last.ckpt"
_LOCK = ".lock"
_QUICK_BYTES = 2**26  # more would take seconds to compress


def require_unused(folder: Path) -> None:
    """A run that was killed before its first checkpoint has left nothing to keep."""
    leftovers = {
        folder / name for name in (_LOCK, Path(CHECKPOINT).parent, f"{CHECKPOINT}.partial")
    }
    if folder.exists() and not (folder.is_dir() and all(p in leftovers for p in folder.rglob("*"))):
        resume = f", or continue it with: entrolab resume {folder}" * (folder / CHECKPOINT).exists()
        raise InputError(
            f"{folder} already exists and is not overwritten; choose another --out{resume}"
        )


def fingerprints(files: Iterable[Path]) -> dict[str, str]:
    """The SHA-256 of each file that exists, by its absolute name."""
    found = {}
    for path in files:
        with suppress(OSError), path.open("rb") as file:
            found[str(path.resolve())] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create the folder if need be and be its only writer. The lock dies with the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by another entrolab process") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
    with lock:
        yield


def write(folder: Path, files: Mapping[str, Any]) -> None:
    """Write each file by its suffix (text and bytes as they are), then move all into place."""
    staged = {folder / f"{name}.partial": folder / name for name in files}
    try:
        for (partial, path), content in zip(staged.items(), files.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                _encode(path.suffix, content, file)
                file.flush()
                os.fsync(file.fileno())
        for partial, path in staged.items():
            partial.replace(path)
    finally:
        for partial in staged:
            partial.unlink(missing_ok=True)


def _encode(suffix: str, content: Any, file: IO[bytes]) -> None:
    if isinstance(content, bytes | memoryview):
        file.write(content)
    elif isinstance(content, str):
        file.write(content.encode())
    elif suffix == ".npz":
        large = sum(np.asarray(array).nbytes for array in content.values()) > _QUICK_BYTES
        (np.savez if large else np.savez_compressed)(file, **content)
    elif suffix == ".yaml":
        file.write(yaml.safe_dump(content, sort_keys=False, allow_unicode=True).encode())
    else:
        file.write(json.dumps(content, indent=1).encode() + b"\n")


def read_result(folder: Path) -> dict[str, Any]:
    path = folder / RESULT
    if not path.is_file():
        if (folder / CHECKPOINT).is_file():
            raise InputError(
                f"{folder} has no result yet; continue it with: entrolab resume {folder}"
            )
        raise InputError(f"{folder} is not a run folder: it has no {RESULT}")
    try:
        result = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    require_known_format(result, path)
    return result


def require_known_format(record: Any, path: Path) -> None:
    found = record.get("format") if isinstance(record, dict) else None
    if found != FORMAT:
        raise InputError(f"{path} has format {found}; this entrolab reads format {FORMAT}")


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of an .npz file, or that of an .npy file under the name ``""``. Never a pickle."""
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        with loaded:
            return dict(loaded)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zipfile.zlib.error):  # type: ignore[attr-defined]
        raise InputError(f"{path} is damaged, or is not a NumPy file of numbers") from None


def read_array(path: Path) -> Array:
    """The one array of an .npy or .npz file."""
    arrays = read_arrays(path)
    if len(arrays) != 1:
        raise InputError(f"{path} must hold one array, not {len(arrays)}: {', '.join(arrays)}")
    return arrays.popitem()[1]


def as_bytes(plain: Any) -> Any:
    """JSON in an array, which both .npz files and checkpoints hold without a pickle."""
    return np.frombuffer(json.dumps(plain).encode(), np.uint8)


def from_bytes(array: Any) -> Any:
    return json.loads(array.tobytes())
