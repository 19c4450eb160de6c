"""Times the peers of the GLMs and SVMs on the data, options and threads of a lockstep_bench run on the CPU.

    build/release/bin/lockstep_bench --device cpu --scale 0.1 --benchmark_filter='(glm|svm)/fit' --export out
    python bench/peers/time_linear.py out

Prints one JSON line for each case and solver, and then the case's ratio: the time of the fastest peer that
reached the optimum, over lockstep's. Every objective is recomputed here, in double. `excess` is its distance
from the least that anyone found, as a share of that, and `gradient` is the largest raw component.

Each peer's tolerance falls tenfold until it is as near the optimum as allowed_excess() asks, and only that
last fit is timed. A peer that does not get there is shown at the last fit that it finished.
Needs numpy, scipy, threadpoolctl, scikit-learn (which brings LIBLINEAR and LIBSVM), glum and statsmodels.
"""

import dataclasses
import importlib
import json
import multiprocessing
import time
import warnings
from multiprocessing.connection import Connection

import numpy as np
import steps
from linear_problems import Problem, Solution
from linear_solvers import SOLVERS, Solver
from steps import Array

MOST_TOLERANCES = 7


@dataclasses.dataclass(frozen=True)
class Result:
    seconds: float
    objectives: Array
    gradient: float | None
    tolerance: float

    def excess(self, least: Array) -> float:
        return float((self.objectives / least - 1).max())


def allowed_excess(problem: Problem) -> float:
    """For a smooth objective, a gradient of 1e-6 leaves less than this."""
    if problem.has_kernel:
        return 1e-4
    if problem.loss == "hinge" or problem.has_l1:
        return 1e-6
    return 1e-7 if problem.x.dtype == np.float32 else 1e-8


def serve(problem: Problem, solver: Solver, pipe: Connection) -> None:
    """Answers each tolerance with a fit's seconds and its solution. Quick fits are repeated."""
    warnings.simplefilter("ignore")
    solve = solver.prepare(problem)
    # After the peer's imports, or the limit would miss the thread pools that they bring.
    importlib.import_module("threadpoolctl").threadpool_limits(problem.threads)
    pipe.send("ready")
    while True:
        tolerance = pipe.recv()
        times: list[float] = []
        while len(times) < steps.MOST_REPEATS and sum(times) < steps.ENOUGH_SECONDS:
            start = time.perf_counter()
            solution = solve(tolerance)
            times.append(time.perf_counter() - start)
        pipe.send((min(times), solution))


def race(problem: Problem, solver: Solver, least: Array, limit: float) -> tuple[Result | None, str]:
    """The peer's last fit, and why there was no further one. It runs in a process that can be stopped."""
    pipe, their_pipe = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=serve, args=(problem, solver, their_pipe))
    process.start()
    their_pipe.close()
    result = None
    try:
        pipe.recv()
        for rung in range(MOST_TOLERANCES):
            tolerance = solver.first_tolerance / 10**rung
            pipe.send(tolerance)
            if not pipe.poll(limit):
                return result, f"over {limit:.3g} s at tolerance {tolerance:.0e}"
            answer: tuple[float, Solution] = pipe.recv()
            last, result = result, Result(answer[0], *problem.judge(answer[1]), tolerance)
            if result.excess(least) <= allowed_excess(problem):
                return result, ""
            # A Newton solver may take the same steps under two tolerances.
            if last and rung > 1 and result.excess(least) > 0.9 * last.excess(least):
                break
        return result, "a tighter tolerance does not help"
    except EOFError:
        return result, "failed"
    finally:
        process.kill()
        process.join()


def rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.3g}")


def compare(problem: Problem, names: list[str], limit: float) -> None:
    ours = Result(
        problem.lockstep_seconds, *problem.judge(problem.lockstep), float(problem.options["tolerance"])
    )
    least = ours.objectives
    outcomes: dict[str, tuple[Result | None, str]] = {"lockstep": (ours, "")}
    for name in names:
        solver = SOLVERS[name]
        if not solver.takes(problem):
            continue
        version = importlib.import_module(solver.module).__version__
        result, note = outcomes[f"{name} ({solver.module} {version})"] = race(problem, solver, least, limit)
        if result:
            least = np.fmin(least, result.objectives)
        if result and not note:
            # A fit that takes longer than this cannot be the fastest.
            limit = min(limit, 1 + 1.5 * result.seconds)

    reached = {}
    for name, (result, note) in outcomes.items():
        line: dict[str, object] = {"case": problem.name, "solver": name}
        if result:
            line["seconds"] = rounded(result.seconds)
            line["objective"] = float(f"{result.objectives[-1]:.11g}")
            line["excess"] = rounded(result.excess(least))
            line["gradient"] = rounded(result.gradient)
            line["tolerance"] = rounded(result.tolerance)
            if result.excess(least) <= allowed_excess(problem):
                reached[name] = result.seconds
        print(json.dumps(line | {"reached": name in reached} | ({"note": note} if note else {})))

    is_fair = reached.pop("lockstep", None) is not None
    fastest = min(reached, key=reached.__getitem__, default=None)
    ratio = rounded(reached[fastest] / ours.seconds) if fastest and is_fair else None
    line = {"case": problem.name, "shape": problem.x.shape, "threads": problem.threads}
    print(json.dumps(line | {"fastest_peer": fastest, "ratio": ratio}), flush=True)


def main() -> None:
    parser = steps.case_parser(__doc__, list(SOLVERS))
    parser.add_argument("--limit", type=float, default=60, help="the most seconds for one fit of a peer")
    arguments = parser.parse_args()
    exported = {path.parent.name: path.parent for path in sorted(arguments.folder.glob("linear/*/fit.ini"))}
    for folder in steps.chosen_cases(parser, arguments, exported):
        compare(Problem(folder), arguments.peers, arguments.limit)


if __name__ == "__main__":
    main()
