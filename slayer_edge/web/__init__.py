"""The pages that `serve`, `calibrate --page` and `demo --page` show in a browser."""

from slayer_edge.errors import require_extra

for _module in ("flask", "waitress", "bokeh"):
    require_extra("web", _module)
