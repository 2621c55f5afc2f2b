"""The YAML of a slayer-edge model in ESPHome: its options, actions and conditions."""

import json
import logging
from pathlib import Path
from typing import Any

import esphome.codegen as cg
import esphome.config_validation as cv
import esphome.final_validate as fv
from esphome import automation
from esphome.components import binary_sensor, sensor, text_sensor
from esphome.core import CORE

from .model import MODEL

Config = dict[str, Any]

AUTO_LOAD = ["binary_sensor", "sensor", "text_sensor"]
MULTI_CONF = True

DOMAIN = Path(__file__).parent.name
LOGGER = logging.getLogger(__name__)

namespace = cg.esphome_ns.namespace(DOMAIN)
Classifier = namespace.class_("Classifier", cg.PollingComponent)

MEASUREMENT = {"state_class": "measurement", "entity_category": "diagnostic"}
TEXT_SENSORS = {
    "state": text_sensor.text_sensor_schema(icon="mdi:state-machine"),
    "alarm_reason": text_sensor.text_sensor_schema(icon="mdi:alert-circle-outline"),
    "lesson": text_sensor.text_sensor_schema(icon="mdi:school"),
}
SENSORS = {
    "confidence": sensor.sensor_schema(unit_of_measurement="%", accuracy_decimals=0, **MEASUREMENT),
    "distance": sensor.sensor_schema(accuracy_decimals=1, **MEASUREMENT),
}


def quoted(names: Any) -> str:
    return ", ".join(json.dumps(name, ensure_ascii=False) for name in names)


def channels(value: Any) -> Config:
    wanted = MODEL["channels"]
    if not isinstance(value, dict):
        raise cv.Invalid(f"Give a line of `channel: sensor_id` for each of {quoted(wanted)}.")
    for name in value:
        if name not in wanted:
            hint = " Put a name such as on or off in quotes." * (name in ("True", "False"))
            message = f"The model has no channel {quoted([name])}. It has {quoted(wanted)}.{hint}"
            raise cv.Invalid(message, [name])
    if missing := [name for name in wanted if name not in value]:
        raise cv.Invalid(f"The model also needs a sensor for {quoted(missing)}.")
    return cv.Schema({cv.Required(name): cv.use_id(sensor.Sensor) for name in wanted})(value)


def span(least: str, endless: str = "never") -> Any:
    """A time, or the word for one that has no end."""
    shortest = cv.positive_time_period_milliseconds(least)
    finite = cv.All(cv.positive_time_period_milliseconds, cv.Range(min=shortest))
    return lambda value: cv.update_interval("never") if value == endless else finite(value)


CONFIG_SCHEMA = cv.Schema(
    {
        cv.GenerateID(): cv.declare_id(Classifier),
        cv.Required("channels"): channels,
        **{cv.Optional(key): schema for key, schema in (TEXT_SENSORS | SENSORS).items()},
        cv.Optional("alarm"): binary_sensor.binary_sensor_schema(device_class="problem"),
        cv.Optional("alarm_states", MODEL["alarm_states"]): cv.ensure_list(cv.string),
        cv.Optional("sensitivity", MODEL["sensitivity"]): cv.one_of(*MODEL["alarm_patience"]),
        cv.Optional("silent_after"): span("1s"),
        cv.Optional("restore"): cv.boolean,
        cv.Optional("save_interval", "1h"): span("1min"),
        cv.Optional("on_state"): automation.validate_automation({}),
    }
).extend(cv.polling_component_schema("10s"))


def saved_ids() -> dict[str, int]:
    """The bytes that each model on the device saves."""
    return CORE.data.setdefault("slayer_edge_records", {})


def check_room(config: Config) -> None:
    """Some platforms have one small block for all preferences, and drop what does not fit."""
    if config.get("restore") is False:
        return
    platform, needed = CORE.target_platform, MODEL["record_bytes"]
    room = MODEL["preference_bytes"].get(platform, float("inf")) - sum(saved_ids().values())
    remedy = "Use an ESP32, or set `restore: false` to do without saving."
    if platform != MODEL["platform"]:
        profile = "pico" if platform == "rp2040" else platform
        remedy = f"Export it with `--profile {profile}`, which makes it fit if it can."
    if platform == "esp8266" and not fv.full_config.get()[platform]["restore_from_flash"]:
        if needed <= room:
            remedy = "Set `restore_from_flash: true` under `esp8266:`, which makes room."
        room -= 256
    if needed <= room:
        saved_ids()[str(config["id"])] = needed + 8  # with its check
        return
    message = (
        f"{DOMAIN} needs {needed} B to save what it learns, and the preferences of an {platform} "
        f"have about {max(room, 0)} B for it. A restart will lose every lesson. {remedy}"
    )
    if config.get("restore"):
        raise cv.Invalid(message, ["restore"])
    LOGGER.warning(message)


FINAL_VALIDATE_SCHEMA = check_room


async def to_code(config: Config) -> None:
    var = cg.new_Pvariable(config["id"])
    await cg.register_component(var, config)
    for number, name in enumerate(MODEL["channels"]):
        cg.add(var.set_channel(number, await cg.get_variable(config["channels"][name])))
    for keys, kind, make in (
        (TEXT_SENSORS, "text_sensor", text_sensor.new_text_sensor),
        (SENSORS, "sensor", sensor.new_sensor),
        (["alarm"], "binary_sensor", binary_sensor.new_binary_sensor),
    ):
        for key in filter(config.__contains__, keys):
            cg.add(getattr(var, f"set_{key}_{kind}")(await make(config[key])))
    for name in config["alarm_states"]:
        cg.add(var.add_alarm_state(name))
    cg.add(var.set_alarm_patience(MODEL["alarm_patience"][config["sensitivity"]]))
    if "silent_after" in config:
        cg.add(var.set_silent_after(config["silent_after"]))
    if str(config["id"]) in saved_ids():
        cg.add(var.set_saving(f"{DOMAIN} {config['id']}", config["save_interval"]))
    for each in config.get("on_state", []):
        arguments = [(cg.std_string, "x")]
        await automation.build_callback_automation(var, "add_on_state_callback", arguments, each)


PARENT = cv.Schema({cv.GenerateID(): cv.use_id(Classifier)})
NAMED = PARENT.extend({cv.Required("name"): cv.templatable(cv.string)})
TEACH = NAMED.extend({cv.Optional("duration"): cv.templatable(span("1ms", "until_stopped"))})


def builder(*constructor: Any, is_lesson: bool = False) -> Any:
    async def build(config: Config, own_id: Any, template: Any, args: Any) -> Any:
        var = cg.new_Pvariable(own_id, template, *constructor)
        await cg.register_parented(var, config["id"])
        if "name" in config:
            cg.add(var.set_name(await cg.templatable(config["name"], args, cg.std_string)))
        if is_lesson:
            duration = config.get("duration", namespace.UNTIL_ENOUGH)
            cg.add(var.set_duration(await cg.templatable(duration, args, cg.uint32)))
        return var

    return build


def action(name: str, class_name: str, schema: Any, build: Any) -> None:
    kind = namespace.class_(class_name, automation.Action)
    automation.register_action(f"{DOMAIN}.{name}", kind, schema, synchronous=True)(build)


def condition(name: str, class_name: str, schema: Any) -> None:
    kind = namespace.class_(class_name, automation.Condition)
    automation.register_condition(f"{DOMAIN}.{name}", kind, schema)(builder())


action("teach", "TeachAction", cv.maybe_simple_value(TEACH, key="name"), builder(is_lesson=True))
action("forget", "ForgetAction", cv.maybe_simple_value(NAMED, key="name"), builder())
for method in "stop_teaching", "forget_all", "reset", "log_record":
    pointer = cg.RawExpression(f"&{Classifier}::{method}")
    action(method, "CallAction", automation.maybe_simple_id(PARENT), builder(pointer))
condition("is_state", "IsStateCondition", cv.maybe_simple_value(NAMED, key="name"))
condition("is_teaching", "IsTeachingCondition", automation.maybe_simple_id(PARENT))
