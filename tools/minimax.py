"""Fits the polynomials in the kernels.

    tools/minimax.py 'np.exp2(x)' -0.5 0.5 --powers 1 2 3 4 5 --base 1

prints float32 coefficients c that minimise the largest relative error of base + sum(c * x**power).
"""

import argparse
import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def lawson(basis: Array, target: Array) -> Array:
    """Minimises the largest residual by reweighted least squares."""
    weights = np.ones_like(target)
    for _ in range(300):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights *= np.abs(basis @ solution - target) + 1e-30
        weights /= weights.sum()
    return solution.astype(np.float64)


def fit(x: Array, exact: Array, base: Array, powers: list[int]) -> tuple[list[float], float]:
    """Rounds one coefficient at a time, and lets the later ones make up for it."""
    basis = np.stack([x**power / exact for power in powers], axis=1)
    residual = (exact - base) / exact
    coefficients = []
    for index in range(len(powers)):
        coefficients.append(float(np.float32(lawson(basis[:, index:], residual)[0])))
        residual = residual - coefficients[-1] * basis[:, index]
    return coefficients, float(np.abs(residual).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("function", help="a NumPy expression in x")
    parser.add_argument("low", type=float)
    parser.add_argument("high", type=float)
    parser.add_argument("--powers", type=int, nargs="+", required=True)
    parser.add_argument("--base", default="0", help="the fixed terms, as an expression in x")
    options = parser.parse_args()

    nodes = np.cos(np.pi * (np.arange(4000) + 0.5) / 4000)
    x = (options.low + options.high) / 2 + (options.high - options.low) / 2 * nodes
    names = {"np": np, "math": math, "x": x}
    exact = eval(options.function, names)
    coefficients, error = fit(x, exact, eval(options.base, names) + 0 * x, options.powers)
    print(", ".join(f"{coefficient:.9g}F" for coefficient in coefficients))
    print(f"largest relative error {error:.2g}")


if __name__ == "__main__":
    main()
