"""The GLM and SVM problems that lockstep_bench exports, and the one judge of everybody's solutions."""

import configparser
import dataclasses
import functools
import os
import pathlib
from collections.abc import Iterator

import numpy as np
from scipy import sparse, special
from steps import Array

CHUNK_CELLS = 2**24


@dataclasses.dataclass(frozen=True)
class Solution:
    """`coefficients` is [penalty][term][output], and term 0 is the intercept. A kernel model's other terms
    are its support vectors, which are the rows numbered in `supports`."""

    coefficients: Array
    supports: Array = None


def one_hot(cells: Array, levels: Array) -> Array:
    """A term for each number and each level, as in lockstep/terms.hpp."""
    rows = np.arange(len(cells))
    blocks = [
        sparse.csr_matrix((np.ones(len(rows)), (rows, column.astype(int))), (len(rows), count))
        if count
        else sparse.csr_matrix(column[:, None])
        for column, count in zip(cells.T, levels, strict=True)
    ]
    return sparse.hstack(blocks, format="csr")


class Problem:
    """Minimise the mean loss + l1 |w|_1 + l2 |w|^2 / 2, for each (l1, l2) of `penalties`."""

    def __init__(self, folder: pathlib.Path) -> None:
        file = configparser.ConfigParser()
        file.read_string((folder / "fit.ini").read_text())
        run, options = file["run"], file["options"]
        arrays = {path.stem: np.load(path) for path in folder.glob("*.npy")}

        self.name = folder.name
        self.options = options
        self.threads = int(run["threads"]) or len(os.sched_getaffinity(0))
        self.lockstep_seconds = float(run["seconds"])
        self.lockstep = Solution(arrays["coefficients"], arrays.get("supports"))
        self.y: Array = arrays["y"].astype(np.float64)
        self.rows = len(self.y)
        self.cells: Array = arrays.get("x")
        self.levels: Array = arrays.get("levels")  # of each column of a table, where numbers have 0
        self.x: Array = self.cells
        if self.levels is not None:
            self.x = one_hot(self.cells, self.levels)
        elif self.cells is None:
            parts = arrays["values"], arrays["indices"], arrays["offsets"]
            self.x = sparse.csr_matrix(parts, (self.rows, int(run["inputs"])))

        self.is_svm = "c" in options
        self.loss = options["loss" if self.is_svm else "family"]
        self.has_kernel = options.get("kernel", "linear") != "linear"
        self.has_intercept = options["intercept"] in ("true", "free")
        if self.is_svm:
            self.penalties: Array = np.array([[0, 1 / (float(options["c"]) * self.rows)]])
        else:
            self.penalties = arrays.get("penalties", np.array([[float(options["l1"]), float(options["l2"])]]))
        self.is_path = len(self.penalties) > 1
        self.has_l1 = bool(self.penalties[:, 0].any())
        self.has_statistics = not self.penalties.any() and options["statistics"] == "true"
        self.outputs: int = self.lockstep.coefficients.shape[2]

    @functools.cached_property
    def estimated(self) -> Array:
        """Which columns of x a solver should see: without penalties, not each category's first level."""
        chosen = np.ones(self.x.shape[1], dtype=bool)
        if self.levels is not None and not self.penalties.any():
            widths = np.maximum(self.levels, 1)
            chosen[(np.cumsum(widths) - widths)[self.levels > 0]] = False
        return chosen

    def chunks(self, width: int) -> Iterator[tuple[Array, Array]]:
        """Rows in double precision, and their labels."""
        size = max(1, CHUNK_CELLS // width)
        for first in range(0, self.rows, size):
            yield self.x[first : first + size].astype(np.float64, copy=False), self.y[first : first + size]

    def loss_and_slope(self, margins: Array, labels: Array) -> tuple[Array, Array]:
        """Of each row, whose margins are a row of the argument. A GLM's loss is half its deviance."""
        y = labels[:, None]
        if self.outputs > 1:
            is_label = y == np.arange(self.outputs)
            if self.loss == "multinomial":
                logs = special.log_softmax(margins, axis=1)
                return -logs[is_label], np.exp(logs) - is_label
            y = 2.0 * is_label - 1
        if self.is_svm:
            short = np.maximum(1 - y * margins, 0)
            return (short, -y * (short > 0)) if self.loss == "hinge" else (short**2, -2 * y * short)
        if self.loss == "binomial":
            return np.logaddexp(0, -y * margins), -y * special.expit(-y * margins)
        if self.loss == "gaussian":
            return (margins - y) ** 2 / 2, margins - y
        mean = np.exp(margins)
        if self.loss == "poisson":
            return special.xlogy(y, y) - y * margins - y + mean, mean - y
        p = float(self.options["power"])
        loss = y ** (2 - p) / ((1 - p) * (2 - p)) - y * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p)
        return loss, mean ** (1 - p) * (mean - y)

    def judge(self, solution: Solution) -> tuple[Array, float | None]:
        """The objective at each penalty; and the gradient's largest component, except under the hinge."""
        if self.has_kernel:
            return np.array([self.kernel_objective(solution)]), None
        coefficients = solution.coefficients.astype(np.float64)
        steps, terms, outputs = coefficients.shape
        stacked = coefficients.swapaxes(0, 1).reshape(terms, -1)
        losses, sums = np.zeros(steps), np.zeros_like(stacked)
        for x, y in self.chunks(steps * outputs + (0 if sparse.issparse(self.x) else terms)):
            margins = np.split(x @ stacked[1:] + stacked[0], steps, axis=1)
            values, slopes = zip(*(self.loss_and_slope(part, y) for part in margins), strict=True)
            losses += [value.sum() for value in values]
            sums[0] += np.hstack(slopes).sum(0)
            sums[1:] += x.T @ np.hstack(slopes)

        w = coefficients[:, 1:]
        l1, l2 = self.penalties.T[:, :, None, None]
        objectives = losses / self.rows + (l1 * abs(w) + l2 * w * w / 2).sum((1, 2))
        if self.loss == "hinge":
            return objectives, None
        gradient = sums.reshape(terms, steps, outputs).swapaxes(0, 1) / self.rows
        smooth = gradient[:, 1:] + l2 * w
        least = np.where(w == 0, np.maximum(abs(smooth) - l1, 0), abs(smooth + l1 * np.sign(w)))
        return objectives, float(max(least.max(), abs(gradient[:, 0]).max() * self.has_intercept))

    def kernel_objective(self, solution: Solution) -> float:
        """The primal objective of two classes under the RBF kernel."""
        supports = self.x[solution.supports].astype(np.float64)
        intercept, weights = solution.coefficients[0, 0, 0], solution.coefficients[0, 1:]
        gamma = float(self.options["gamma"])

        def expansion(x: Array) -> Array:
            exponents = 2 * gamma * x @ supports.T
            exponents -= gamma * (x * x).sum(1)[:, None]
            exponents -= gamma * (supports * supports).sum(1)
            return np.exp(exponents, out=exponents) @ weights

        loss = sum(
            self.loss_and_slope(expansion(x) + intercept, y)[0].sum() for x, y in self.chunks(len(supports))
        )
        parts = np.array_split(supports, len(supports) ** 2 // CHUNK_CELLS + 1)
        squared_norm = (weights * np.vstack([expansion(part) for part in parts])).sum()
        return float(loss / self.rows + self.penalties[0, 1] * squared_norm / 2)
