from click.testing import CliRunner

from slayer_edge.cli import main
from tools.firmware.models import READ, blobs, install, plain, pump, shaker

__all__ = ["READ", "blobs", "cli", "install", "plain", "pump", "shaker"]


def cli(*arguments):
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
