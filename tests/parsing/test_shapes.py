import json

from hypothesis import given
from hypothesis import strategies as st

from slayer_edge.parsing.shapes import Dialect, lift

NUMBERS = st.integers(-(10**12), 10**12) | st.floats(-1e6, 1e6).map(lambda x: round(x, 3))


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=9, max_size=20), st.sampled_from(["", ","]))
def test_many_json_lines_at_once_give_what_each_gives_alone(rows, separator):
    lines = [json.dumps({"t1": first, "hum": second}) for first, second in rows]
    alone = [lift([line], Dialect(separator, ".")) for line in lines]
    shapes, values = lift(lines, Dialect(separator, "."))
    assert shapes == [shape for (shape,), _ in alone]
    assert values == [value for _, part in alone for value in part]
