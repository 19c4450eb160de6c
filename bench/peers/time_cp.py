"""Times CP's peers on the shapes, ranks, device and threads of a lockstep_bench run.

    build/release/bin/lockstep_bench --device cpu --scale 0.05 --benchmark_filter=cp/ --export build/peers
    python bench/peers/time_cp.py build/peers

Prints one JSON line for each case and peer. `ms` is one sweep of plain ALS with the tensor on the device,
and `ratio` is that over lockstep's. "tuned" is what a careful user gets from BLAS: a dimension tree that
reads the tensor twice a sweep, replayed as a CUDA graph on a GPU. On a sparse tensor it is the MTTKRP of
every mode by gathering and scattering, without the solves, and TensorLy is left out.
Needs numpy, threadpoolctl and TensorLy; a GPU needs PyTorch too.
"""

import argparse
import configparser
import dataclasses
import functools
import importlib
import json
import math
import os
import pathlib
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

Array = Any  # numpy's or PyTorch's
Work = Callable[[], object]

SHORT_SWEEPS = 2
LONG_SWEEPS = 12
MOST_REPEATS = 7
ENOUGH_SECONDS = 0.2


@dataclasses.dataclass(frozen=True)
class Case:
    """One fit as lockstep ran it. `stored` counts a sparse tensor's entries, and is 0 for a dense one."""

    name: str
    device: str
    threads: int
    sweep_seconds: float
    shape: tuple[int, ...]
    dtype: str
    column_major: bool
    stored: int
    rank: int

    @classmethod
    def load(cls, path: pathlib.Path) -> "Case":
        file = configparser.ConfigParser()
        file.read_string(path.read_text())
        run, tensor = file["run"], file["tensor"]
        return cls(
            name=path.stem,
            device=run["device"] if run["device"].startswith("cuda") else "cpu",
            threads=int(run["threads"]) or len(os.sched_getaffinity(0)),
            sweep_seconds=float(run["sweep_seconds"]),
            shape=tuple(int(size) for size in tensor["shape"].split()),
            dtype=tensor["dtype"],
            column_major=tensor["layout"] == "column_major",
            stored=int(tensor["stored"]),
            rank=int(file["options"]["rank"]),
        )

    def shape_in_memory(self) -> tuple[int, ...]:
        return self.shape[::-1] if self.column_major else self.shape


class Backend(Protocol):
    """What the peers need of an array library, beyond its operators."""

    name: str  # as TensorLy knows it
    version: str

    def uniform(self, *shape: int) -> Array: ...
    def integers(self, values: Array) -> Array: ...
    def reverse_axes(self, x: Array) -> Array: ...
    def contract(self, partial: Array, factor: Array, axis: int) -> Array:
        """Sums over `axis`, column by column: the last axis of both is the rank."""

    def solve(self, gram: Array, right: Array) -> Array:
        """right @ inverse(gram)"""

    def add_rows(self, out: Array, rows: Array, values: Array) -> None: ...
    def recorded(self, work: Work) -> Work: ...
    def synchronize(self) -> None: ...


class Numpy:
    def __init__(self, case: Case) -> None:
        self.name, self.version = "numpy", np.__version__
        self.dtype: Any = np.dtype(case.dtype)
        self.random = np.random.default_rng(0)

    def uniform(self, *shape: int) -> Array:
        return self.random.random(shape, dtype=self.dtype)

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

    def recorded(self, work: Work) -> Work:
        return work

    def synchronize(self) -> None:
        """numpy's calls return when they are done."""


class Torch:
    def __init__(self, case: Case) -> None:
        self.torch = importlib.import_module("torch")
        self.name, self.version = "pytorch", str(self.torch.__version__)
        self.dtype = getattr(self.torch, case.dtype)
        self.torch.cuda.set_device(case.device)
        self.torch.cuda.empty_cache()
        self.torch.manual_seed(0)

    def uniform(self, *shape: int) -> Array:
        return self.torch.rand(shape, device="cuda", dtype=self.dtype)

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

    def recorded(self, work: Work) -> Work:
        """A CUDA graph's replay, which leaves out Python and the launches."""
        cuda = self.torch.cuda
        side = cuda.Stream()
        side.wait_stream(cuda.current_stream())
        with cuda.stream(side):
            for _ in range(3):
                work()
        cuda.current_stream().wait_stream(side)
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            work()
        replay: Work = graph.replay
        return replay

    def synchronize(self) -> None:
        self.torch.cuda.synchronize()


def least_seconds(backend: Backend, work: Work) -> float:
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        backend.synchronize()
        start = time.perf_counter()
        work()
        backend.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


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
    return least_seconds(backend, all_modes)


def time_tuned(backend: Backend, case: Case) -> float:
    factors = [backend.uniform(size, case.rank) for size in case.shape_in_memory()]
    if case.stored:
        return time_sparse(backend, case, factors)
    x = backend.uniform(*case.shape_in_memory())
    sweep = backend.recorded(lambda: dimension_tree_sweep(backend, x, factors))
    sweep()
    return least_seconds(backend, lambda: [sweep() for _ in range(LONG_SWEEPS)]) / LONG_SWEEPS


def time_tensorly(backend: Backend, case: Case) -> float:
    """As lockstep is timed: the difference of two fits, in which the set-up cancels."""
    importlib.import_module("tensorly").set_backend(backend.name)
    parafac = importlib.import_module("tensorly.decomposition").parafac
    x = backend.uniform(*case.shape_in_memory())
    if case.column_major:
        x = backend.reverse_axes(x)

    def fit(sweeps: int) -> Work:
        return lambda: parafac(x, case.rank, n_iter_max=sweeps, init="random", tol=0, random_state=0)

    fit(1)()
    difference = least_seconds(backend, fit(LONG_SWEEPS)) - least_seconds(backend, fit(SHORT_SWEEPS))
    return difference / (LONG_SWEEPS - SHORT_SWEEPS)


PEERS = {"tensorly": time_tensorly, "tuned": time_tuned}


def measure(peer: str, case: Case) -> dict[str, object]:
    backend: Backend = Numpy(case) if case.device == "cpu" else Torch(case)
    with importlib.import_module("threadpoolctl").threadpool_limits(case.threads):
        seconds = PEERS[peer](backend, case)
    name = f"tensorly {importlib.import_module(peer).__version__}" if peer == "tensorly" else peer
    figures = {"ms": 1e3 * seconds, "lockstep_ms": 1e3 * case.sweep_seconds}
    return {
        "case": case.name,
        "shape": case.shape,
        "peer": f"{name} on {backend.name} {backend.version}",
        "device": case.device,
        "threads": case.threads,
        **{key: float(f"{value:.4g}") for key, value in figures.items()},
        "ratio": round(seconds / case.sweep_seconds, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=pathlib.Path, help="what lockstep_bench --export wrote")
    parser.add_argument("cases", nargs="*", help="by default, all that are in the folder")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()

    exported = {path.stem: path for path in sorted(arguments.folder.glob("cp/*.ini"))}
    if not exported:
        parser.error(f"{arguments.folder} holds no case: run lockstep_bench --export {arguments.folder}")
    if unknown := [name for name in arguments.cases if name not in exported]:
        parser.error(f"no case {unknown[0]} in {arguments.folder}, which holds {', '.join(exported)}")

    for name in arguments.cases or exported:
        case = Case.load(exported[name])
        for peer in arguments.peers:
            if peer == "tuned" or not case.stored:
                print(json.dumps(measure(peer, case)), flush=True)


if __name__ == "__main__":
    main()
