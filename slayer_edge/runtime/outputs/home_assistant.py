"""Describes a sensor to Home Assistant, by its MQTT discovery."""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from slayer_edge.runtime.outputs.mqtt_outbox import Outbox

PREFIX = "homeassistant"
BIRTH_TOPIC = f"{PREFIX}/status"


class HomeAssistant:
    """One device. Its entities read the topics that are published in any case."""

    def __init__(self, name: str, topic: str, will: str, *, take_labels: bool) -> None:
        """`will` is the topic whose status is a last will: the sensor's own, or its gateway's."""
        self._name, self._topic, self._will, self._take_labels = name, topic, will, take_labels
        self.node = _identifier(topic)
        self.announcements = f"{PREFIX}/+/{self.node}/+/config"
        self._standing: set[str] = set()
        self._wanted: set[str] = set()

    def announce(self, outbox: Outbox, classes: Sequence[str], rules: Mapping[str, str]) -> None:
        """`rules` says, by its id, when each raises an alarm."""
        configs = self._configs(classes, rules)
        for topic, config in configs.items():
            outbox.put(topic, config)
        self._standing |= self._wanted
        self._wanted = set(configs)
        self._withdraw(outbox)

    def hear(self, outbox: Outbox, topic: str, payload: bytes) -> None:
        """An announcement that stands on the broker."""
        if payload:
            self._standing.add(topic)
        if self._wanted:
            self._withdraw(outbox)

    def _withdraw(self, outbox: Outbox) -> None:
        for topic in self._standing - self._wanted:
            outbox.put(topic, "")
        self._standing.clear()

    def _configs(self, classes: Sequence[str], rules: Mapping[str, str]) -> dict[str, str]:
        summary, alarms = f"{self._topic}/summary", f"{self._topic}/alarms"
        entities: dict[tuple[str, str], dict[str, Any]] = {
            ("sensor", "state"): {
                "name": "State",
                "state_topic": f"{self._topic}/state",
                "value_template": "{{ value_json.state }}",
                "icon": "mdi:state-machine",
            },
            ("sensor", "confidence"): {
                "name": "Confidence",
                "state_topic": summary,
                "value_template": "{{ none if value_json.confidence is none "
                "else (100 * value_json.confidence) | round(1) }}",
                "unit_of_measurement": "%",
                "state_class": "measurement",
            },
            ("sensor", "distance"): {
                "name": "Distance",
                "state_topic": summary,
                "value_template": "{{ value_json.distance }}",
                "state_class": "measurement",
                "suggested_display_precision": 1,
            },
            ("sensor", "alarm"): {
                "name": "Last alarm",
                "state_topic": alarms,
                "value_template": "{{ value_json.alarms[-1].message[:250] if value_json.alarms "
                "else 'No alarm' }}",
                "icon": "mdi:bell",
            },
            ("binary_sensor", "problem"): {
                "name": "Problem",
                "device_class": "problem",
                "state_topic": summary,
                "value_template": "{{ 'ON' if value_json.problems else 'OFF' }}",
                "json_attributes_topic": summary,
                "json_attributes_template": "{{ {'problems': value_json.problems} | tojson }}",
            },
        }
        for label in classes:
            literal = json.dumps(label, ensure_ascii=False)  # so a name is never run as a template
            entities["sensor", f"hours_{_identifier(label)}"] = {
                "name": f"Hours {label}",
                "device_class": "duration",
                "state_class": "total_increasing",
                "unit_of_measurement": "h",
                "suggested_display_precision": 1,
                "state_topic": summary,
                "value_template": f"{{{{ value_json.hours.get({literal}) }}}}",
            }
        for rule, when in rules.items():
            own = f"value_json.alarms | selectattr('rule', 'eq', {json.dumps(rule)})"
            entities["binary_sensor", f"alarm_{_identifier(rule)}"] = {
                "name": f"Alarm when {when}",
                "device_class": "problem",
                "state_topic": alarms,
                "value_template": f"{{{{ 'ON' if {own} | selectattr('cleared', 'none') | list "
                "else 'OFF' }}",
            }
        if self._take_labels:
            entities["button", "acknowledge"] = {
                "name": "Acknowledge alarms",
                "command_topic": f"{self._topic}/alarms/ack",
                "qos": 1,
                "icon": "mdi:bell-check",
            }
            entities["text", "label"] = {
                "name": "Label what it shows now",
                "command_topic": f"{self._topic}/label/now",
                "qos": 1,
                "max": 60,
                "state_topic": summary,
                "value_template": "{{ '' }}",  # an empty box, ready for the next name
                "icon": "mdi:tag",
            }
        statuses = [f"{self._will}/status", f"{self._topic}/status"]
        both = {"availability": [{"topic": t} for t in statuses], "availability_mode": "all"}
        shared = {
            **({"availability_topic": statuses[0]} if self._will == self._topic else both),
            "device": {"identifiers": [self.node], "name": self._name, "model": "slayer-edge"},
            "origin": {"name": "slayer-edge"},
        }
        return {
            f"{PREFIX}/{kind}/{self.node}/{key}/config": json.dumps(
                config | shared | {"unique_id": f"{self.node}_{key}"}
            )
            for (kind, key), config in entities.items()
        }


def node_of(topic: str) -> str | None:
    """The device that an announcement is of."""
    levels = topic.split("/")
    is_announcement = len(levels) == 5 and (levels[0], levels[4]) == (PREFIX, "config")
    return levels[2] if is_announcement else None


def _identifier(text: str) -> str:
    """Discovery takes ASCII only. The checksum keeps apart what that runs together."""
    plain = re.sub(r"[^a-zA-Z0-9]+", "_", text).strip("_")[-40:]
    return f"{plain}_{zlib.crc32(text.encode(errors='replace')):08x}"
