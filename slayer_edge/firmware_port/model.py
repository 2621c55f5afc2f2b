"""What `slayer-edge export` fills in from a saved model."""

CHANNELS: tuple[str, ...]
CHANNEL_COUNT: int
WINDOW: int
FEATURE_COUNT: int
SUMS_LENGTH: int  # of the open window
WORK_LENGTH: int  # 0 unless the window's features are its spectrum
PLAN: bytes  # this and TABLES are as core/spectrum.py describes them
TABLES: bytes
NAMES: tuple[object, ...]  # by class number, from 1
INTS: bytes
FLOATS: bytes  # most are 0, so for each other: a byte to add to the index, then its value
FLOAT_BYTES: int
SIZE_COUNT: int  # the first so many ints are built into the code, FOLLOWS apart
FILE_START: bytes  # a state file's magic and version
META: bytes  # a state file's JSON, up to the list of classes
STAMP: int  # tells whether slayer_node and slayer_ulab come from one export
