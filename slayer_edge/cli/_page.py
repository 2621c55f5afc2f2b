"""The option that names the page that `report` or `evaluate` writes."""

from pathlib import Path
from typing import Any

import click

from slayer_edge.reporting.page import Page


def page_option(flag: str, page: Page, help: str) -> Any:
    def check(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
        if path:
            # `--report a.csv b.csv` is an easy slip, and would overwrite a recording.
            if path.suffix.lower() not in (".html", ".htm"):
                raise click.BadParameter("the name must end in .html.")
            if not path.parent.is_dir():
                raise click.BadParameter(f"there is no folder {path.parent}.")
            if not page.may_replace(path):
                raise click.BadParameter(f"{path} exists, and is no earlier report. Name another.")
        return path

    kind = click.Path(dir_okay=False, writable=True, path_type=Path)
    return click.option(flag, metavar="FILE.html", type=kind, callback=check, help=help)
