# To add the model to a device that you have, put the folder `components` beside that device's
# YAML, and copy into it all that stands from `external_components` on.

esphome:
  name: $device
  min_version: 2026.6.0

# Your board. With `host:` in place of this block, it runs on your computer.
$platform

logger:

# To reach Home Assistant, take the # from these lines.
# wifi:
#   ssid: !secret wifi_ssid
#   password: !secret wifi_password
# api:
# ota:
#   platform: esphome

external_components:
  - source: components
    components: [$component]

# ======== REPLACE FROM HERE with your own sensors. These make up their readings. ========
# $advice
sensor:
$sensors
# ======== REPLACE TO HERE, and put your sensors' ids under `channels`. ========

$component:
  id: ${name}_model
  channels:$literal  # the model's name for each, and the id of your sensor
$channels
  # silent_after: never  # if a sensor reports only when its reading changes
  state:
    name: $title state
  confidence:
    name: $title confidence
  distance:
    name: $title distance
  alarm:
    name: $title alarm
  alarm_reason:
    name: $title alarm reason
  lesson:
    name: $title lesson

# To teach from Home Assistant: put the machine in a state, type a name for it, and press teach.
text:
  - platform: template
    id: ${name}_class_name
    name: $title class name
    mode: text
    optimistic: true
    max_length: $longest_name
    entity_category: config

button:
  - platform: template
    name: $title teach
    entity_category: config
    on_press:
      - $component.teach: !lambda return id(${name}_class_name).state;
  - platform: template
    name: $title stop teaching
    entity_category: config
    on_press:
      - $component.stop_teaching:
  - platform: template
    name: $title forget
    entity_category: config
    on_press:
      - $component.forget: !lambda return id(${name}_class_name).state;
  - platform: template
    name: $title log record
    entity_category: diagnostic
    on_press:
      - $component.log_record:
