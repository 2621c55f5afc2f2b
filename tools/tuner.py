"""Try values for the package's constants, and score the choice on sources that had no part in it.

Each CHOICE is MODULE.NAME=VALUE,VALUE..., such as core.defaults.TAILS=5.0,10.0. Every combination
is scored on the recordings in FOLDER. For each source, the combination that is best on all the
others is then scored on that source. Publish the mean of those figures: the best combination's
own mean is flattered by the choice. Run it with `python -m tools.tuner`.
"""

import ast
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np

import slayer_edge
from slayer_edge.errors import SlayerError
from slayer_edge.messages import say
from tools import recordings
from tools.recordings import Figures

PACKAGE = Path(slayer_edge.__file__).parent
ERROR = "Ours"  # the figure by which settings are chosen
_COMPILED = shutil.ignore_patterns("__pycache__")

Setting = dict[str, str]  # the text of each constant's value, by its MODULE.NAME
Scores = dict[str, Figures]  # by source


def settings(choices: tuple[str, ...]) -> list[Setting]:
    values = {}
    for choice in choices:
        constant, _, listed = choice.partition("=")
        try:
            values[constant] = [repr(value) for value in ast.literal_eval(f"[{listed}]")]
        except (SyntaxError, ValueError):
            values[constant] = []
        if not values[constant]:
            raise click.ClickException(f"{choice} is not MODULE.NAME=VALUE,VALUE...")
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def rewrite(package: Path, constant: str, value: str) -> None:
    """In the source, since other modules copy constants and compiled code is cached by its text."""
    *module, name = constant.removeprefix(f"{PACKAGE.name}.").split(".")
    file = package.joinpath(f"{'/'.join(module)}.py")
    tree = ast.parse(file.read_bytes() if file.is_file() else "")
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            # The compiler types a number by how it is written.
            is_float = isinstance(getattr(node.value, "value", None), float)
            value += ".0" * (is_float and value.lstrip("-").isdigit())
            lines = file.read_text("utf-8").splitlines(keepends=True)
            lines[node.lineno - 1 : node.end_lineno] = [f"{name} = {value}\n"]
            file.write_text("".join(lines), "utf-8")
            return
    raise click.ClickException(f"{constant} is not a constant that its module sets by itself.")


def score(folder: Path, setting: Setting, root: Path) -> Scores:
    """In a fresh process, on a copy of the package in `root` that has those values."""
    for part in PACKAGE, PACKAGE.parent / "hw_profiles":
        if part.is_dir():  # a built package has the profiles inside it
            shutil.copytree(part, root / part.name, ignore=_COMPILED, dirs_exist_ok=True)
    for constant, value in setting.items():
        rewrite(root / PACKAGE.name, constant, value)
    search = os.pathsep.join([str(root), str(Path(__file__).resolve().parents[1])])
    code = "import sys, tools.tuner; tools.tuner.print_scores(sys.argv[1])"
    done = subprocess.run(
        # Bytecode is not kept, as Python can miss a quick change that keeps a file's size.
        [sys.executable, "-B", "-c", code, folder.resolve()],
        cwd=root,
        env=os.environ | {"PYTHONPATH": search, "XDG_CACHE_HOME": str(root / "cache")},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise click.ClickException(f"Cannot score {described(setting)}: {cause}")
    return json.loads(done.stdout)


def print_scores(folder: str) -> None:
    """Each source counts once, however many recordings it gave, and is named after them."""
    sources: dict[str, Scores] = {}
    for entry in recordings.listed_in([Path(folder)]):
        try:
            figures = recordings.over_trials(recordings.load(entry), recordings.unaided)
        except SlayerError as error:
            sys.exit(f"{entry.path}: {error}")
        sources.setdefault(entry.source, {})[entry.name] = figures
    print(json.dumps({", ".join(each): mean(each) for each in sources.values()}))


def mean(scores: Scores) -> Figures:
    rows = list(scores.values())
    return {name: np.mean([row[name] for row in rows]).item() for name in rows[0]}


def best(tried: list[Scores], without: str = "") -> int:
    """Of equals, the first."""
    errors = [sum(row[ERROR] for name, row in each.items() if name != without) for each in tried]
    return int(np.argmin(errors))


def left_out(tried: list[Scores]) -> Scores:
    return {source: tried[best(tried, without=source)][source] for source in tried[0]}


def described(setting: Setting) -> str:
    return " ".join(f"{constant}={value}" for constant, value in setting.items()) or "the defaults"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("choices", nargs=-1)
def main(folder: Path, choices: tuple[str, ...]) -> None:
    if len({entry.source for entry in recordings.listed_in([folder])}) < 2:
        raise click.ClickException("index.json must list two sources, so that one can be left out.")
    candidates, tried = settings(choices), []
    with tempfile.TemporaryDirectory() as root:  # one for all, so that they share compiled code
        for setting in candidates:
            tried.append(score(folder, setting, Path(root)))
            say(f"{described(setting)}: {mean(tried[-1])[ERROR]:.2f}")
    click.echo(recordings.table(left_out(tried), "Source left out"))
    chosen = best(tried)
    steady = sum(best(tried, without=source) == chosen for source in tried[0])
    click.echo(f"\nBest on all sources: {described(candidates[chosen])}")
    click.echo(f"It stays the best for {steady} of the {len(tried[0])} sources left out.")


if __name__ == "__main__":
    main()
