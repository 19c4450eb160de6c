"""Times the mixtures' peers on the shapes, options, device and threads of a lockstep_bench run.

    build/release/bin/lockstep_bench --device cpu --scale 0.02 --benchmark_filter=gmm/iteration --export out
    python bench/peers/time_gmm.py out

Prints one JSON line for each case and peer. `ms` is one iteration with the rows on the device, and `ratio`
is that over lockstep's. scikit-learn runs on the CPU alone. "tuned" is what a careful user gets from BLAS
for a full or diagonal covariance: an EM iteration as a few large products, replayed as a CUDA graph on a GPU.
It stands for the variational method too, whose pass over the rows is the same.
Needs numpy, threadpoolctl and scikit-learn; a GPU needs PyTorch instead of the last.
"""

import importlib
import warnings
from typing import Protocol

import numpy as np
import steps
from steps import Array, Case, Peer

SHORT_ITERATIONS = 2
LONG_ITERATIONS = 7
REPLAYS = 3
# Without it, scikit-learn's float32 covariances of small components fail to factor.
RIDGE = 1e-3
COVARIANCE_TYPES = {"full": "full", "tied": "tied", "diagonal": "diag", "spherical": "spherical"}


class Backend(steps.Library, Protocol):
    chunk_values: int  # the size of the largest temporary

    def normal(self, *shape: int) -> Array: ...
    def identity(self, size: int) -> Array: ...
    def shuffled(self, x: Array) -> Array: ...
    def add_product(self, base: Array, a: Array, b: Array) -> Array:
        """base + a @ b, where base may be a row."""

    def squared_norms(self, x: Array) -> Array:
        """Over the last axis."""

    def softmax(self, x: Array) -> Array:
        """Of each row. It may overwrite x."""

    def cholesky(self, matrices: Array) -> Array: ...


class Numpy(steps.NumpyLibrary):
    chunk_values = 2**19  # so that it stays in the cache

    def normal(self, *shape: int) -> Array:
        return self.random.standard_normal(shape, dtype=self.dtype)

    def identity(self, size: int) -> Array:
        return np.eye(size, dtype=self.dtype)

    def shuffled(self, x: Array) -> Array:
        return x[self.random.permutation(len(x))]

    def add_product(self, base: Array, a: Array, b: Array) -> Array:
        product = a @ b
        product += base
        return product

    def squared_norms(self, x: Array) -> Array:
        return np.einsum("...j,...j->...", x, x)

    def softmax(self, x: Array) -> Array:
        x -= x.max(1, keepdims=True)
        np.exp(x, out=x)
        x /= x.sum(1, keepdims=True)
        return x

    def cholesky(self, matrices: Array) -> Array:
        return np.linalg.cholesky(matrices)


class Torch(steps.TorchLibrary):
    chunk_values = 2**28

    def normal(self, *shape: int) -> Array:
        return self.torch.randn(shape, device="cuda", dtype=self.dtype)

    def identity(self, size: int) -> Array:
        return self.torch.eye(size, device="cuda", dtype=self.dtype)

    def shuffled(self, x: Array) -> Array:
        return x[self.torch.randperm(len(x), device="cuda")]

    def add_product(self, base: Array, a: Array, b: Array) -> Array:
        return base.addmm_(a, b) if base.ndim == 2 else self.torch.addmm(base, a, b)

    def squared_norms(self, x: Array) -> Array:
        return self.torch.linalg.vector_norm(x, dim=-1).square_()

    def softmax(self, x: Array) -> Array:
        return x.softmax(1)

    def cholesky(self, matrices: Array) -> Array:
        return self.torch.linalg.cholesky_ex(matrices)[0]


def draw_blobs(backend: Backend, case: Case) -> Array:
    """By the formula of bench/blobs.hpp."""
    (rows, columns), components = case.shape, int(case.options["components"])
    centres = 4 / columns**0.5 * backend.normal(components, 1, columns)
    shears = backend.identity(columns) + 0.3 / columns**0.5 * backend.normal(components, columns, columns)
    clusters = backend.normal(components, -(-rows // components), columns) @ shears + centres
    x = backend.shuffled(clusters.reshape(-1, columns))[:rows]
    # Flattening the transpose copies it.
    return x.T.reshape(-1).reshape(columns, rows).T if case.column_major else x


def chunks(x: Array, rows: int) -> list[Array]:
    return [x[first : first + rows] for first in range(0, len(x), rows)]


def full_iteration(backend: Backend, x: Array, constants: Array, means: Array, roots: Array) -> Array:
    """Component k's log-density is constants[k] - |(x - means[k]) roots[k]|^2, so one product whitens a row
    for all of them, and another sums all their second moments. Returns the new covariances' factors."""
    components, columns = means.shape
    whitening = roots.swapaxes(0, 1).reshape(columns, -1)
    shifts = -(means[:, None] @ roots).reshape(-1)
    counts: Array = 0
    sums: Array = 0
    moments: Array = 0
    for rows in chunks(x, max(1, backend.chunk_values // (components * columns))):
        whitened = backend.add_product(shifts, rows, whitening).reshape(-1, components, columns)
        shares = backend.softmax(constants - backend.squared_norms(whitened))
        counts += shares.sum(0)
        sums += shares.T @ rows
        moments += (shares[:, :, None] * rows[:, None]).reshape(len(rows), -1).T @ rows
    centres = sums / counts[:, None]
    covariances = moments.reshape(components, columns, columns) / counts[:, None, None]
    covariances -= centres[:, :, None] * centres[:, None]
    return backend.cholesky(covariances + RIDGE * backend.identity(columns))


def diagonal_iteration(backend: Backend, x: Array, constants: Array, means: Array, roots: Array) -> Array:
    """The same log-density is linear in a row's cells and their squares. Returns the new variances."""
    quadratic = -roots * roots
    linear = -2 * quadratic * means
    offsets = constants + (quadratic * means * means).sum(1)
    counts: Array = 0
    sums: Array = 0
    moments: Array = 0
    for rows in chunks(x, max(1, backend.chunk_values // max(means.shape))):
        squares = rows * rows
        scores = backend.add_product(backend.add_product(offsets, rows, linear.T), squares, quadratic.T)
        shares = backend.softmax(scores)
        counts += shares.sum(0)
        sums += shares.T @ rows
        moments += shares.T @ squares
    return moments / counts[:, None] - (sums / counts[:, None]) ** 2 + RIDGE


def time_tuned(backend: Backend, case: Case) -> float:
    """Each run starts from the same mixture: equal weights and unit covariances about rows of the data."""
    x = draw_blobs(backend, case)
    means = x[: int(case.options["components"])]
    zeros = 0 * means
    if case.options["covariance"] == "full":
        iteration, roots = full_iteration, zeros[:, :, None] + 0.5**0.5 * backend.identity(x.shape[1])
    else:
        iteration, roots = diagonal_iteration, zeros + 0.5**0.5
    return steps.replayed_seconds(backend, lambda: iteration(backend, x, zeros[:, 0], means, roots), REPLAYS)


def time_scikit_learn(backend: Backend, case: Case) -> float:
    classes = importlib.import_module("sklearn.mixture")
    mixture = classes.GaussianMixture if case.options["method"] == "em" else classes.BayesianGaussianMixture
    warnings.simplefilter("ignore", importlib.import_module("sklearn.exceptions").ConvergenceWarning)
    x = draw_blobs(backend, case)

    def fit(iterations: int) -> object:
        return mixture(
            n_components=int(case.options["components"]),
            covariance_type=COVARIANCE_TYPES[case.options["covariance"]],
            max_iter=iterations,
            tol=0,
            reg_covar=RIDGE,
            init_params="random_from_data",
            random_state=0,
        ).fit(x)

    return steps.step_seconds(backend, fit, SHORT_ITERATIONS, LONG_ITERATIONS)


PEERS = {
    "scikit-learn": Peer(time_scikit_learn, lambda case: case.device == "cpu", module="sklearn"),
    "tuned": Peer(time_tuned, lambda case: case.options["covariance"] in ("full", "diagonal")),
}

if __name__ == "__main__":
    steps.main("gmm", __doc__, PEERS, lambda case: Numpy(case) if case.device == "cpu" else Torch(case))
