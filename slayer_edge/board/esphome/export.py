"""Writes a model's external component, and a YAML file that uses it."""

from importlib.resources import files
from pathlib import Path
from pprint import pformat
from string import Template

from slayer_edge.board.c.export import write_files
from slayer_edge.board.c.sources import DEFAULT_NAME, LONGEST_NAME, check_name, renamed, sources
from slayer_edge.board.esphome import facts, platforms
from slayer_edge.board.esphome.example import example_values
from slayer_edge.board.record import replaces_another
from slayer_edge.tracker import Tracker

# ESPHome puts the C's names beside the YAML's ids, where a `slayer_state` would clash.
LIBRARY = "_lib"
OTHER_MODEL = (
    "This replaces another model, and a device that you update loses what it has learned. To keep "
    "that, press its `log record` first, `unpack` the log, and export from the result."
)


def export(tracker: Tracker, folder: Path, name: str | None) -> tuple[dict[str, bytes], list[str]]:
    """Returns the files that were written, and the paths of those that were kept as they were."""
    name = DEFAULT_NAME if name is None else name
    check_name(name, LONGEST_NAME - len(LIBRARY))
    tracker, component = platforms.fit(tracker), component_name(name)
    own = {
        f"components/{component}/{path}": text
        for path, text in _component(tracker, component, name + LIBRARY).items()
    }
    values = example_values(tracker, name) | {"component": component}
    example = Template(_template("device.yaml")).substitute(values)
    return write_files(tracker, folder, name, own | {f"{name}.yaml": example}, own)


def advice(tracker: Tracker, folder: Path, name: str | None) -> list[str]:
    """To be asked for before the export, and told after it."""
    name = name or DEFAULT_NAME
    before = folder / "components" / component_name(name) / f"{name}{LIBRARY}_node.cpp"
    is_other = replaces_another(platforms.fit(tracker), before)
    example = folder / f"{name}.yaml"
    return [OTHER_MODEL] * is_other + [
        platforms.describe_saving(tracker),
        f"Put your sensors in {example}, where it says REPLACE, and run `esphome run` on it.",
    ]


def component_name(name: str) -> str:
    """Never the bare name, as a component called `fan` would replace ESPHome's own."""
    return name if name == DEFAULT_NAME else f"{DEFAULT_NAME}_{name}"


def _component(tracker: Tracker, component: str, library: str) -> dict[str, str]:
    c, values = sources(tracker, library), facts.for_cpp(tracker) | {"component": component}
    wrapper = (path.name for path in files(__package__).joinpath("templates").iterdir())
    return {
        "__init__.py": _template("component.py"),
        "model.py": f"MODEL = {pformat(facts.for_python(tracker), sort_dicts=False)}\n",
        f"{library}_node.h": c[f"{library}_node.h"],
        # As C++, so that one compiler builds it all. A platform's own floats are quick enough.
        f"{library}_node.cpp": f"#define {library.upper()}_PLAIN_FLOAT\n{c[f'{library}_node.c']}",
    } | {
        path: Template(renamed(_template(path), library)).substitute(values)
        for path in sorted(wrapper)
        if path.endswith((".h", ".cpp"))
    }


def _template(path: str) -> str:
    return files(__package__).joinpath("templates", path).read_text("utf-8")
