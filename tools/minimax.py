"""Fits the polynomials in the kernels.

    tools/minimax.py 'np.exp2(x)' -0.5 0.5 --powers 1 2 3 4 5 --base 1

prints float32 coefficients c that minimise the largest relative error of base + sum(c * x**power).
With options, the sum is factor * sum(c * variable**power), and the error is relative to unit.
"""

import argparse
import math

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
    options = parser.parse_args()

    nodes = np.cos(np.pi * (np.arange(NODES) + 0.5) / NODES)
    x = (options.low + options.high) / 2 + (options.high - options.low) / 2 * nodes
    names = {"np": np, "math": math, "erf": np.vectorize(math.erf), "erfc": np.vectorize(math.erfc)}

    def evaluate(expression: str) -> Array:
        return np.broadcast_to(eval(expression, names | {"x": x}), x.shape)

    unit = evaluate(options.unit or options.function)
    variable, factor = evaluate(options.variable), evaluate(options.factor)
    basis = np.stack([factor * variable**power / unit for power in options.powers], axis=1)
    coefficients, error = fit(basis, (evaluate(options.function) - evaluate(options.base)) / unit)
    print(", ".join(f"{coefficient:.9g}" for coefficient in coefficients))
    print(f"largest relative error {error:.2g}")


if __name__ == "__main__":
    main()
