from click.testing import CliRunner

from slayer_edge.cli import main


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
