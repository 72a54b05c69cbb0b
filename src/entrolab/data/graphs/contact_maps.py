"""Hi-C maps: which layout a dump has, and where on its chromosome each bin lies."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from entrolab.data.graphs.edge_lists import from_edges
from entrolab.data.graphs.listings import Ids, Listing, is_index, require_listed
from entrolab.data.tables.cells import Table, key
from entrolab.data.tables.dialects import Intake, refuse_options
from entrolab.data.tables.margins import NO, TOP, YES, Choices, is_numbering
from entrolab.data.tables.readers import Reader
from entrolab.errors import Ambiguous, InputError
from entrolab.information.structure import Labels

LEAST_RESOLUTION = 100  # ids with a smaller common step are bin numbers, not positions
_LARGEST_POSITION = 1e18  # larger ones are cut down to it, so that they fit 64 bits
_MOST_VALUE_COLUMNS = 4  # in a dump, after those that place the contact
_CHROMOSOME = re.compile(r"chr\w+|\d{1,2}|[XYMZW]|MT|[IVX]+|\d[LR]|(NC|NW|scaffold)_[\w.]+", re.I)
_LOCUS = re.compile(r"(?:.*\|)?(?:([^|:]+?)[-:_])?(\d+)(?:-\d+)?")  # chr1-0, or a|b|chr1:1-10000
_COOLER = "chrom1", "start1", "end1", "chrom2", "start2", "end2"


class _Dump(NamedTuple):
    """The columns that place a contact, and what its positions are."""

    chromosomes: list[int]
    positions: list[int]
    ends: list[int]
    ids: Ids


# By the number of those columns.
_DUMPS = {
    6: _Dump(chromosomes=[0, 3], positions=[1, 4], ends=[2, 5], ids="starts"),  # cooler's
    4: _Dump(chromosomes=[0, 2], positions=[1, 3], ends=[], ids="midpoints"),  # Fit-Hi-C's
    3: _Dump(chromosomes=[0], positions=[1, 2], ends=[], ids="starts"),
}
_COOLER_DUMP = _DUMPS[len(_COOLER)]


@dataclass(frozen=True)
class Binning:
    """What the user says about the bins."""

    resolution: int | None = None  # the width of a bin, in base pairs
    start: int | None = None  # of the first bin, in base pairs
    first_bin: int | None = None  # the number of the first bin
    bins: object = None  # a BED file, or a table like one


def named_columns(table: Table) -> list[int] | None:
    """Those of a contact's two bins, if they have the names that cooler gives them."""
    keys = [key(title) for title in table.header or ()]
    return [keys.index(name) for name in _COOLER] if set(_COOLER) <= set(keys) else None


def dump_width(table: Table) -> int | None:
    """How many columns place a contact, if the table is a dump with chromosomes."""
    for width, dump in _DUMPS.items():
        if width <= table.width <= width + _MOST_VALUE_COLUMNS and _fits(table, dump):
            return width
    return None


def _fits(table: Table, dump: _Dump) -> bool:
    positions = table.values[TOP, dump.positions]
    if (positions % 1 != 0).any():
        return False
    names = table.labels(TOP, dump.chromosomes)
    if not all(_CHROMOSOME.fullmatch(name) for name in set(names.ravel())):
        return False
    if dump.ends and not (table.values[TOP, dump.ends] > positions).all():
        return False
    if names[0, 0].lower().startswith("chr"):
        return True
    # A name such as 1 or X may be a node's, so it must recur and the positions must be binned.
    steps = np.diff(positions.ravel()).clip(-_LARGEST_POSITION, _LARGEST_POSITION)
    binned = np.gcd.reduce(steps.astype(int)) >= LEAST_RESOLUTION
    return binned and 2 * len(set(names[:, 0])) <= len(names)


def from_dump(table: Table, weight: str | None, masked: bool) -> Listing:
    """One chromosome's contacts, with positions as ids. The options are those of ``from_edges``."""
    if named := named_columns(table):
        table = table.part(columns=[*named, *(j for j in range(table.width) if j not in named)])
        table.numbers(sorted(_COOLER_DUMP.positions + _COOLER_DUMP.ends))  # names a faulty cell
    if not (width := dump_width(table)):
        raise InputError(
            f"{table.source}: contacts are a chromosome and two positions, two of chromosome and "
            "position, or two of chromosome, start and end; and then a count"
        )
    dump = _DUMPS[width]
    chromosome = one_chromosome(table, dump.chromosomes)
    if width == 3 and len(table) > 2 and (table.values[1:, 1] == table.values[:-1, 2]).all():
        raise InputError(f"{table.source} is a BED list of bins; give it as --bins, beside the map")
    end = int(table.numbers(dump.ends).max()) if dump.ends else None
    pairs = table.part(columns=[*dump.positions, *range(width, table.width)])
    listing = from_edges(pairs, [0, 1], weight, masked)
    return replace(listing, chromosome=chromosome, ids=dump.ids, end=end)


def one_chromosome(table: Table, columns: list[int]) -> str:
    """The only name that these columns may hold, as a BED file can have it."""
    names = sorted(set(table.labels(columns=columns).ravel()))
    return re.sub(r"\s", "_", _only(names, table.source))


def _only(chromosomes: list[str], source: str) -> str:
    first, *others = chromosomes
    if others:
        raise InputError(
            f"{source} has the chromosomes {first} and {others[0]}; give one at a time"
        )
    return first


def with_spans(listing: Listing, spans: Table) -> Listing:
    """With its nodes placed by ``spans``, which has the chromosome, start and end of each."""
    starts, ends = spans.numbers([1, 2]).clip(-1, _LARGEST_POSITION).astype(np.int64).T
    if (ends <= starts).any() or starts[0] < 0 or (np.diff(starts) <= 0).any():
        raise InputError(f"{spans.source}: bins must be in order, each with a start before its end")
    listing = replace(listing, chromosome=one_chromosome(spans, [0]))
    if (starts[1:] == ends[:-1]).all():
        return replace(listing, bounds=[*starts.tolist(), int(ends[-1])], in_order=True)
    names = list(map(str, starts))  # some bins have been left out
    return replace(listing, names=names, in_order=False, ids="starts", end=int(ends[-1]))


def as_bins(listing: Listing, given: Binning, intake: Intake) -> Listing:
    """The nodes become all the bins of a stretch, in order and with their bounds."""
    if not listing.arcs.size:
        raise InputError(f"{listing.source} has no contacts")
    if listing.weights is not None and (masked := np.isnan(listing.weights)).any():
        notes = [*listing.notes, f"{masked.sum():,} masked entries count as empty"]
        listing = replace(listing.with_arcs(~masked), notes=notes)
    if given.bins is not None:
        refuse_options("a map with --bins", start=given.start, first_bin=given.first_bin)
        listing = _from_bed(listing, _BedReader(intake.for_another()).read(given.bins))
    elif listing.in_order and not listing.bounds:
        listing = _located_by_names(listing)
    if listing.in_order:
        refuse_options("a matrix", first_bin=given.first_bin)
        return _with_bounds(listing, given)
    if wrong := [name for name in listing.names if not is_index(name)]:
        raise InputError(
            f"{listing.source}: contiguous needs bin numbers or positions as ids, not {wrong[0]!r}"
        )
    ids = np.array(listing.names, np.int64)
    step = int(np.gcd.reduce(ids - ids.min()))
    if step >= LEAST_RESOLUTION:
        return _from_positions(listing, ids, step, given)
    if listing.ids in ("starts", "midpoints"):
        raise InputError(f"{listing.source} has positions that are not binned; bin them first")
    return _from_numbers(listing, ids, given)


def _with_bounds(listing: Listing, given: Binning) -> Listing:
    if listing.bounds:
        refuse_options("a map that gives its coordinates", start=given.start)
        width = listing.bounds[1] - listing.bounds[0]
        if given.resolution not in (None, width):
            raise InputError(f"resolution: the bins of {listing.source} are {width:,} wide")
        return listing
    if given.start and not given.resolution:
        raise InputError("start needs --resolution")
    start, step = given.start or 0, given.resolution or 1
    notes = list(listing.notes)
    if not given.resolution:
        notes.append("BED coordinates are bins, since there is no --resolution")
    bounds = [start + step * i for i in range(len(listing.names) + 1)]
    return replace(listing, bounds=bounds, notes=notes)


def _located_by_names(listing: Listing) -> Listing:
    """HOMER and others name a matrix's rows by their positions."""
    loci = [_LOCUS.fullmatch(name) for name in listing.names]
    starts = [int(locus[2]) for locus in loci if locus and is_index(locus[2])]
    if len(starts) < len(loci) or np.gcd.reduce(np.diff(starts)) < LEAST_RESOLUTION:
        return listing
    chromosome = _only(list(dict.fromkeys(locus[1] for locus in loci if locus)), listing.source)
    names = list(map(str, starts))
    return replace(listing, names=names, in_order=False, chromosome=chromosome)


def _from_positions(listing: Listing, positions: Labels, step: int, given: Binning) -> Listing:
    """``positions`` are the nodes' ids, in base pairs, which are multiples of ``step`` apart."""
    refuse_options("ids that are positions", first_bin=given.first_bin)
    if given.resolution:
        if step % given.resolution:
            raise InputError(f"resolution: the positions in {listing.source} are {step:,} apart")
        step = given.resolution
    first = int(positions.min())
    origin = 0  # of the positions, on the chromosome
    if given.start is None:
        start = _start_of_bin(listing, first, step)
    elif given.start <= first:
        start = given.start
    elif first == 0:  # the positions count from the given start
        origin, start = given.start, 0
    else:
        raise InputError(f"start: {listing.source} has a position before it, {first:,}")
    kind = "midpoints" if 2 * ((first - start) % step) == step else "starts"
    bins = _filled(listing, (positions - start) // step, origin + start, step)
    bounds = [origin + start + step * i for i in range(len(bins.names) + 1)]
    if listing.end:
        bounds[-1] = min(bounds[-1], origin + listing.end)
    return replace(bins, bounds=bounds, notes=[*bins.notes, f"bins of {step:,}, by their {kind}"])


def _start_of_bin(listing: Listing, position: int, step: int) -> int:
    """``position`` may be its bin's midpoint, or its start as counted from 0 or from 1."""
    offset = position % step
    central = 2 * offset == step
    if central and listing.ids == "unknown":
        raise Ambiguous(
            f"{listing.source}: the positions could be the midpoints of bins or their starts; "
            f"choose --start {position - step // 2} or --start {position}"
        )
    if offset == 1 or (central and listing.ids == "midpoints"):
        return position - offset
    return position


def _from_numbers(listing: Listing, numbers: Labels, given: Binning) -> Listing:
    """``numbers`` are the nodes' ids, which count bins."""
    lowest = int(numbers.min())
    first = given.first_bin
    if first is None:
        first = 1 if listing.ids == "from 1" and lowest > 0 else 0
        hic_pro = Path(listing.source.removesuffix(".gz")).suffix == ".matrix"
        if lowest > 0 and listing.ids == "unknown" and (given.resolution or hic_pro):
            raise Ambiguous(
                f"{listing.source} has no bin 0. HiC-Pro numbers a genome's bins from 1, and "
                "cooler from 0; give their list with --bins FILE.bed, or, if the numbers start "
                "with this chromosome, choose --first-bin 1 or --first-bin 0"
            )
    if lowest < first:
        raise InputError(f"first-bin: {listing.source} has a bin {lowest}")
    bins = _filled(listing, numbers - first, first, 1)
    return _with_bounds(replace(bins, notes=[*bins.notes, f"bins counted from {first}"]), given)


def _filled(listing: Listing, places: Labels, first: int, step: int, count: int = 0) -> Listing:
    """With the bins that the listing skips put back.

    Args:
        places: Each node's place among all the bins, from 0.
        first: The id of the first bin.
        step: The difference between one bin's id and the next.
        count: The least number of bins.
    """
    count = max(count, int(places.max()) + 1)
    require_listed(count, listing.arcs.shape[1], listing.source)
    ids = range(first, first + step * count, step)
    return replace(
        listing,
        names=list(map(str, ids)),
        nodes=list(ids) if listing.nodes else None,
        arcs=places.astype(np.int32)[listing.arcs],
        in_order=True,
    )


class _BedReader(Reader[Table]):
    def headers(self, sheet: Table) -> Choices:
        return YES if sheet.is_text(0, slice(1, 3)).any() else NO

    def row_names(self, table: Table, layout: str) -> Choices:
        return NO

    def problem(self, table: Table, layout: str) -> Table:
        if table.width < 3:
            raise InputError(f"{table.source} must list each bin's chromosome, start and end")
        return table


def _from_bed(listing: Listing, bed: Table) -> Listing:
    """HiC-Pro's fourth column numbers the bins; cooler's are numbered from 0 in their order."""
    if listing.in_order:
        if len(bed) != len(listing.names):
            raise InputError(f"{bed.source} has {len(bed):,} bins, not {len(listing.names):,}")
        return with_spans(listing, bed)
    first = int(bed.values[0, 3]) if bed.width > 3 and is_numbering(bed.values[:, 3]) else 0
    rows = np.array([int(name) - first if name.isdecimal() else -1 for name in listing.names])
    if (wrong := (rows < 0) | (rows >= len(bed))).any():
        raise InputError(f"{bed.source} has no bin {listing.names[wrong.argmax()]}")
    one_chromosome(bed.part(rows), [0])
    own = np.flatnonzero(bed.labels(columns=0) == bed.labels([rows[0]], 0)[0])
    bins = _filled(listing, np.searchsorted(own, rows), first + int(own[0]), 1, len(own))
    return with_spans(bins, bed.part(own))
