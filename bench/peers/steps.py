"""What the scripts that time one step of a fit share: the cases, the array libraries and the clock."""

import argparse
import configparser
import contextlib
import dataclasses
import importlib
import json
import os
import pathlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

Array = Any  # numpy's or PyTorch's
Work = Callable[[], object]
Limit = contextlib.AbstractContextManager[object]

MOST_REPEATS = 7
ENOUGH_SECONDS = 0.2


@dataclasses.dataclass(frozen=True)
class Case:
    """One fit as lockstep ran it. `stored` counts a sparse tensor's entries, and is 0 for dense data."""

    name: str
    device: str
    threads: int
    step_seconds: float
    shape: tuple[int, ...]
    dtype: str
    column_major: bool
    stored: int
    data: dict[str, str]
    options: dict[str, str]

    @classmethod
    def load(cls, path: pathlib.Path) -> "Case":
        file = configparser.ConfigParser()
        file.read_string(path.read_text())
        run, data = file["run"], file["data"]
        return cls(
            name=path.stem,
            device=run["device"] if run["device"].startswith("cuda") else "cpu",
            threads=int(run["threads"]) or len(os.sched_getaffinity(0)),
            step_seconds=float(run["step_seconds"]),
            shape=tuple(int(size) for size in data["shape"].split()),
            dtype=data["dtype"],
            column_major=data["layout"] == "column_major",
            stored=int(data.get("stored", "0")),
            data=dict(data),
            options=dict(file["options"]),
        )


class Library(Protocol):
    """What every peer needs of an array library, beyond its operators."""

    name: str  # as TensorLy knows it
    version: str

    def uniform(self, *shape: int) -> Array: ...
    def recorded(self, work: Work) -> Work: ...
    def synchronize(self) -> None: ...
    def limited(self, threads: int) -> Limit: ...


class NumpyLibrary:
    def __init__(self, case: Case) -> None:
        self.name, self.version = "numpy", np.__version__
        self.dtype: Any = np.dtype(case.dtype)
        self.random = np.random.default_rng(0)

    def uniform(self, *shape: int) -> Array:
        return self.random.random(shape, dtype=self.dtype)

    def recorded(self, work: Work) -> Work:
        return work

    def synchronize(self) -> None:
        """numpy's calls return when they are done."""

    def limited(self, threads: int) -> Limit:
        limit: Limit = importlib.import_module("threadpoolctl").threadpool_limits(threads)
        return limit


class TorchLibrary:
    def __init__(self, case: Case) -> None:
        self.torch = importlib.import_module("torch")
        self.name, self.version = "pytorch", str(self.torch.__version__)
        self.dtype = getattr(self.torch, case.dtype)
        self.device = case.device
        if self.device != "cpu":
            self.torch.cuda.set_device(self.device)
            self.torch.cuda.empty_cache()
        self.torch.manual_seed(0)

    def uniform(self, *shape: int) -> Array:
        return self.torch.rand(shape, device=self.device, dtype=self.dtype)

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
        if self.device != "cpu":
            self.torch.cuda.synchronize()

    def limited(self, threads: int) -> Limit:
        self.torch.set_num_threads(threads)
        return contextlib.nullcontext()


def least_seconds(library: Library, work: Work) -> float:
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        library.synchronize()
        start = time.perf_counter()
        work()
        library.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def replayed_seconds(library: Library, step: Work, count: int) -> float:
    """The time of `step`, recorded and run `count` times in a row."""
    replay = library.recorded(step)
    replay()
    return least_seconds(library, lambda: [replay() for _ in range(count)]) / count


def step_seconds(library: Library, fit: Callable[[int], object], short: int, long: int) -> float:
    """As lockstep is timed: the difference of two fits of so many steps, in which the set-up cancels."""
    fit(1)
    difference = least_seconds(library, lambda: fit(long)) - least_seconds(library, lambda: fit(short))
    return difference / (long - short)


@dataclasses.dataclass(frozen=True)
class Peer:
    seconds: Callable[[Any, Case], float]  # of one step, given the family's Library
    takes: Callable[[Case], bool] = lambda _: True
    module: str = ""  # whose version to print, where the peer is a package


def measure(name: str, peer: Peer, library: Library, case: Case) -> dict[str, object]:
    # Imported first, or the limit would miss the thread pools that it brings.
    if peer.module:
        name += f" {importlib.import_module(peer.module).__version__}"
    with library.limited(case.threads):
        seconds = peer.seconds(library, case)
    figures = {"ms": 1e3 * seconds, "lockstep_ms": 1e3 * case.step_seconds}
    return {
        "case": case.name,
        "shape": case.shape,
        "peer": f"{name} on {library.name} {library.version}",
        "device": case.device,
        "threads": case.threads,
        **{key: float(f"{value:.4g}") for key, value in figures.items()},
        "ratio": round(seconds / case.step_seconds, 2),
    }


def case_parser(
    description: str | None, peers: list[str], optional: Sequence[str] = ()
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=pathlib.Path, help="what lockstep_bench --export wrote")
    parser.add_argument("cases", nargs="*", help="by default, all that are in the folder")
    parser.add_argument("--peers", nargs="+", choices=peers, default=[p for p in peers if p not in optional])
    return parser


def chosen_cases(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace, exported: Mapping[str, pathlib.Path]
) -> list[pathlib.Path]:
    if not exported:
        parser.error(f"{arguments.folder} holds no case: run lockstep_bench --export {arguments.folder}")
    if unknown := [name for name in arguments.cases if name not in exported]:
        parser.error(f"no case {unknown[0]} in {arguments.folder}, which holds {', '.join(exported)}")
    return [exported[name] for name in arguments.cases or exported]


def main(
    family: str,
    description: str | None,
    peers: Mapping[str, Peer],
    library_for: Callable[[Case], Library],
    optional: Sequence[str] = (),
) -> None:
    """Prints one JSON line for each case and peer that the command line chooses."""
    parser = case_parser(description, list(peers), optional)
    arguments = parser.parse_args()
    exported = {path.stem: path for path in sorted(arguments.folder.glob(f"{family}/*.ini"))}
    for case in map(Case.load, chosen_cases(parser, arguments, exported)):
        for name in arguments.peers:
            if peers[name].takes(case):
                print(json.dumps(measure(name, peers[name], library_for(case), case)), flush=True)
