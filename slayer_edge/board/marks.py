"""What an export writes at the top of a file, to know it again."""

from importlib.metadata import version

VERSION = version("slayer-edge")
MARK = "Written by `slayer-edge export`."
RELEASE = f"From slayer-edge {VERSION}."  # on a line of its own, as every release looks for MARK's
