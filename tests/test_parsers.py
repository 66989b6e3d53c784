"""Random einsum equations, command lines and suppression files."""

import re
import subprocess

import torch

from tests.harness.call import Call, Out
from tests.harness.library import INVALID, AclError
from tests.harness.samples import FULL, Generator
from tests.programs import run

SCALE = 20 if FULL else 1


def random_equation(rng):
    """An equation and shapes that mostly fit it."""
    extents = {letter: rng.choice([1, 2, 3]) for letter in "abcAZ"}
    terms, shapes = [], []
    for _ in range(rng.choice([1, 2, 2, 3])):
        labels = rng.choices([*extents, "..."], k=rng.randrange(4))
        terms.append("".join(labels))
        covered = [2, 3][rng.randrange(3) :]
        shapes.append([n for it in labels for n in (covered if it == "..." else [extents[it]])])
    equation = ",".join(terms)
    if rng.random() < 0.7:
        used = [it for it in [*extents, "..."] if it in equation]
        equation += "->" + "".join(rng.sample(used, rng.randrange(len(used) + 1)))
    if rng.random() < 0.4:
        at = rng.randrange(len(equation) + 1)
        piece = rng.choice(["", " ", ",", ".", "...", "-", ">", "->", "b", "z", "1"])
        equation = equation[:at] + piece + equation[at + rng.randrange(2) :]
    return equation, shapes


def einsum_or_none(library, equation, tensors, shape):
    arguments = {"tensors": tensors, "equation": equation, "out": Out(torch.int64, shape)}
    with Call(library, "aclnnEinsum", arguments) as call:
        try:
            call.run()
        except AclError as error:
            assert error.status == INVALID, error
            return None
        return call.read(["out"])["out"]


def test_einsum_takes_the_equations_that_pytorch_takes(library):
    rng = Generator("einsum").rng
    torch.manual_seed(rng.getrandbits(32))
    taken = 0
    for _ in range(400 * SCALE):
        equation, shapes = random_equation(rng)
        tensors = [torch.randint(-3, 4, shape) for shape in shapes]
        try:
            truth = torch.einsum(equation, *tensors)
        except RuntimeError:
            for shape in (), shapes[0], shapes[-1]:
                found = einsum_or_none(library, equation, tensors, tuple(shape))
                assert found is None, (equation, shapes)
            continue
        found = einsum_or_none(library, equation, tensors, tuple(truth.shape))
        assert found is not None and torch.equal(found, truth), (equation, shapes)
        taken += 1
    assert 100 * SCALE < taken < 350 * SCALE


ODD_WORDS = ["", "-", "--", "--s", "-x", "--=", "0", "-1", "9" * 30, "%n%s", "é" * 300, "\udcff"]


def run_alone(directory, *command):
    """With no programs on PATH, no random word can name one. The output need not be UTF-8."""
    return subprocess.run(
        command, cwd=directory, env={"PATH": str(directory)}, capture_output=True, check=False
    )


def test_a_random_command_line_works_or_is_explained(foothill, tmp_path):
    rng = Generator("command line").rng
    commands = re.findall(r"^  (\w+) ", run(foothill, "--help").stdout, re.MULTILINE)
    assert {"run", "ops"} < set(commands)
    for command in commands:
        options = re.findall(r"(?<![\w-])--?[a-z][\w-]*", run(foothill, command, "--help").stdout)
        for _ in range(15 * SCALE):
            words = [
                rng.choice(
                    [it, f"{it}={rng.choice(ODD_WORDS)}", it[:-1], *rng.sample(ODD_WORDS, 2)]
                )
                for it in rng.choices(options or ["--help"], k=rng.randrange(4))
            ]
            words += ["/bin/true"] * rng.randrange(2)
            result = run_alone(tmp_path, foothill, command, *words)
            assert result.returncode in (0, 1, 2, 126, 127), (command, words, result)
            assert result.returncode == 0 or result.stderr.startswith(b"foothill: "), (
                words,
                result,
            )


def test_a_damaged_suppression_file_is_read_or_refused_with_its_line(foothill, tmp_path):
    rng = Generator("suppressions").rng
    path = tmp_path / "damaged.supp"
    pieces = [b"", b" ", b"\t", b"\n", b"\r", b"\0", b"#", b"*", b"[", b"\\", b"\xef", b"x" * 5000]
    refused = 0
    for _ in range(60 * SCALE):
        content = b"# why\nfoothill-suppressions 1\nrace main\n\nleak-* lib*.so\n"
        for _ in range(rng.choice([1, 1, 3])):
            at = rng.randrange(len(content))
            content = content[:at] + rng.choice(pieces) + content[at + rng.randrange(2) :]
        path.write_bytes(content)
        result = run_alone(tmp_path, foothill, "check", "--suppressions", path, "no such program")
        line = re.search(rb"damaged\.supp:(\d+): ", result.stderr)
        assert result.returncode == (2 if line else 127), (content, result)
        assert not line or 1 <= int(line[1]) <= content.count(b"\n") + 1
        refused += bool(line)
    assert 10 * SCALE < refused < 55 * SCALE
