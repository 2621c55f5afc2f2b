"""Remake Tables 2 and 3 and Figure 2 of the SLAYER paper from a folder of streams."""

import shutil
from pathlib import Path

import click

from slayer_edge.errors import SlayerError
from slayer_edge.evaluation.recording import open_recording
from slayer_edge.messages import say
from tools.comparison import significance, tables
from tools.comparison.peers import PEERS
from tools.comparison.runs import run_ours, run_peers

DIAGRAM = "critical-distance.png"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/comparison",
    show_default=True,
    help="For tables and pictures. The comparison methods' results there are reused; "
    "our two methods always run anew.",
)
@click.option(
    "--page",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Also refresh the marked tables of this page, and the diagram in images/ beside it.",
)
def main(folder: Path, out: Path, page: Path | None) -> None:
    paths = sorted(p for p in folder.iterdir() if {".txt", ".csv"} & set(p.suffixes))
    if len(paths) < 2:
        raise click.ClickException(f"{folder} needs two or more .txt or .csv streams to compare.")
    out.mkdir(parents=True, exist_ok=True)
    results = {}
    for path in paths:
        say(path.name)
        name = path.name.removesuffix(".gz").rpartition(".")[0]
        try:
            with open_recording(str(path), say) as recording:
                results[name] = run_ours(recording) | run_peers(recording, out / f"{name}.json")
        except SlayerError as error:
            raise click.ClickException(f"{path}: {error}") from error

    errors, f1 = tables.frame(results, "error"), tables.frame(results, "f1")
    ranked = errors[["stream, batch", "paper, batch", *PEERS]].dropna(axis=1)
    significance.critical_distance(ranked, out / DIAGRAM)
    parts = {
        "error": tables.ours(errors, 2),
        "findings": tables.findings(errors),
        "macro F1": tables.ours(f1, 3),
        "error of peers": tables.peers(errors, 1),
        "mean error of peers": tables.peers(errors, 1, only_mean=True),
        "macro F1 of peers": tables.peers(f1, 2),
        "signed rank": significance.signed_rank(errors, out),
    }
    text = "\n".join(f"## {title}\n\n{part}\n" for title, part in parts.items())
    (out / "tables.md").write_text(text)
    click.echo(text)
    if page:
        page.write_text(tables.fill(page.read_text("utf-8"), parts), "utf-8")
        (page.parent / "images").mkdir(exist_ok=True)
        shutil.copyfile(out / DIAGRAM, page.parent / "images" / DIAGRAM)


if __name__ == "__main__":
    main()
