"""python -m tests.accuracy_table [PATTERN] prints the tables of docs/accuracy.md."""

import argparse
import re

import torch

from tests.harness.accuracy import TOLERANCES, differs, ulp_errors
from tests.harness.dtypes import FLOATS, short_name
from tests.harness.library import Library, available_isas
from tests.harness.sweeps import swept_results, unary_functions

MOST_ULPS = 16  # a function that errs more somewhere is shown by its share of the tolerance


def tolerance_shares(found, native, truth):
    """0 where a result that is not finite is the reference's or PyTorch's."""
    rtol, atol = TOLERANCES[found.dtype]
    shares = (found.double() - truth).abs() / (atol + rtol * truth.abs())
    agrees = ~differs(found, truth.to(found.dtype)) | ~differs(found, native)
    return shares.masked_fill(agrees & ~shares.isfinite(), 0).nan_to_num(torch.inf, torch.inf)


def worst_errors(entry, dtype, stride, libraries):
    """In ULP, and as a share of the tolerance; None for a predicate."""
    ulps = share = 0
    for _, _, found, _, native, truth in swept_results(entry, dtype, stride, libraries):
        if not found.is_floating_point():
            return None
        ulps = max(ulps, ulp_errors(found, truth).max().item())
        share = max(share, tolerance_shares(found, native, truth).max().item())
    return ulps, share


def print_table(title, rows):
    print(f"\n| {title} | {' | '.join(map(short_name, FLOATS))} |")
    print("|---|" + "--:|" * len(FLOATS))
    for name, errors in rows.items():
        print(f"| `{name}` | {' | '.join(f'{it:.2f}' for it in errors)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression")
    parser.add_argument("--stride", type=int, default=4099, help="between float32 bit patterns")
    options = parser.parse_args()
    torch.set_num_threads(1)
    isas = available_isas()
    libraries = [Library(isa=isa, threads=1, strict=0) for isa in isas]

    in_ulps, in_shares = {}, {}
    for name, entry in unary_functions().items():
        if not re.search(options.pattern, name):
            continue
        errors = [worst_errors(entry, dtype, options.stride, libraries) for dtype in FLOATS]
        if None not in errors:
            ulps, shares = zip(*errors, strict=True)
            table, row = (in_ulps, ulps) if max(ulps) <= MOST_ULPS else (in_shares, shares)
            table[name] = row

    print(f"The worst over {' and '.join(isas)}, with a stride of {options.stride}.")
    print_table("Error in ULP", in_ulps)
    print_table("Share of the tolerance", in_shares)


if __name__ == "__main__":
    main()
