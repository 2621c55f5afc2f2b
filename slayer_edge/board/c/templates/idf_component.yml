version: "$version"
description: Classifies a sensor's samples, and follows their drift.
files:
  exclude:
    - "examples/**/*" # which are not ESP-IDF projects
