"""Times CP's peers on the shapes, ranks, device and threads of a lockstep_bench run.

    build/release/bin/lockstep_bench --device cpu --scale 0.05 --benchmark_filter=cp/ --export build/peers
    python bench/peers/time_cp.py build/peers

Prints one JSON line for each case and peer. `ms` is one sweep of plain ALS with the tensor on the device,
and `ratio` is that over lockstep's. "tuned" is what a careful user gets from BLAS: a dimension tree that
reads the tensor twice a sweep, replayed as a CUDA graph on a GPU. On a sparse tensor it is the MTTKRP of
every mode by gathering and scattering, without the solves, and TensorLy is left out.
Needs numpy, threadpoolctl and TensorLy; a GPU needs PyTorch too.
"""

import functools
import importlib
import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import steps
from steps import Array, Case, Peer

SHORT_SWEEPS = 2
LONG_SWEEPS = 12


class Backend(steps.Library, Protocol):
    def integers(self, values: Array) -> Array: ...
    def reverse_axes(self, x: Array) -> Array: ...
    def contract(self, partial: Array, factor: Array, axis: int) -> Array:
        """Sums over `axis`, column by column: the last axis of both is the rank."""

    def solve(self, gram: Array, right: Array) -> Array:
        """right @ inverse(gram)"""

    def add_rows(self, out: Array, rows: Array, values: Array) -> None: ...


class Numpy(steps.NumpyLibrary):
    def integers(self, values: Array) -> Array:
        return values.astype(np.int64)

    def reverse_axes(self, x: Array) -> Array:
        return x.T

    def contract(self, partial: Array, factor: Array, axis: int) -> Array:
        axes = list(range(partial.ndim))
        return np.einsum(partial, axes, factor, [axis, axes[-1]], axes[:axis] + axes[axis + 1 :])

    def solve(self, gram: Array, right: Array) -> Array:
        return right @ np.linalg.inv(gram)

    def add_rows(self, out: Array, rows: Array, values: Array) -> None:
        np.add.at(out, rows, values)


class Torch(steps.TorchLibrary):
    def integers(self, values: Array) -> Array:
        return values.long()

    def reverse_axes(self, x: Array) -> Array:
        return x.permute(*reversed(range(x.ndim)))

    def contract(self, partial: Array, factor: Array, axis: int) -> Array:
        return (partial * factor.reshape(-1, *[1] * (partial.ndim - axis - 2), factor.shape[1])).sum(axis)

    def solve(self, gram: Array, right: Array) -> Array:
        linalg = self.torch.linalg
        low = linalg.cholesky_ex(gram)[0]
        half = linalg.solve_triangular(low.T, right, upper=True, left=False)
        return linalg.solve_triangular(low, half, upper=False, left=False)

    def add_rows(self, out: Array, rows: Array, values: Array) -> None:
        out.index_add_(0, rows, values)


def shape_in_memory(case: Case) -> tuple[int, ...]:
    return case.shape[::-1] if case.column_major else case.shape


def khatri_rao(factors: Sequence[Array]) -> Array:
    return functools.reduce(lambda a, b: (a[:, None] * b[None]).reshape(-1, b.shape[1]), factors)


def dimension_tree_sweep(backend: Backend, x: Array, factors: list[Array]) -> None:
    """One ALS sweep that reads the tensor once for each half of its modes, split as evenly as it can be."""
    shape = tuple(x.shape)
    half = min(range(x.ndim - 1, 0, -1), key=lambda n: math.prod(shape[:n]) + math.prod(shape[n:]))
    flat = x.reshape(math.prod(shape[:half]), -1)
    for modes in (range(half), range(half, x.ndim)):
        partial = flat @ khatri_rao(factors[half:]) if 0 in modes else flat.T @ khatri_rao(factors[:half])
        partial = partial.reshape(*(shape[m] for m in modes), -1)
        for n in modes:
            mttkrp = partial
            for m in reversed(modes):
                if m != n:
                    mttkrp = backend.contract(mttkrp, factors[m], m - modes[0])
            solved = backend.solve(math.prod(f.T @ f for m, f in enumerate(factors) if m != n), mttkrp)
            factors[n][:] = solved / (solved * solved).sum(0) ** 0.5


def time_sparse(backend: Backend, case: Case, factors: list[Array]) -> float:
    at = [backend.integers(size * backend.uniform(case.stored) ** 2).clip(0, size - 1) for size in case.shape]
    values = backend.uniform(case.stored, 1)

    def all_modes() -> None:
        for n, rows in enumerate(at):
            terms = math.prod((f[at[m]] for m, f in enumerate(factors) if m != n), start=values)
            backend.add_rows(0 * factors[n], rows, terms)

    all_modes()
    return steps.least_seconds(backend, all_modes)


def time_tuned(backend: Backend, case: Case) -> float:
    factors = [backend.uniform(size, int(case.options["rank"])) for size in shape_in_memory(case)]
    if case.stored:
        return time_sparse(backend, case, factors)
    x = backend.uniform(*shape_in_memory(case))
    return steps.replayed_seconds(backend, lambda: dimension_tree_sweep(backend, x, factors), LONG_SWEEPS)


def time_tensorly(backend: Backend, case: Case) -> float:
    importlib.import_module("tensorly").set_backend(backend.name)
    parafac = importlib.import_module("tensorly.decomposition").parafac
    x = backend.uniform(*shape_in_memory(case))
    if case.column_major:
        x = backend.reverse_axes(x)

    def fit(sweeps: int) -> object:
        return parafac(x, int(case.options["rank"]), n_iter_max=sweeps, init="random", tol=0, random_state=0)

    return steps.step_seconds(backend, fit, SHORT_SWEEPS, LONG_SWEEPS)


PEERS = {
    "tensorly": Peer(time_tensorly, lambda case: not case.stored, module="tensorly"),
    "tuned": Peer(time_tuned),
}

if __name__ == "__main__":
    steps.main("cp", __doc__, PEERS, lambda case: Numpy(case) if case.device == "cpu" else Torch(case))
