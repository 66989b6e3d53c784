"""python -m clients.llama_cpp.bench: llama-bench on Foothill, and on llama.cpp's own CPU build."""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

from .build import WEIGHT_TYPES, model, on_cpu, on_foothill

TESTS = {"prompt": ("-p", "512", "-n", "0"), "generation": ("-p", "0", "-n", "64")}
# For each test: F16, and the quantised types.
TARGETS = {"prompt": (1.2, 0.7), "generation": (1.0, 0.9)}


def tokens_per_second(command: list[str | Path], threads: int) -> float:
    environment = os.environ | {"FOOTHILL_THREADS": str(threads)}
    options = "-t", str(threads), "-r", "1", "-o", "json"
    result = subprocess.run([*command, *options], env=environment, capture_output=True, check=True)
    return float(json.loads(result.stdout)[0]["avg_ts"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--types", nargs="+", choices=WEIGHT_TYPES, default=WEIGHT_TYPES)
    parser.add_argument("--tests", nargs="+", choices=TESTS, default=list(TESTS))
    options = parser.parse_args()

    # The CPU build is given the better of its two forms of attention.
    sides: list[list[str | Path]] = [
        [*on_foothill("llama-bench"), "-ngl", "99"],
        [*on_cpu("llama-bench"), "-fa", "on"],
        [*on_cpu("llama-bench"), "-fa", "off"],
    ]
    print(f"{'tokens/s':18}{'Foothill':>10}{'CPU':>10}{'ratio':>7}{'target':>7}")
    for weight_type in options.types:
        for test in options.tests:
            arguments: list[str | Path] = ["-m", model(weight_type), *TESTS[test]]
            rounds = [
                [tokens_per_second(side + arguments, options.threads) for side in sides]
                for _ in range(options.rounds)
            ]
            ours, *others = map(statistics.median, zip(*rounds, strict=True))
            target = TARGETS[test][weight_type != "F16"]
            print(
                f"{weight_type:6}{test:12}{ours:10.1f}{max(others):10.1f}"
                f"{ours / max(others):7.2f}{target:7.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
