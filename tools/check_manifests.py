"""Gives an export's manifests to their own tools, which are too large for the tests.

python -m venv .parts/tools
.parts/tools/bin/pip install platformio idf-component-manager kconfiglib
python -m tools.check_manifests .parts/tools/bin [A_MICROPYTHON_THAT_HAS_MIP]
"""

import functools
import os
import sys
import tarfile
import tempfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from slayer_edge.board import export
from slayer_edge.board.c.export import export as export_c
from slayer_edge.board.marks import VERSION
from tools.c_runners.machines import run
from tools.firmware.models import pump

SOURCES = {"fan_node.c", "fan_node.h"}
PARSE_LIBRARY = """
from platformio.package.manifest.parser import ManifestParserFactory
from platformio.package.manifest.schema import ManifestSchema
for name in "library.json", "library.properties":
    found = ManifestParserFactory.new_from_file("fan_node/" + name).as_dict()
    manifest = ManifestSchema().load_manifest(found)
    print(manifest["name"], manifest["version"])
"""
# Zephyr's own Kconfig has the symbol that the module selects.
KCONFIG = 'config REQUIRES_FULL_LIBC\n\tbool\nsource "fan_node/zephyr/Kconfig"\n'
PARSE_MODULE = """
import kconfiglib, os, ruamel.yaml
build = ruamel.yaml.YAML().load(open("fan_node/zephyr/module.yml"))["build"]
assert os.path.isfile(f"fan_node/{build['cmake']}/CMakeLists.txt")
assert os.path.isfile(f"fan_node/{build['kconfig']}")
tree = kconfiglib.Kconfig()
print(tree.warnings, *(tree.syms[name].str_value for name in ("FAN_NODE", "REQUIRES_FULL_LIBC")))
"""


def platformio(folder: Path, tools: Path) -> None:
    os.environ["PLATFORMIO_CORE_DIR"] = str(folder / "core")
    os.environ["PLATFORMIO_SETTING_ENABLE_TELEMETRY"] = "no"
    os.environ["PLATFORMIO_DISABLE_UPGRADE_CHECK"] = "true"
    assert run(folder, tools / "python", "-c", PARSE_LIBRARY) == f"fan_node {VERSION}\n" * 2
    run(folder, tools / "pio", "pkg", "pack", "fan_node", "-o", "fan.tar.gz")
    run(folder, tools / "pio", "pkg", "install", "-g", "-l", f"file://{folder}/fan.tar.gz")
    assert {path.name for path in (folder / "core/lib/fan_node").iterdir()} > SOURCES


def esp_idf(folder: Path, tools: Path) -> None:
    os.environ["IDF_TOOLS_PATH"] = str(folder / "idf")
    run(folder / "fan_node", tools / "compote", "component", "pack", "--name", "fan_node")
    with tarfile.open(folder / f"fan_node/dist/fan_node_{VERSION}.tgz") as archive:
        names = {os.path.normpath(name) for name in archive.getnames()}
    assert names > SOURCES | {"CMakeLists.txt"} and "examples/cmake/main.c" not in names


def zephyr(folder: Path, tools: Path) -> None:
    (folder / "Kconfig").write_text(KCONFIG)
    assert run(folder, tools / "python", "-c", PARSE_MODULE) == "[] y y\n"


def mip(folder: Path, micropython: Path) -> None:
    tracker, x, truth = pump("pico")
    export.export(tracker, folder / "board", mpy=False)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=str(folder / "board"))
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script = f"""
import mip, sys
mip.install("http://127.0.0.1:{server.server_port}/", target="lib")
sys.path.append("lib")
import slayer_node
print(slayer_node.Tracker().step({x[0].tolist()}))
"""
        assert run(folder, micropython, "-c", script).split()[-1] == truth[0]
        server.shutdown()


def main(tools: Path, micropython: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as name:
        export_c(pump("pico")[0], Path(name, "fan_node"), "fan")
        for check, tool in (
            (platformio, tools),
            (esp_idf, tools),
            (zephyr, tools),
            (mip, micropython),
        ):
            if tool:
                check(Path(name), tool)
            print(f"{check.__name__}: {'passed' if tool else 'not tried'}")


if __name__ == "__main__":
    main(*(Path(word).absolute() for word in sys.argv[1:]))
