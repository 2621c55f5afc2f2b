"""What `slayer-edge export` fills in from a saved model."""

FAST: bool  # keep the state in lists, as reading a float from an array allocates
NATIVE: bool  # whether the export has slayer_native
CHANNELS: tuple[str, ...]
CHANNEL_COUNT: int
WINDOW: int
FEATURE_COUNT: int
SUMS_LENGTH: int  # of the open window
WORK_LENGTH: int  # 0 unless the window's features are its spectrum
PLAN: bytes  # this and TABLES are as core/spectrum.py describes them
TABLES: bytes
TIMED: bool  # whether the model has any timing
PATIENT: bool  # whether any class has a rule for its time
TICKS: int  # a second
RULES: tuple[int, ...]  # as board/waiting.py takes them
NAMES: tuple[object, ...]  # by class number, from 1
APPENDED: bool  # whether DATA follows the code in the module's file, to stay off the heap
DATA: bytes  # the ints, the floats, a state file's JSON up to its list of classes, then DATA_CHECK
DATA_CHECK: bytes
DATA_LENGTH: int
FLOATS_AT: int  # most numbers are 0, so for each other: a byte to add to the index, then its value
META_AT: int
META_LENGTH: int
INT_COUNT: int
FLOAT_COUNT: int
FIRST_INT: int  # that is saved; the sizes come before it
SAVED_INTS: int  # where those that are saved end
SAVED_FLOATS: int
SAME_INTS: tuple[int, ...]  # the positions at which a state must have the export's values
SAME_FLOATS: tuple[int, ...]
FILE_START: bytes  # a state file's magic and version
BEFORE_TIMING: bytes  # it ends the line, so that the classes can be read alone
TIMING: bytes  # as JSON
SAME: tuple[int, ...]  # the start and the end of each piece of DATA that a state must have
STAMP: int  # tells whether the modules come from one export
STATES: tuple[str, ...]  # for the probe, which teaches them to a blank node,
ROWS_TO_TEACH: int  # each with so many rows. 0 for another node.
