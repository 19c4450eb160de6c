"""Fits the lockstep tool and CTGAN to a CSV file, on one device with equal threads, and writes their samples.

    python bench/peers/time_gan.py adult.csv --out build/peers/adult --threads 8 --epochs 5

Every fifth row (index % 5 == 4) is held out, for scoring the samples. The folder gets train.csv, and as many
rows in lockstep.csv and ctgan.csv. Prints a JSON line for each fit; `ratio` is CTGAN's time over lockstep's.

lockstep's times are those of the whole tool, with its start, its files and its quality report. CTGAN's are
those of its `fit` and `sample` alone. With fewer --epochs than its default of 300, `fit_s` is extrapolated to
300 from their mean, `extrapolated` is true, and the sample is that of the shorter fit.

CTGAN refuses missing numbers, so they are filled with the mean and marked in a column of their own. Its
sample is emptied where it has that mark. Needs pandas and ctgan.
"""

import argparse
import importlib
import json
import os
import pathlib
import subprocess
import time
from collections.abc import Callable
from typing import Any, TypeVar

Frame = Any  # pandas'
Result = TypeVar("Result")

DEFAULT_EPOCHS = 300
MARK = " is missing"
NO_LEVEL = "(missing)"


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def write_training_rows(source: pathlib.Path, train: pathlib.Path) -> int:
    """Keeps each cell's spelling, and returns the number of rows."""
    pandas = importlib.import_module("pandas")
    table = pandas.read_csv(source, dtype=str, keep_default_na=False, skipinitialspace=True)
    kept = table[table.index % 5 != 4]
    kept.to_csv(train, index=False)
    return len(kept)


def time_lockstep(arguments: argparse.Namespace, train: pathlib.Path, rows: int) -> dict[str, Any]:
    def run(*words: object) -> str:
        command = [arguments.tool, *words, "--device", arguments.device, "--threads", arguments.threads]
        return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout

    model, sample = arguments.out / "lockstep.safetensors", arguments.out / "lockstep.csv"
    flags = [f"--{option}" for option in arguments.option]
    if arguments.categorical:
        flags.append("--categorical=" + ",".join(arguments.categorical))
    _, fit = timed(lambda: run("fit", "gan", train, "--out", model, "--seed", arguments.seed, *flags))
    _, sampling = timed(
        lambda: run("sample", model, "--rows", rows, "--seed", arguments.seed, "--out", sample)
    )
    return {
        "fit_s": fit,
        "steps": json.loads(run("inspect", model))["options"]["steps"],
        "sample_s": sampling,
    }


def without_gaps(table: Frame, categorical: list[str]) -> tuple[Frame, list[str]]:
    """The table as CTGAN takes it, and its discrete columns."""
    filled, discrete = table.copy(), []
    for name, column in table.items():
        if name in categorical or column.dtype.kind not in "iuf" or column.isna().all():
            filled[name] = column.astype(object).where(column.notna(), NO_LEVEL).astype(str)
            discrete.append(name)
        elif column.isna().any():
            filled[name], filled[name + MARK] = column.fillna(column.mean()), column.isna()
            discrete.append(name + MARK)
    return filled, discrete


def with_gaps(sample: Frame, real: Frame) -> Frame:
    for name in real:
        if name + MARK in sample:
            if (real[name].dropna() % 1 == 0).all():  # Only the gaps made floats of these integers.
                sample[name] = sample[name].round() + 0
            sample[name] = sample[name].mask(sample[name + MARK].astype(bool))
    return sample[real.columns].replace(NO_LEVEL, "")


def clocked_ctgan(arguments: argparse.Namespace, moments: list[float]) -> Any:  # noqa: ANN401
    """CTGAN has no callback, but it sets `loss_values` as its first epoch begins and as each one ends."""

    def note(model: object, name: str, value: object) -> None:
        if name == "loss_values" and value is not None:
            moments.append(time.perf_counter())
        object.__setattr__(model, name, value)

    clocked = type("Clocked", (importlib.import_module("ctgan").CTGAN,), {"__setattr__": note})
    model = clocked(epochs=arguments.epochs, enable_gpu=arguments.device == "cuda")
    model.set_random_state(arguments.seed)
    return model


def time_ctgan(arguments: argparse.Namespace, train: pathlib.Path, rows: int) -> dict[str, Any]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(arguments.threads)
    torch.zeros(1, device=arguments.device)  # CTGAN would fall back to the CPU in silence.
    real = importlib.import_module("pandas").read_csv(train)
    filled, discrete = without_gaps(real, arguments.categorical)
    moments: list[float] = []
    model = clocked_ctgan(arguments, moments)
    _, measured = timed(lambda: model.fit(filled, discrete))
    if len(moments) != arguments.epochs + 1:
        raise SystemExit("this release of CTGAN does not show where its epochs end")
    sample, sampling = timed(lambda: model.sample(rows))
    with_gaps(sample, real).to_csv(arguments.out / "ctgan.csv", index=False)

    epoch = (moments[-1] - moments[1]) / (arguments.epochs - 1)  # The first warms up.
    return {
        "fit_s": measured + epoch * (DEFAULT_EPOCHS - arguments.epochs),
        "extrapolated": arguments.epochs != DEFAULT_EPOCHS,
        "measured_epochs": arguments.epochs,
        "measured_s": measured,
        "epoch_s": epoch,
        "sample_s": sampling,
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("table", type=pathlib.Path, help="CSV with a header")
    add("--out", type=pathlib.Path, required=True, help="a folder for the files")
    add("--tool", default="build/release/bin/lockstep")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--seed", type=int, default=0)
    add("--epochs", type=int, default=DEFAULT_EPOCHS, help="of CTGAN, from 2")
    add("--categorical", type=lambda names: names.split(","), default=[], help="numbers that are categories")
    add(
        "--option", action="append", default=[], help="a flag of the tool, such as steps=100; may be repeated"
    )
    add("--only", choices=["lockstep", "ctgan"])
    arguments = parser.parse_args()
    if arguments.epochs < 2 or arguments.threads < 1:
        parser.error("--epochs must be at least 2, and --threads at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    # The libraries read these as they are imported. CTGAN encodes its columns in joblib's processes.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"):
        os.environ[name] = str(arguments.threads)
    arguments.out.mkdir(parents=True, exist_ok=True)
    train = arguments.out / "train.csv"
    if train.exists() and train.samefile(arguments.table):
        raise SystemExit(f"--out would overwrite {arguments.table}")
    rows = write_training_rows(arguments.table, train)

    seconds = {}
    for name, time_fit in (("lockstep", time_lockstep), ("ctgan", time_ctgan)):
        if arguments.only not in (None, name):
            continue
        figures = time_fit(arguments, train, rows)
        seconds[name] = figures["fit_s"]
        if len(seconds) == 2:
            figures["ratio"] = seconds["ctgan"] / seconds["lockstep"]
        line = {
            "model": name,
            "device": arguments.device,
            "threads": arguments.threads,
            "rows": rows,
            **figures,
        }
        brief = {key: round(value, 3) if isinstance(value, float) else value for key, value in line.items()}
        print(json.dumps(brief), flush=True)


if __name__ == "__main__":
    main()
