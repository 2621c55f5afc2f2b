"""The real ESPHome, and a device that it builds for its `host` platform."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

ESPHOME = Path(__file__).parents[3] / ".parts/esphome/bin/esphome"
needs_esphome = pytest.mark.skipif(not ESPHOME.exists(), reason="no esphome")
FLAGS = "-std=gnu++20 -fno-exceptions -DUSE_HOST -DESPHOME_LOG_LEVEL=ESPHOME_LOG_LEVEL_DEBUG -I."
STRICT = "-Wall -Werror -fsanitize=undefined -fno-sanitize-recover"
APART = """// Several files in one namespace have these to themselves.
#define TAG TAG_{i}
#define BASE64_CHARS BASE64_CHARS_{i}
#include "{path}"
#undef TAG
#undef BASE64_CHARS
"""


def esphome(*arguments):
    """Its exit status, and all that it printed on one line."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run([ESPHOME, *arguments], capture_output=True, text=True, env=environment)
    return done.returncode, " ".join((done.stderr + done.stdout).split())


def on_platform(yaml, block):
    text, count = re.subn(r"(?m)^(esp32|esp8266|rp2040|host):\n( .*\n)*", f"{block}\n", yaml)
    assert count == 1
    return text


def build(yaml, name):
    """Headers take most of the time, so each folder is compiled as one file where it can be."""
    status, said = esphome("compile", "--only-generate", yaml)
    assert status == 0, said
    source = yaml.parent / ".esphome/build" / name / "src"
    libraries = list(source.glob("esphome/components/slayer*/*_node.cpp"))
    ours = [*source.glob("esphome/components/slayer*/*.cpp")]
    theirs = sorted(set(source.glob("esphome/**/*.cpp")) - set(ours))
    wrappers = [source / "main.cpp", *sorted(set(ours) - set(libraries))]
    lines = [APART.format(i=i, path=path) for i, path in enumerate(theirs)]
    (source / "theirs.cpp").write_text("".join(lines))
    (source / "ours.cpp").write_text("".join(f'#include "{path}"\n' for path in wrappers))
    for arguments in (
        ["-c", "theirs.cpp", *libraries],
        ["-c", "ours.cpp", *STRICT.split()],
        ["-fsanitize=undefined", "theirs.o", "ours.o", *(f"{p.stem}.o" for p in libraries)],
    ):
        subprocess.run(["g++", *FLAGS.split(), *arguments], cwd=source, check=True)
    return source / "a.out"


class Published(NamedTuple):
    seconds: float
    name: str
    value: str


class Run:
    """A script for driver.h, and then what came of it. `home` is the device's flash."""

    def __init__(self, program, home, pretends=False):
        self._program, self._lines, self.now = program, [], 0.0
        self._environment = {"HOME": str(home)} | ({"PRETENDS": "1"} if pretends else {})

    def _add(self, verb, name="", value=""):
        self._lines.append(f"{verb}\t{name}\t{value}\n")
        return self

    def wait(self, seconds):
        self.now += round(1000 * seconds) / 1000
        return self._add("wait", value=round(1000 * seconds))

    def feed(self, sensors, rows, seconds=1.0):
        for row in rows:
            for sensor, value in zip(sensors, row, strict=True):
                self._add("read", sensor, value)
            self.wait(seconds)
        return self

    def press(self, model, button, name=None):
        if name is not None:
            self._add("type", f"{model} class name", name)
        return self._add("press", f"{model} {button}")

    def play(self, cut_power=False):
        script = "".join((self._add("cut power") if cut_power else self)._lines)
        self.log = subprocess.run(
            [self._program],
            input=script,
            env=self._environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=True,
            timeout=300,
        ).stdout
        found = re.findall(r"(?m)^@\t(\d+)\t(.*)\t(.*)$", self.log)
        self.published = [Published(int(ms) / 1000, name, value) for ms, name, value in found]
        return self

    def values(self, name):
        return [each.value for each in self.published if each.name == name]

    def times(self, name):
        return [each.seconds for each in self.published if each.name == name]

    def at(self, seconds, name):
        return [p.value for p in self.published if p.name == name and p.seconds <= seconds][-1]
