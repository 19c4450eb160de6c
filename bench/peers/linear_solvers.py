"""The peers of the GLMs and SVMs, each set to minimise lockstep's objective."""

import dataclasses
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from linear_problems import Problem, Solution
from scipy import sparse
from sklearn import linear_model, svm
from steps import Array

Solve = Callable[[float], Solution]  # given a tolerance

# The time limit ends a fit, and not a count of its steps.
MANY_STEPS = 1_000_000
# glum holds a Hessian of this many terms squared, and statsmodels several dense copies of this many cells.
MOST_HESSIAN_TERMS = 6000
MOST_STATSMODELS_CELLS = 2e8
# LIBLINEAR penalises the intercept, less for a larger constant column. That slows only its dual solver.
INTERCEPT_SCALING = 100
LIBSVM_CACHE_MEGABYTES = 6000


@dataclasses.dataclass(frozen=True)
class Solver:
    prepare: Callable[[Problem], Solve]  # arranges the data as the peer likes it, off the clock
    takes: Callable[[Problem], bool]
    first_tolerance: float
    module: str = "sklearn"


def estimated_columns(problem: Problem) -> Array:
    return problem.x if problem.estimated.all() else problem.x[:, problem.estimated]


def solution(problem: Problem, fits: list[tuple[Array, Array]]) -> Solution:
    """From the intercepts and the [output][column] coefficients at each penalty."""
    coefficients = np.zeros((len(fits), 1 + problem.x.shape[1], problem.outputs))
    for step, (intercepts, slopes) in zip(coefficients, fits, strict=True):
        step[0] = intercepts
        step[1:][problem.estimated] = np.atleast_2d(slopes).T
    return Solution(coefficients)


def along_penalties(problem: Problem, estimator: Callable[[float, float, float], Any]) -> Solve:
    """Fits estimator(l1, l2, tolerance) afresh at each penalty."""
    x = estimated_columns(problem)
    y = problem.y.astype(x.dtype)

    def solve(tolerance: float) -> Solution:
        fits = [estimator(l1, l2, tolerance).fit(x, y) for l1, l2 in problem.penalties]
        return solution(problem, [(fit.intercept_, fit.coef_) for fit in fits])

    return solve


def scikit_learn_glm(solver: str, problem: Problem) -> Solve:
    def estimator(l1: float, l2: float, tolerance: float) -> object:
        common = {"solver": solver, "tol": tolerance, "max_iter": MANY_STEPS}
        if problem.loss in ("poisson", "tweedie"):
            power = 1 if problem.loss == "poisson" else float(problem.options["power"])
            return linear_model.TweedieRegressor(power=power, link="log", alpha=l2, **common)
        return linear_model.LogisticRegression(
            C=1 / ((l1 + l2) * problem.rows),
            l1_ratio=l1 / (l1 + l2),
            intercept_scaling=INTERCEPT_SCALING,
            **common,
        )

    return along_penalties(problem, estimator)


def liblinear_svm(dual: bool, problem: Problem) -> Solve:
    common = {
        "C": float(problem.options["c"]),
        "fit_intercept": problem.has_intercept,
        "intercept_scaling": 1 if dual else INTERCEPT_SCALING,
        "max_iter": MANY_STEPS,
    }
    return along_penalties(
        problem,
        lambda l1, l2, tolerance: svm.LinearSVC(loss=problem.loss, dual=dual, tol=tolerance, **common),
    )


def libsvm(problem: Problem) -> Solve:
    common = {"C": float(problem.options["c"]), "gamma": float(problem.options["gamma"])}

    def solve(tolerance: float) -> Solution:
        fit = svm.SVC(tol=tolerance, cache_size=LIBSVM_CACHE_MEGABYTES, **common).fit(problem.x, problem.y)
        return Solution(np.append(fit.intercept_, fit.dual_coef_)[None, :, None], fit.support_)

    return solve


def lasso_path(problem: Problem) -> Solve:
    x = np.asfortranarray(problem.x)

    def solve(tolerance: float) -> Solution:
        means, mean = x.mean(0), problem.y.mean()
        path = linear_model.lasso_path(
            x - means,
            problem.y - mean,
            alphas=problem.penalties[:, 0],
            tol=tolerance,
            max_iter=MANY_STEPS,
            copy_X=False,
        )[1]
        return solution(problem, [(mean - means @ slopes, slopes) for slopes in path.T])

    return solve


def unit_labels(problem: Problem) -> Array:
    return (problem.y + 1) / 2 if problem.loss == "binomial" else problem.y


def glum(problem: Problem) -> Solve:
    package, pandas = importlib.import_module("glum"), importlib.import_module("pandas")
    x = problem.x.tocsc() if sparse.issparse(problem.x) else problem.x
    if problem.levels is not None:
        columns = [
            pandas.Categorical.from_codes(column.astype(int), range(count)) if count else column
            for column, count in zip(problem.cells.T, problem.levels, strict=True)
        ]
        x = pandas.DataFrame({f"x{j}": column for j, column in enumerate(columns)})
    y = unit_labels(problem).astype(problem.x.dtype)
    alphas = problem.penalties.sum(1).tolist()
    family = problem.loss
    if problem.loss == "tweedie":
        family = package.TweedieDistribution(float(problem.options["power"]))

    def solve(tolerance: float) -> Solution:
        fit = package.GeneralizedLinearRegressor(
            family=family,
            alpha=alphas if problem.is_path else alphas[0],
            alpha_search=problem.is_path,
            l1_ratio=float(problem.has_l1),
            gradient_tol=tolerance,
            max_iter=MANY_STEPS,
            drop_first=not problem.estimated.all(),
            # Its default for a smooth objective factors the whole Hessian.
            solver="auto" if problem.x.shape[1] <= MOST_HESSIAN_TERMS or problem.has_l1 else "lbfgs",
        ).fit(x, y, store_covariance_matrix=problem.has_statistics)
        if problem.is_path:
            return solution(problem, list(zip(fit.intercept_path_, fit.coef_path_, strict=True)))
        return solution(problem, [(fit.intercept_, fit.coef_)])

    return solve


def statsmodels(problem: Problem) -> Solve:
    api = importlib.import_module("statsmodels.api")
    x = estimated_columns(problem)
    x = np.column_stack([np.ones(problem.rows), x.toarray() if sparse.issparse(x) else x])
    y = unit_labels(problem)

    def solve(tolerance: float) -> Solution:
        if problem.loss == "gaussian":
            fit = api.OLS(y, x, hasconst=True).fit()
        else:
            # Newton's method, which is several times as fast as GLM's.
            model = api.Logit if problem.loss == "binomial" else api.Poisson
            fit = model(y, x, hasconst=True, check_rank=False).fit(tol=tolerance, disp=False)
        fit.bse  # noqa: B018 - reading it computes it
        return solution(problem, [(fit.params[0], fit.params[1:])])

    return solve


def is_smooth_glm(problem: Problem) -> bool:
    """Without statistics, which scikit-learn does not give."""
    return not (problem.is_svm or problem.has_l1 or problem.has_statistics)


def has_small_hessian(problem: Problem) -> bool:
    return bool(problem.x.shape[1] * problem.outputs <= MOST_HESSIAN_TERMS)


def is_linear_svm(problem: Problem) -> bool:
    return problem.is_svm and not problem.has_kernel


def is_logistic(problem: Problem) -> bool:
    return problem.loss == "binomial" and not problem.has_statistics


SOLVERS = {
    "lbfgs": Solver(lambda p: scikit_learn_glm("lbfgs", p), is_smooth_glm, 1e-5),
    "newton-cholesky": Solver(
        lambda p: scikit_learn_glm("newton-cholesky", p),
        lambda p: is_smooth_glm(p) and has_small_hessian(p),
        1e-4,
    ),
    "newton-cg": Solver(
        lambda p: scikit_learn_glm("newton-cg", p),
        lambda p: is_smooth_glm(p) and p.loss in ("binomial", "multinomial"),
        1e-5,
    ),
    "lasso-path": Solver(lasso_path, lambda p: p.loss == "gaussian" and p.is_path, 1e-4),
    "glum": Solver(
        glum,
        lambda p: (
            not p.is_svm
            and p.outputs == 1
            and (has_small_hessian(p) or not sparse.issparse(p.x) or not p.has_l1)
        ),
        1e-4,
        "glum",
    ),
    "liblinear": Solver(lambda p: scikit_learn_glm("liblinear", p), is_logistic, 1e-4),
    "saga": Solver(
        lambda p: scikit_learn_glm("saga", p), lambda p: is_logistic(p) and sparse.issparse(p.x), 1e-3
    ),
    "liblinear-primal": Solver(
        lambda p: liblinear_svm(False, p), lambda p: is_linear_svm(p) and p.loss != "hinge", 1e-4
    ),
    "liblinear-dual": Solver(lambda p: liblinear_svm(True, p), is_linear_svm, 1e-1),
    "libsvm": Solver(libsvm, lambda p: p.has_kernel, 1e-3),
    "statsmodels": Solver(
        statsmodels,
        lambda p: p.has_statistics and p.rows * p.x.shape[1] <= MOST_STATSMODELS_CELLS,
        1e-4,
        "statsmodels",
    ),
}
