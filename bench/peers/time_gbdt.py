"""Times LightGBM and XGBoost on the very rows, options, device and threads of a lockstep_bench run.

    build/release/bin/lockstep_bench --device cpu --scale 0.1 --export build/peers
    python bench/peers/time_gbdt.py build/peers

Prints one JSON line for each case and peer. `seconds` runs from a host float32 array to a model,
binning included, after a small warm-up fit; `ratio` is that over lockstep's time.
Needs numpy, scikit-learn and the peers; XGBoost on a GPU needs CuPy too.
"""

import argparse
import configparser
import dataclasses
import importlib
import json
import os
import pathlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt
from sklearn import metrics

Array = npt.NDArray[np.float32]
Predict = Callable[[Array], Array]

WARM_UP_ROWS = 20_000
WARM_UP_PREDICTIONS = 100
DEFAULT_LEAVES = 31


@dataclasses.dataclass(frozen=True)
class Workload:
    x: Array
    y: Array
    valid_x: Array
    valid_y: Array

    @classmethod
    def load(cls, stem: pathlib.Path) -> "Workload":
        return cls(*(np.load(f"{stem}.{part}.npy") for part in ("x", "y", "xv", "yv")))

    def head(self, rows: int) -> "Workload":
        return Workload(self.x[:rows], self.y[:rows], self.valid_x[:rows], self.valid_y[:rows])


@dataclasses.dataclass(frozen=True)
class Case:
    """One fit as lockstep ran it. `options` holds the text of each of gbdt::Options' members."""

    name: str
    workload: str
    device: str
    threads: int
    seconds: float
    options: dict[str, str]

    @classmethod
    def load(cls, path: pathlib.Path) -> "Case":
        file = configparser.ConfigParser()
        file.read_string(path.read_text())
        run = file["run"]
        device = run["device"].partition(":")[0]
        threads = int(run["threads"]) or len(os.sched_getaffinity(0))
        return cls(path.stem, run["workload"], device, threads, float(run["seconds"]), dict(file["options"]))

    def number(self, option: str) -> float:
        return float(self.options[option])

    def integer(self, option: str) -> int:
        return int(self.options[option])

    def items(self, option: str) -> list[str]:
        return [item for item in self.options[option].split(",") if item]

    def leaves(self) -> int:
        depth = self.integer("max_depth")
        return self.integer("max_leaves") or (1 << depth if depth else DEFAULT_LEAVES)

    def objective(self, data: Workload, **names: str) -> dict[str, Any]:
        """The objective under the name that a peer gives it."""
        objective = self.options["objective"]
        classes = {"num_class": int(data.y.max()) + 1} if objective == "multiclass" else {}
        return {"objective": names[objective], **classes}


def fit_lightgbm(case: Case, data: Workload, rounds: int) -> Predict:
    lightgbm = importlib.import_module("lightgbm")
    parameters = {
        **case.objective(data, squared_error="regression", binary="binary", multiclass="multiclass"),
        "device_type": case.device,
        "num_threads": case.threads,
        "learning_rate": case.number("learning_rate"),
        "num_leaves": case.leaves(),
        "max_depth": case.integer("max_depth") or -1,
        "max_bin": case.integer("max_bins"),
        "min_data_in_leaf": case.integer("min_leaf_rows"),
        "min_sum_hessian_in_leaf": case.number("min_leaf_hessian"),
        "lambda_l2": case.number("l2"),
        "bagging_fraction": case.number("row_fraction"),
        "bagging_freq": int(case.number("row_fraction") < 1),
        "feature_fraction": case.number("column_fraction"),
        "metric": case.items("metrics") or "None",
        "verbose": -1,
    }
    categorical = [int(column) for column in case.items("categorical")]
    train = lightgbm.Dataset(data.x, data.y, categorical_feature=categorical, params=parameters)
    valid = [train.create_valid(data.valid_x, data.valid_y)] if case.items("metrics") else []
    model = lightgbm.train(parameters, train, rounds, valid_sets=valid)
    return lambda rows: model.predict(rows, num_threads=case.threads)


def fit_xgboost(case: Case, data: Workload, rounds: int) -> Predict:
    """XGBoost has no counterpart of min_leaf_rows."""
    xgboost = importlib.import_module("xgboost")
    on_gpu = case.device == "cuda"
    place = importlib.import_module("cupy").asarray if on_gpu else np.asarray
    depth = case.integer("max_depth")
    by_level = depth > 0 and case.leaves() >= 1 << depth
    parameters = {
        **case.objective(
            data, squared_error="reg:squarederror", binary="binary:logistic", multiclass="multi:softprob"
        ),
        "device": case.device,
        "nthread": case.threads,
        "eta": case.number("learning_rate"),
        "grow_policy": "depthwise" if by_level else "lossguide",
        "max_leaves": 0 if by_level else case.leaves(),
        "max_depth": depth,
        "max_bin": case.integer("max_bins"),
        "min_child_weight": case.number("min_leaf_hessian"),
        "lambda": case.number("l2"),
        "subsample": case.number("row_fraction"),
        "colsample_bytree": case.number("column_fraction"),
        "eval_metric": case.items("metrics"),
    }
    binning = {
        "max_bin": case.integer("max_bins"),
        "nthread": case.threads,
        "enable_categorical": True,
        "feature_types": [
            "c" if str(j) in case.items("categorical") else "q" for j in range(data.x.shape[1])
        ],
    }
    train = xgboost.QuantileDMatrix(place(data.x), place(data.y), **binning)
    valid = []
    if case.items("metrics"):
        rows = xgboost.QuantileDMatrix(place(data.valid_x), place(data.valid_y), ref=train, **binning)
        valid.append((rows, "valid"))
    model = xgboost.train(parameters, train, rounds, evals=valid, verbose_eval=False)

    def predict(x: Array) -> Array:
        scores = model.inplace_predict(place(x))
        return np.asarray(scores.get() if on_gpu else scores)

    return predict


PEERS = {"lightgbm": fit_lightgbm, "xgboost": fit_xgboost}


def quality(objective: str, labels: Array, predictions: Array) -> dict[str, float]:
    if objective == "squared_error":
        return {"rmse": metrics.mean_squared_error(labels, predictions) ** 0.5}
    if objective == "binary":
        auc = metrics.roc_auc_score(labels, predictions)
        return {"auc": auc, "logloss": metrics.log_loss(labels, predictions)}
    return {"logloss": metrics.log_loss(labels, predictions, labels=range(predictions.shape[1]))}


def measure(peer: str, case: Case, data: Workload) -> dict[str, object]:
    fit = PEERS[peer]
    fit(case, data.head(WARM_UP_ROWS), 2)(data.valid_x[:WARM_UP_PREDICTIONS])

    start = time.perf_counter()
    predict = fit(case, data, case.integer("rounds"))
    fitted = time.perf_counter()
    predictions = predict(data.valid_x)
    predicted = time.perf_counter()

    figures = {
        "seconds": fitted - start,
        "lockstep_seconds": case.seconds,
        "ratio": (fitted - start) / case.seconds,
        "predict_seconds": predicted - fitted,
        **quality(case.options["objective"], data.valid_y, predictions),
    }
    return {
        "case": case.name,
        "peer": f"{peer} {importlib.import_module(peer).__version__}",
        "device": case.device,
        "threads": case.threads,
        **{name: round(float(value), 4) for name, value in figures.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=pathlib.Path, help="what lockstep_bench --export wrote")
    parser.add_argument("cases", nargs="*", help="by default, all that are in the folder")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()

    exported = {path.stem: path for path in sorted(arguments.folder.glob("*.ini"))}
    if not exported:
        parser.error(f"{arguments.folder} holds no case: run lockstep_bench --export {arguments.folder}")
    if unknown := [name for name in arguments.cases if name not in exported]:
        parser.error(f"no case {unknown[0]} in {arguments.folder}, which holds {', '.join(exported)}")

    for name in arguments.cases or exported:
        case = Case.load(exported[name])
        data = Workload.load(arguments.folder / case.workload)
        for peer in arguments.peers:
            print(json.dumps(measure(peer, case, data)), flush=True)


if __name__ == "__main__":
    main()
