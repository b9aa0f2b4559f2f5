"""Array types, and the small operations that the features share."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from replytree.model.threads import Rows

Values = NDArray[np.float32]
# Features by name. Each broadcasts to comments by candidates.
Features = dict[str, NDArray[Any]]
# Numbers from -32 to 32 in two bytes. NumPy converts these several times faster than `float16`.
Fixed = NDArray[np.int16]
_FIXED_UNIT = np.float32(1024)
_SLAB_ROWS = 1000
_SLAB_CELLS = 2**19
_LOG_SCALES = np.log1p(np.arange(2**13, dtype=np.float32)) * np.float32(0.5)


def to_fixed(values: NDArray[Any]) -> Fixed:
    if values.dtype == bool:
        return np.asarray(values * np.int16(_FIXED_UNIT), np.int16)
    scaled = np.multiply(values, _FIXED_UNIT, dtype=np.float32)
    return np.asarray(np.rint(scaled, out=scaled).clip(-(2**15), 2**15 - 1, out=scaled), np.int16)


def from_fixed(fixed: Fixed) -> Values:
    return np.multiply(fixed, 1 / _FIXED_UNIT, dtype=np.float32)


def stack(
    features: Collection[NDArray[Any]], shape: tuple[int, ...], kind: type = np.float32
) -> NDArray[Any]:
    """Stack the features along a last axis."""
    stacked: NDArray[Any] = np.empty((len(features), *shape), kind)
    for plane, values in zip(stacked, features, strict=True):
        plane[...] = values
    return np.moveaxis(stacked, 0, -1)


def log_scale(counts: NDArray[Any]) -> Values:
    """Map counts of any size to a scale of about 0 to 4."""
    if counts.dtype.kind == "i" and counts.max(initial=0) < len(_LOG_SCALES):
        return _LOG_SCALES.take(counts, mode="clip")
    logs: Values = np.log1p(np.maximum(counts, 0, dtype=np.float32))
    return logs * np.float32(0.5)


def l2_normalize(vectors: NDArray[Any]) -> Values:
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-6), np.float32)


def matrix(
    values: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]
) -> csr_array:
    """Build a sparse matrix, summing repeated entries."""
    return csr_array((values.astype(np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape)


def pruned(sparse: csr_array, least: float) -> csr_array:
    return _only(sparse, sparse.data >= least)


def backward_products(left: csr_array, right: csr_array, least: float) -> csr_array:
    """Return the entries of `left @ right.T` that lie below the diagonal and are at least `least`."""
    columns, slabs = right.T.tocsr(), []
    # Most entries are dropped, so a long thread's are never all held at once.
    for start in range(0, left.shape[0], _SLAB_ROWS):
        slab = left[start : start + _SLAB_ROWS] @ columns
        rows = np.repeat(np.arange(start, start + slab.shape[0], dtype=np.int32), np.diff(slab.indptr))
        slabs.append(_only(slab, (slab.indices < rows) & (slab.data >= least)))
    return vstack(slabs, "csr")


def _only(sparse: csr_array, keep: NDArray[np.bool_]) -> csr_array:
    kept = np.flatnonzero(keep)
    starts = np.searchsorted(kept, sparse.indptr).astype(sparse.indices.dtype)
    return csr_array((sparse.data[kept], sparse.indices[kept], starts), sparse.shape)


def gather(sparse: csr_array, rows: Rows, columns: Rows) -> Values:
    """Return the entries at these rows and columns, which broadcast together."""
    shape = np.broadcast_shapes(rows.shape, columns.shape)
    wanted = tuple(np.broadcast_to(side.astype(np.int32), shape).ravel() for side in (rows, columns))
    # SciPy bisects only sorted rows that are asked about often, and else scans a whole row for each entry.
    if len(wanted[0]) > sparse.shape[0]:
        if sparse.nnz > 2 * len(wanted[0]):
            sparse = sparse.multiply(csr_array((np.ones(len(wanted[0]), bool), wanted), sparse.shape))
        sparse.sort_indices()
    return np.asarray(sparse[wanted], np.float32).reshape(shape)


def gather_candidates(matrices: dict[str, csr_array], candidates: Rows) -> Features:
    """Return each row of each matrix at that row's candidates. The matrices have one shape."""
    gathered = {name: np.zeros(candidates.shape, np.float32) for name in matrices}
    # A row's entries are spread out in a dense slab, which is quicker than searching for each.
    width = next(iter(matrices.values())).shape[1]
    height = max(_SLAB_CELLS // width, 1)
    slab = np.zeros(height * width, np.float32)
    offsets = np.arange(len(candidates)) % height * width
    wanted = candidates + offsets[:, None]
    for name, sparse in matrices.items():
        cells = np.repeat(offsets, np.diff(sparse.indptr)) + sparse.indices
        for start in range(0, len(candidates), height):
            stop = min(start + height, len(candidates))
            entries = slice(sparse.indptr[start], sparse.indptr[stop])
            if entries.stop > entries.start:
                slab[cells[entries]] = sparse.data[entries]
                gathered[name][start:stop] = slab[wanted[start:stop]]
                slab[cells[entries]] = 0
    return gathered


def gather_rows(sparse: csr_array, columns: Rows) -> Values:
    """Return each row of a matrix at that row's columns."""
    return gather_candidates({"": sparse}, columns)[""]


def strongest_columns(sparse: csr_array, least: float) -> Rows:
    """Return each row's largest column if its value is over `least`, or else -1. Ties go to the first."""
    rows = np.repeat(np.arange(sparse.shape[0]), np.diff(sparse.indptr))
    strong = np.flatnonzero(sparse.data > least)
    strong = strong[np.lexsort((-sparse.indices[strong], sparse.data[strong]))]
    strongest = np.full(sparse.shape[0], -1)
    strongest[rows[strong]] = sparse.indices[strong]
    return strongest


def gather_product(left: csr_array, right: csr_array, candidates: Rows) -> Values:
    """Return each row of `left @ right` at its candidates, without holding the whole product."""
    slabs = np.array_split(np.arange(len(candidates)), -(-len(candidates) // (4 * _SLAB_ROWS)))
    return np.vstack([gather_rows(left[rows[0] : rows[-1] + 1] @ right, candidates[rows]) for rows in slabs])


def sums_of_others(groups: Rows, values: NDArray[Any]) -> Values:
    """Return, for each value, the sum of the other values of its group."""
    if groups.max(initial=0) >= groups.size:
        groups = np.unique(groups, return_inverse=True)[1].reshape(groups.shape)
    whole = _as_whole_numbers(values)
    return np.asarray((np.bincount(groups.ravel(), whole.ravel())[groups] - whole) / 2**16, np.float32)


def _as_whole_numbers(values: NDArray[Any]) -> Rows:
    # Whole numbers add exactly, so that no group's sums depend on another's.
    return np.asarray(values * np.float32(2**16)).astype(np.int64)


def run_starts(*keys: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark where any of the keys differs from the one before."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def sums_around(groups: Rows, values: NDArray[Any]) -> tuple[Values, Values]:
    """Return, for each value, the sum of the earlier values of its group and the sum of the later ones."""
    order = np.sort(groups.ravel().astype(np.int64) * groups.size + np.arange(groups.size)) % groups.size
    ordered = _as_whole_numbers(values.ravel()[order])
    firsts = np.flatnonzero(run_starts(groups.ravel()[order]))
    sizes, running = np.diff(firsts, append=len(order)), np.cumsum(ordered)
    before, after = np.empty((2, groups.size), np.float32)
    before[order] = (running - ordered - np.repeat((running - ordered)[firsts], sizes)) / 2**16
    after[order] = (np.repeat(running[firsts + sizes - 1], sizes) - running) / 2**16
    return before.reshape(groups.shape), after.reshape(groups.shape)


def look_up(sorted_keys: NDArray[Any], wanted: NDArray[Any]) -> Rows:
    """Return the index of each wanted key, or -1."""
    places = np.searchsorted(sorted_keys, wanted)
    if not len(sorted_keys):
        return places - 1
    return np.where(sorted_keys.take(places, mode="clip") == wanted, places, -1)


def as_matrix(values: Values, candidates: Rows, keep: NDArray[np.bool_]) -> csr_array:
    """Turn an array of rows by candidates into a sparse matrix of posts by posts."""
    return matrix(values[keep], np.nonzero(keep)[0], candidates[keep], (len(values), len(values)))


def top_k(scores: Values, count: int) -> Rows:
    """Return the columns of each row's highest scores, best first. Ties go to the later column."""
    # Whole numbers in the floats' order, with the column below, sort faster than `argsort` can.
    bits = scores.view(np.int32).astype(np.int64)
    keys = np.where(bits < 0, ~bits - 2**31, bits) << 32 | np.arange(scores.shape[1])
    if keys.shape[1] > count:
        keys = np.partition(keys, -count, axis=1)[:, -count:]
    return np.sort(keys, axis=1)[:, ::-1] & 0xFFFFFFFF


def cosines(queries: dict[str, Values], name: str, vectors: Values, candidates: Rows) -> Features:
    """Compare each row's queries with its candidates' vectors, as features called "QUERY and NAME"."""
    found = np.empty((*candidates.shape, len(queries)), np.float32)
    # In slices, so that the gathered vectors stay in the processor's cache.
    for start in range(0, len(candidates), 32):
        rows = slice(start, start + 32)
        asked = np.stack([query[rows] for query in queries.values()], axis=1).transpose(0, 2, 1)
        np.matmul(vectors[candidates[rows]], asked, out=found[rows])
    return {f"{query} and {name}": found[..., index] for index, query in enumerate(queries)}
