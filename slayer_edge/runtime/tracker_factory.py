"""Makes and resumes trackers as the settings ask."""

import gc
from collections.abc import Callable, Sequence

from slayer_edge.compiler import engine
from slayer_edge.errors import SlayerError
from slayer_edge.profiles import Profile, load_profile
from slayer_edge.runtime.plan import Settings
from slayer_edge.storage.store import StateStore
from slayer_edge.tracker import Tracker


class TrackerFactory:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.profile = load_profile(settings.profile or "laptop")

    def create(self, channels: Sequence[str] | None) -> Tracker:
        return Tracker(
            self.profile,
            self.settings.method or "stream",
            batch_size=self.settings.batch_size,
            channels=channels,
            window=self.settings.window or 1,
            freeze=bool(self.settings.freeze),
        )

    def resume(self, store: StateStore, recovered: Callable[[str], None]) -> Tracker | None:
        profile = self.profile if self.settings.profile else None
        tracker = store.load(lambda path: Tracker.load(path, profile), recovered)
        for option in ("method", "window", "batch_size") if tracker else ():
            asked = getattr(self.settings, option)
            if asked is not None and asked != (saved := getattr(tracker, option)):
                flag = "--" + option.replace("_", "-")
                made = f"without {flag}" if saved is None else f"with {flag} {saved}, not {asked}"
                raise SlayerError(
                    f"{store.path} was made {made}. "
                    f"Leave {flag} out, or start a new model with another --state."
                )
        if tracker and self.settings.freeze is not None:
            tracker.freeze = self.settings.freeze
        return tracker

    def warm_up(self, profile: Profile, report: Callable[[str], None]) -> None:
        engine.warm_up(profile, report)
        gc.freeze()  # or each full collection walks numba's objects, and holds up an answer
