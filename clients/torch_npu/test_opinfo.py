"""PyTorch's OpInfo samples on the device: a seeded part, or in a full run all of them."""

from pathlib import Path

import pytest

from clients.torch_npu.environment import python
from clients.torch_npu.opinfo import journal, report
from clients.torch_npu.opinfo.journal import Case, Outcome, Result
from clients.torch_npu.test_torch_npu import FULL, foothill, run

__all__ = ["foothill"]


def test_opinfo(foothill: Path, tmp_path: Path) -> None:
    path = tmp_path / "journal"
    part = () if FULL else ("--groups", "500", "--limit", "4")
    command = python(), "-m", "clients.torch_npu.opinfo", path, *part
    assert run(foothill, "run", *command).returncode == 0
    results = journal.read(path)
    print(report.table(results))
    assert report.complaints(results, report.known_failures(), complete=FULL) == []
    _, total = report.pass_counts(results)
    assert total > (80_000 if FULL else 1000)
    # Results of another form are left out here, since torch_npu allocates them.
    assert sum(it.outcome == Outcome.FAILED for it in results) <= 0.03 * total


@pytest.mark.parametrize(
    ("outcome", "listed", "complete", "accepted"),
    [
        (Outcome.FAILED, 1, True, True),
        (Outcome.FAILED, 0, False, False),
        (Outcome.CRASHED, 1, False, False),
        (Outcome.OTHER_FORM, 1, False, False),
        (Outcome.PASSED, 1, False, True),
        (Outcome.PASSED, 1, True, False),
    ],
)
def test_the_list_may_only_shrink(
    outcome: Outcome, listed: int, complete: bool, accepted: bool
) -> None:
    results = [Result(Case("add", "bool", 0, True), "forward", outcome)]
    known = {("add", "bool", "failed"): listed}
    assert (report.complaints(results, known, complete) == []) == accepted
