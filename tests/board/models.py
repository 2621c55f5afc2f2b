from click.testing import CliRunner

from slayer_edge.cli import main
from tools.firmware.models import (
    READ,
    blobs,
    install,
    kettle,
    plain,
    pump,
    rattler,
    shaker,
    timed_pump,
    washer,
)

__all__ = [
    "READ",
    "blobs",
    "cli",
    "install",
    "kettle",
    "plain",
    "pump",
    "rattler",
    "shaker",
    "timed_pump",
    "washer",
]


def cli(*arguments):
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
