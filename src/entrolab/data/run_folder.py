"""The run folder. A file in it is always whole: the old version or the new."""

import errno
import hashlib
import json
import os
import zipfile
import zlib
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
PREVIOUS_CHECKPOINT = "checkpoints/previous.ckpt"
ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
MOST_ARRAY_BYTES = 2**32  # unpacked
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LOCK = ".lock"
_QUICK_BYTES = 2**26  # more would take seconds to compress


def require_unused(folder: Path) -> None:
    """A run that was killed before its first checkpoint has left nothing to keep."""
    leftovers = {
        folder / name for name in (_LOCK, Path(CHECKPOINT).parent, f"{CHECKPOINT}.partial")
    }
    if folder.exists() and not (folder.is_dir() and all(p in leftovers for p in folder.rglob("*"))):
        advice = "choose another --out"
        if (folder / CHECKPOINT).exists():
            advice += f", or continue it with: entrolab resume {folder}"
        raise InputError(f"{folder} already exists and is not overwritten; {advice}")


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
    except OSError as error:
        if error.errno in DISK_FULL:
            raise OSError(error.errno, f"cannot write: {error.strerror}", str(folder)) from None
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
    finally:
        for partial in staged:
            with suppress(OSError):
                partial.unlink()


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
    except (ValueError, OSError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    require_known_format(result, path)
    return result


def require_known_format(record: Any, path: Path) -> None:
    found = record.get("format") if isinstance(record, dict) else None
    if found != FORMAT:
        raise InputError(f"{path} has format {found}; this entrolab reads format {FORMAT}")


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of an .npz or .mat file, or that of an .npy file under ``""``. Never a pickle."""
    try:
        return _matlab_arrays(path) if path.suffix.lower() == ".mat" else _numpy_arrays(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or is not a NumPy file of numbers") from None


def _numpy_arrays(path: Path) -> dict[str, Array]:
    # A map fails at once on a header that promises more than the file holds.
    loaded = np.load(path, allow_pickle=False, mmap_mode="r")
    if isinstance(loaded, np.ndarray):
        _require_modest(path, loaded.nbytes)
        return {"": np.array(loaded, loaded.dtype.newbyteorder("="))}
    with loaded:
        _require_modest(path, sum(part.file_size for part in loaded.zip.infolist()))
        arrays = {name: np.asarray(array) for name, array in loaded.items()}
    return {name: np.asarray(a, a.dtype.newbyteorder("=")) for name, a in arrays.items()}


def _matlab_arrays(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        with path.open("rb") as file:
            variables = loadmat(file, spmatrix=False)
    except OSError:
        raise
    except Exception:  # SciPy raises many kinds
        raise InputError(f"{path} is damaged, or is not a .mat file saved with -v7") from None
    return {name: array for name, array in variables.items() if not name.startswith("__")}


def _require_modest(path: Path, size: int) -> None:
    if size > MOST_ARRAY_BYTES:
        raise InputError(f"{path} holds more than the limit of {MOST_ARRAY_BYTES // 2**30} GiB")


def saved_copy(source: Any, mark: str) -> dict[str, Array] | None:
    """The arrays of a run's own copy of its input, which has one named ``mark``."""
    is_archive = isinstance(source, str | Path) and Path(source).suffix == ".npz"
    arrays = read_arrays(Path(source)) if is_archive else {}
    return arrays if mark in arrays else None


def read_array(path: Path) -> Array:
    """The one array of a file."""
    arrays = read_arrays(path)
    if len(arrays) != 1:
        raise InputError(f"{path} must hold one array, not {len(arrays)}: {', '.join(arrays)}")
    return arrays.popitem()[1]


def as_bytes(plain: Any) -> Any:
    """JSON in an array, which both .npz files and checkpoints hold without a pickle."""
    return np.frombuffer(json.dumps(plain).encode(), np.uint8)


def from_bytes(array: Any) -> Any:
    return json.loads(array.tobytes())
