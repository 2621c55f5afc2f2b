"""Run Home Assistant's own MQTT integration against `listen --home-assistant`.

    python tools/check_home_assistant.py /path/to/slayer-edge

Run it with a Python that has the `homeassistant` package, which needs a newer one than this project
does. It starts `mosquitto` on loopback.
"""

import asyncio
import contextlib
import logging
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component

AWKWARD = 'é "{% x %}" 水'
UNKNOWN = "pump Alarm when the readings fit no state"
LEVELS = {"idle": 0, "busy": 10, "jammed": 40}


def rows(state: str, count: int, label: str = "") -> bytes:
    level = LEVELS[state]
    lines = (
        f"{random.gauss(level, 1):.2f},{random.gauss(level, 1):.2f},{label}\n" for _ in range(count)
    )
    return "".join(lines).encode()


async def start_home_assistant(folder: str, port: int) -> Any:
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components |= {"http", "file_upload"}  # for its web pages, which are not used
    await async_setup_component(hass, "homeassistant", {})
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="check",
        data={"broker": "127.0.0.1", "port": port},
        options={},
        source="user",
        version=1,
        minor_version=2,
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    await hass.async_start()
    return hass


async def expect(hass: Any, what: str, holds: Callable[[dict[str, str]], bool]) -> None:
    for _ in range(600):
        states = {state.name: state.state for state in hass.states.async_all()}
        with contextlib.suppress(KeyError, ValueError):
            if holds(states):
                print(f"ok  {what}: {states}")
                return
        await asyncio.sleep(0.1)
    raise SystemExit(f"FAILED  {what}: {states}")


async def check(command: str, folder: str, port: int) -> None:
    state = str(Path(folder, "pump.state"))
    options = ["--mqtt", f"mqtt://127.0.0.1:{port}", "--home-assistant", "--mqtt-labels"]
    listener = subprocess.Popen(
        [command, "listen", "-", "--name", "pump", "--state", state, "--quiet", *options],
        stdin=subprocess.PIPE,
        bufsize=0,
    )
    assert listener.stdin
    send = listener.stdin.write
    try:
        send(b"x,y,label\n" + rows("idle", 100, "idle") + rows("busy", 100, AWKWARD))
        send(rows("idle", 300))
        hass = await start_home_assistant(folder, port)
        await expect(hass, "discovered", lambda s: s["pump State"] == "idle")
        await expect(hass, "figures", lambda s: 0 <= float(s["pump Confidence"]) <= 100)
        await expect(hass, "distance", lambda s: float(s["pump Distance"]) > 0)
        await expect(hass, "awkward name", lambda s: float(s[f"pump Hours {AWKWARD}"]) >= 0)
        await expect(hass, "no problem", lambda s: s["pump Problem"] == "off")
        subprocess.run([command, "classes", state, "rename", AWKWARD, "busy"], check=True)
        hours = {"pump Hours idle", "pump Hours busy"}
        await expect(hass, "renamed", lambda s: {n for n in s if "Hours" in n} == hours)
        send(rows("jammed", 300))
        await expect(hass, "new state", lambda s: s["pump Problem"] == "on")
        box = {"entity_id": hass.states.async_entity_ids("text")[0], "value": "jammed"}
        await hass.services.async_call("text", "set_value", box, blocking=True)
        await expect(hass, "labelled", lambda s: float(s["pump Hours jammed"]) >= 0)
        await expect(
            hass, "alarm", lambda s: s[UNKNOWN] == "on" and "fit no" in s["pump Last alarm"]
        )
        send(rows("jammed", 60))
        await expect(hass, "known", lambda s: (s["pump State"], s[UNKNOWN]) == ("jammed", "off"))
        await expect(hass, "still listed", lambda s: s["pump Problem"] == "on")
        button = {"entity_id": hass.states.async_entity_ids("button")[0]}
        await hass.services.async_call("button", "press", button, blocking=True)
        await expect(hass, "acknowledged", lambda s: s["pump Problem"] == "off")
        subprocess.run([command, "alarms", state, "add", "jammed"], check=True)
        await expect(hass, "rule", lambda s: s["pump Alarm when the state is jammed"] == "on")
        await hass.async_stop()
        hass = await start_home_assistant(tempfile.mkdtemp(dir=folder), port)
        await expect(hass, "restarted", lambda s: s["pump State"] == "jammed")
        listener.kill()
        await expect(hass, "power cut", lambda s: set(s.values()) == {"unavailable"})
        listener.wait()
        await check_gateway(hass, command, Path(folder, "site.toml"), port)
        await hass.async_stop()
    finally:
        listener.kill()


async def check_gateway(hass: Any, command: str, site: Path, port: int) -> None:
    """The same pump moves into a configuration, beside a fan."""
    url = f"mqtt://127.0.0.1:{port}"

    def write(*names: str) -> None:
        sensor = '[[sensor]]\nname = "{0}"\nsource = "{1}/in/{0}"\nstate = "{0}.state"\n'
        sensors = "".join(sensor.format(name, url) for name in names)
        site.write_text(f'mqtt = "{url}"\nhome_assistant = true\n{sensors}')

    def available(*names: str) -> Callable[[dict[str, str]], bool]:
        return lambda s: {n.split()[0] for n in s if s[n] != "unavailable"} == set(names)

    write("pump", "fan")
    listener = subprocess.Popen([command, "listen", "--config", site, "--quiet"])
    try:
        await expect(hass, "gateway", available("pump", "fan"))
        await expect(hass, "no labels", lambda s: "pump Acknowledge alarms" not in s)
        write("fan")
        listener.send_signal(signal.SIGHUP)
        await expect(hass, "removed", available("fan"))
        listener.kill()
        await expect(hass, "gateway's power cut", available())
    finally:
        listener.kill()


class Complaints(logging.Handler):
    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1
        print(self.format(record))


def main() -> int:
    logging.root.addHandler(complaints := Complaints(logging.WARNING))
    logging.getLogger("homeassistant.helpers.frame").disabled = True  # about its own start-up
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    mosquitto = [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-p", str(port)]
    with subprocess.Popen(mosquitto, stderr=subprocess.DEVNULL) as broker:
        try:
            with tempfile.TemporaryDirectory() as folder:
                asyncio.run(check(sys.argv[1], folder, port))
        finally:
            broker.kill()
    print(f"Home Assistant logged {complaints.count} warnings.")
    return bool(complaints.count)


if __name__ == "__main__":
    sys.exit(main())
