"""The quick checks of the manifests. tools/check_manifests.py has those that need large tools."""

import json
import sys

from slayer_edge.board.marks import VERSION, sealed
from tests.board.models import cli, pump
from tests.board.parts import PtyBoard, needs, needs_micropython
from tools.c_runners.machines import run, write
from tools.firmware.running import run_unix

# Each command of the build system checks that its files are there.
STAND_INS = """
macro(needs file)
    if(NOT EXISTS "${CMAKE_CURRENT_LIST_DIR}/${file}")
        message(FATAL_ERROR "no ${file}")
    endif()
    message(STATUS "${file}")
endmacro()
macro(idf_component_register SRCS source INCLUDE_DIRS folder)
    needs(${source})
    needs(${folder}/fan_node.h)
endmacro()
macro(zephyr_library)
endmacro()
macro(zephyr_library_sources source)
    needs(${source})
endmacro()
macro(zephyr_include_directories folder)
    needs(${folder}/fan_node.h)
endmacro()
set(ESP_PLATFORM 1)
include(CMakeLists.txt)
include(zephyr/CMakeLists.txt)
message(STATUS enabled)
set(CONFIG_FAN_NODE y)
include(zephyr/CMakeLists.txt)
"""


@needs("cmake")
def test_the_manifests_for_c_name_the_exports_files(tmp_path):
    write(tmp_path, pump()[0], "fan")
    (tmp_path / "check.cmake").write_text(STAND_INS)
    told = run(tmp_path, "cmake", "-P", "check.cmake").split()[1::2]
    assert told == ["fan_node.c", "./fan_node.h", "enabled", "../fan_node.h", "../fan_node.c"]
    assert (tmp_path / "zephyr/Kconfig").read_text().startswith("config FAN_NODE\n")
    library = json.loads((tmp_path / "library.json").read_text())
    assert (library["name"], library["headers"]) == ("fan_node", "fan_node.h")


def test_json_is_renewed_until_it_is_edited(tmp_path):
    path = tmp_path / "library.json"
    path.write_bytes(sealed(path, "fan", '{\n"version": 1}\n'))
    assert json.loads(sealed(path, "fan", '{\n"version": 2}\n'))["version"] == 2
    assert sealed(path, "pump", "{\n}") is None
    path.write_text(path.read_text().replace(": 1", ": 3"))
    assert sealed(path, "fan", "{\n}") is None


@needs_micropython
def test_mip_installs_the_compiled_modules_which_run_from_lib(tmp_path):
    tracker, x, truth = pump()
    tracker.save(tmp_path / "model")
    cli("export", "--state", tmp_path / "model", "--out", tmp_path / "out", "--mpy")
    (drive := tmp_path / "drive").mkdir()
    with PtyBoard(drive) as board:
        mip = "connect", board.port, "mip", "install", "--target", "/lib", "out/package.json"
        run(tmp_path, sys.executable, "-m", "mpremote", *mip)
    assert sorted(path.name for path in drive.rglob("*.*")) == [
        "slayer_lessons.mpy",
        "slayer_node.mpy",
        "slayer_ulab.mpy",
    ]
    script = "import sys; sys.path.append('lib'); import slayer_node as s\n"
    script += f"print(s.VERSION, s.RATE, s.Tracker().step({x[0].tolist()}))"
    assert run_unix(drive, script).split() == [VERSION, "None", truth[0]]
