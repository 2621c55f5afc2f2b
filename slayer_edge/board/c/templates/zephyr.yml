name: slayer_node
build:
  cmake: zephyr
  kconfig: zephyr/Kconfig
