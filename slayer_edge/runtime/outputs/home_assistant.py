"""Describes a sensor to Home Assistant, by its MQTT discovery."""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from slayer_edge.runtime.outputs.mqtt_link import Link

PREFIX = "homeassistant"
BIRTH_TOPIC = f"{PREFIX}/status"


class HomeAssistant:
    """One device. Its entities read the topics that are published in any case."""

    def __init__(self, name: str, topic: str, *, take_labels: bool) -> None:
        self._name, self._topic, self._take_labels = name, topic, take_labels
        self._node = _identifier(topic)
        # Our own announcements come back, which shows those of classes that have since gone.
        self.subscriptions = [BIRTH_TOPIC, f"{PREFIX}/+/{self._node}/+/config"]
        self._standing: set[str] = set()
        self._wanted: dict[str, str] = {}

    def announce(self, link: Link, classes: Sequence[str], rules: Mapping[str, str]) -> None:
        """`rules` says, by its id, when each raises an alarm."""
        self._wanted = self._configs(classes, rules)
        for topic, config in self._wanted.items():
            link.publish(topic, config, retain=True)
        self._standing |= set(self._wanted)
        self._withdraw(link)

    def hear(self, link: Link, topic: str, payload: bytes) -> None:
        """An announcement that stands on the broker."""
        if payload:
            self._standing.add(topic)
        if self._wanted:
            self._withdraw(link)

    def _withdraw(self, link: Link) -> None:
        for topic in self._standing - set(self._wanted):
            link.publish(topic, "", retain=True)
            self._standing.remove(topic)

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
        shared = {
            "availability_topic": f"{self._topic}/status",
            "device": {"identifiers": [self._node], "name": self._name, "model": "slayer-edge"},
            "origin": {"name": "slayer-edge"},
        }
        return {
            f"{PREFIX}/{kind}/{self._node}/{key}/config": json.dumps(
                config | shared | {"unique_id": f"{self._node}_{key}"}
            )
            for (kind, key), config in entities.items()
        }


def _identifier(text: str) -> str:
    """Discovery takes ASCII only. The checksum keeps apart what that runs together."""
    plain = re.sub(r"[^a-zA-Z0-9]+", "_", text).strip("_")[-40:]
    return f"{plain}_{zlib.crc32(text.encode(errors='replace')):08x}"
