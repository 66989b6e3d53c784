"""Fits the polynomials in the kernels.

    tools/minimax.py 'np.exp2(x)' -0.5 0.5 --powers 1 2 3 4 5 --base 1

prints float32 coefficients c that minimise the largest relative error of base + sum(c * x**power).
With options, the sum is factor * sum(c * variable**power), and the error is relative to unit.
--double gives float64 coefficients, by least squares at Chebyshev nodes, which is nearly minimax.
"""

import argparse
import math
from types import SimpleNamespace

import mpmath  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
NODES = 1000


def lawson(basis: Array, target: Array) -> Array:
    """Minimises the largest residual by reweighted least squares."""
    weights = np.ones_like(target)
    for _ in range(200):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights *= np.abs(basis @ solution - target) + 1e-30
        weights /= weights.sum()
    return solution.astype(np.float64)


def fit(basis: Array, residual: Array) -> tuple[list[float], float]:
    """Rounds one coefficient at a time, and lets the later ones make up for it."""
    coefficients = []
    for index in range(basis.shape[1]):
        coefficients.append(float(np.float32(lawson(basis[:, index:], residual)[0])))
        residual = residual - coefficients[-1] * basis[:, index]
    return coefficients, float(np.abs(residual).max())


def fit_single(options: argparse.Namespace) -> tuple[list[float], float]:
    nodes = np.cos(np.pi * (np.arange(NODES) + 0.5) / NODES)
    x = (options.low + options.high) / 2 + (options.high - options.low) / 2 * nodes
    names = {"np": np, "math": math, "erf": np.vectorize(math.erf), "erfc": np.vectorize(math.erfc)}

    def evaluate(expression: str) -> Array:
        return np.broadcast_to(eval(expression, names | {"x": x}), x.shape)

    unit = evaluate(options.unit or options.function)
    variable, factor = evaluate(options.variable), evaluate(options.factor)
    basis = np.stack([factor * variable**power / unit for power in options.powers], axis=1)
    return fit(basis, (evaluate(options.function) - evaluate(options.base)) / unit)


def fit_double(options: argparse.Namespace) -> tuple[list[float], float]:
    mpmath.mp.prec = 300
    renamed = SimpleNamespace(**vars(mpmath), arcsin=mpmath.asin, arctan=mpmath.atan)
    names = {"np": renamed, "erf": mpmath.erf, "erfc": mpmath.erfc}
    texts = options.function, options.base, options.variable, options.factor
    count = 6 * len(options.powers)
    rows, targets = [], []
    for node in range(count):
        position = (1 + mpmath.cospi((node + 0.5) / count)) / 2
        scope = names | {"x": options.low + (options.high - options.low) * position}
        exact, base, variable, factor = (eval(text, scope) for text in texts)
        unit = eval(options.unit or options.function, scope)
        rows.append([factor * variable**power / unit for power in options.powers])
        targets.append((exact - base) / unit)

    basis, target = mpmath.matrix(rows), mpmath.matrix(targets)
    coefficients = [float(it) for it in mpmath.lu_solve(basis, target)]
    return coefficients, float(mpmath.norm(basis * mpmath.matrix(coefficients) - target, "inf"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("function", help="a NumPy expression in x, which may use erf and erfc")
    parser.add_argument("low", type=float)
    parser.add_argument("high", type=float)
    parser.add_argument("--powers", type=int, nargs="+", required=True)
    parser.add_argument("--base", default="0", help="the fixed terms, as an expression in x")
    parser.add_argument("--variable", default="x", help="what is raised to the powers")
    parser.add_argument("--factor", default="1", help="what multiplies the polynomial")
    parser.add_argument("--unit", help="what divides the error; by default the function")
    parser.add_argument("--double", action="store_true")
    options = parser.parse_args()

    coefficients, error = (fit_double if options.double else fit_single)(options)
    print(", ".join(repr(it) if options.double else f"{it:.9g}" for it in coefficients))
    print(f"largest relative error {error:.2g}")


if __name__ == "__main__":
    main()
