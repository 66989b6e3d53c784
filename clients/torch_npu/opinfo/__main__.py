"""Runs the samples in a worker process, which is replaced if it crashes or hangs.

    foothill run PYTHON -m clients.torch_npu.opinfo JOURNAL [--operators REGEX] [--limit N]

Cases that the journal already holds are not run again.
"""

import argparse
import multiprocessing
import os
import re
import warnings
from multiprocessing.connection import Connection
from pathlib import Path

os.environ["TASK_QUEUE_ENABLE"] = "0"  # errors are raised at their call
os.environ["TORCH_NPU_FALLBACK_CPU_DISABLE"] = "1"
os.environ["TORCH_NPU_USE_COMPATIBLE_IMPL"] = "1"  # PyTorch's GELU and pooling indices

import torch

from . import journal
from .check import check
from .journal import Case, Outcome, Result
from .samples import DTYPES, OPERATORS, cases, seed_of

HANG_SECONDS = 180

Group = tuple[str, str]  # an operator and a dtype


def work(pipe: Connection, groups: list[Group], limit: int | None, done: set[Case]) -> None:
    """Sends each case before it runs, and then its results."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    # A device that does not work must stop the run, and not count as a rejection of every sample.
    assert torch.ones(2, device="npu").sum().item() == 2
    for group in groups:
        for case, sample in cases(*group, limit):
            if case not in done:
                pipe.send(case)
                pipe.send(list(check(case, sample)))


def supervise(path: Path, groups: list[Group], limit: int | None) -> Case | None:
    """Runs one worker. Returns the case that ended it, if any did."""
    done = {it.case for it in journal.read(path)}
    # The device is still closed, so a fork is safe, and spares the seconds that the imports take.
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=work, args=(sender, groups, limit, done), daemon=True)
    worker.start()
    sender.close()
    running = None
    with path.open("a", buffering=1) as file:
        try:
            while receiver.poll(HANG_SECONDS):
                message = receiver.recv()
                running = message if isinstance(message, Case) else None
                if not running:
                    file.write("".join(map(journal.line_of, message)))
            worker.kill()
        except EOFError:
            pass
        worker.join()
        ending = f"the worker hung or ended, with status {worker.exitcode}"
        if running:
            file.write(journal.line_of(Result(running, "forward", Outcome.CRASHED, ending)))
        elif worker.exitcode:
            raise SystemExit(ending)
    return running


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("journal", type=Path)
    parser.add_argument("--operators", default=".*", help="a pattern for whole names")
    parser.add_argument("--dtypes", nargs="+", default=DTYPES, choices=DTYPES)
    parser.add_argument("--limit", type=int, help="the most cases for an operator and a dtype")
    parser.add_argument("--groups", type=int, help="a seeded choice of operators and dtypes")
    options = parser.parse_args()

    if not options.journal.exists():
        options.journal.write_text(journal.HEADER + "\n")
    names = [it for it in OPERATORS if re.fullmatch(options.operators, it)]
    groups = [(name, dtype) for name in names for dtype in options.dtypes]
    if options.groups:
        groups = sorted(groups, key=seed_of)[: options.groups]
    while last := supervise(options.journal, groups, options.limit):
        groups = groups[groups.index((last.operator, last.dtype)) :]


main()
