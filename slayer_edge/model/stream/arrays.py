"""The core's flat arrays as numpy sees them: their sizes, and how they are first filled."""

from dataclasses import dataclass

import numpy as np

from slayer_edge.core import layout as L
from slayer_edge.core import settings
from slayer_edge.core.kmeans import refresh_shape
from slayer_edge.model.stream.seeds import Seed, Seeds
from slayer_edge.profiles import Profile

SPARE_SLOTS = 2  # the fewest that let a cluster split and a new group appear
FULL_SHAPE_WIDTH = 8  # wider streams keep full covariances only if their channels are correlated


@dataclass(frozen=True)
class Plan:
    """The sizes of a model, which fix its memory."""

    width: int
    slots: int
    diagonal: bool
    late_labels: int

    @property
    def triangle(self) -> int:
        return self.width if self.diagonal else self.width * (self.width + 1) // 2

    @property
    def stride(self) -> int:
        return L.CENTRE + 4 * self.width + 2 * self.triangle

    @property
    def parts(self) -> dict[str, int]:
        """Bytes of state, part by part."""
        rows = self.slots + 1
        return {
            "counters and priors": 4 * (L.OWNER + L.SCALARS + rows * (1 + L.CENTRE)),
            "channel scaling": 4 * 7 * self.width,
            "centres and motion": 4 * rows * 4 * self.width,
            "spreads": 4 * rows * 2 * self.triangle,
            "late-label ring": 2 * self.late_labels * (self.width + 1),
        }

    @property
    def bytes(self) -> int:
        return sum(self.parts.values())


def plan_for(profile: Profile, width: int, clusters: int, diagonal: bool = False) -> Plan:
    """The roomiest model that the profile allows: spare slots go first, then full covariances."""
    profile.check("clusters", clusters, profile.clusters, "Use fewer classes")
    most = min(profile.clusters, 2 * clusters + 10)
    least = min(most, clusters + SPARE_SLOTS)
    plans = [Plan(width, n, diagonal, profile.late_labels) for n in range(most, least - 1, -1)]
    plans += [Plan(width, n, True, profile.late_labels) for n in range(most, clusters - 1, -1)]
    remedy = "Use fewer channels or classes" + (
        ", or fewer late_labels" * bool(profile.late_labels)
    )
    profile.check("bytes of state", plans[-1].bytes, profile.state_bytes, remedy)
    return next(plan for plan in plans if plan.bytes <= profile.state_bytes)


def room_for_clusters(profile: Profile, width: int, classes: int) -> int:
    """How many clusters calibration may use, with slots to spare. At least one a class."""
    for clusters in range(profile.clusters - SPARE_SLOTS, classes, -1):
        plan = Plan(width, clusters + SPARE_SLOTS, width > FULL_SHAPE_WIDTH, profile.late_labels)
        if plan.bytes <= profile.state_bytes:
            return clusters
    return classes


def plan_of(ints: np.ndarray, late_labels: int) -> Plan:
    return Plan(int(ints[L.WIDTH]), int(ints[L.SLOTS]), bool(ints[L.DIAGONAL]), late_labels)


def allocate(plan: Plan, batch: int) -> tuple[np.ndarray, np.ndarray]:
    """Empty `ints` and `floats`, with their sizes and offsets written in."""
    width = plan.width
    ints = np.zeros(L.OWNER + plan.slots + 1 + 2 * width, np.int32)
    ints[[L.WIDTH, L.SLOTS, L.DIAGONAL, L.BATCH]] = width, plan.slots, plan.diagonal, batch
    ints[[L.ORIGIN, L.GAIN, L.FLOOR, L.SAMPLE, L.WORK, L.ROWS]] = L.SCALARS + width * np.arange(6)
    ints[[L.VELOCITY, L.SUM, L.HOME, L.SCATTER]] = L.CENTRE + width * np.arange(1, 5)
    ints[L.FACTOR], ints[L.STRIDE] = ints[L.SCATTER] + plan.triangle, plan.stride
    ints[[L.PATIENCE, L.RUN]] = len(ints) - 2 * width, len(ints) - width
    owners(ints)[1:] = L.FREE
    floats = np.zeros(ints[L.ROWS] + (plan.slots + 1) * plan.stride, np.float32)
    table(ints, floats)[:, L.DISTANCE] = L.FAR
    return ints, floats


def owners(ints: np.ndarray) -> np.ndarray:
    return ints[L.OWNER : L.OWNER + ints[L.SLOTS] + 1]


def table(ints: np.ndarray, floats: np.ndarray) -> np.ndarray:
    """The rows, as a 2-D view."""
    return floats[ints[L.ROWS] :].reshape(-1, ints[L.STRIDE])


def vector(ints: np.ndarray, array: np.ndarray, name: int) -> np.ndarray:
    """A view of the channel vector whose offset is `ints[name]`, in an array or in rows."""
    return array[..., ints[name] : ints[name] + ints[L.WIDTH]]


def centres(ints: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows[..., L.CENTRE : ints[L.VELOCITY]]


def scatters(ints: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows[..., ints[L.SCATTER] : ints[L.FACTOR]]


def diagonals(ints: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The diagonal of each row's scatter."""
    i = np.arange(ints[L.WIDTH])
    return scatters(ints, rows)[..., i if ints[L.DIAGONAL] else i * (i + 3) // 2]


def from_seeds(seeds: Seeds, profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    width = len(seeds.origin)
    diagonal = width > FULL_SHAPE_WIDTH and not seeds.correlated
    plan = plan_for(profile, width, len(seeds.clusters), diagonal)
    ints, floats = allocate(plan, profile.batch)
    classes = max(seed.owner for seed in seeds.clusters)
    ints[[L.TOP, L.CLASSES, L.FOLLOWS]] = len(seeds.clusters) + 1, classes, seeds.follows
    ints[L.QUORUM] = 1 << 29  # until `start_afresh`: seeds know better than a few stray labels
    vector(ints, ints, L.PATIENCE)[:] = seeds.patience
    for name, values in (L.ORIGIN, seeds.origin), (L.GAIN, seeds.gain), (L.FLOOR, seeds.floor):
        vector(ints, floats, name)[:] = values
    live = max(int(np.count_nonzero(seeds.gain)), 1)
    floats[L.KNEE] = _chi_squared(live, settings.KNEE_DEVIATIONS)
    floats[L.GATE] = _chi_squared(live, settings.GATE_DEVIATIONS)
    floats[L.HISTORY] = 10
    floats[L.LEAVE] = seeds.leave if seeds.follows else 1.0
    r = seeds.autocorrelation * seeds.follows
    floats[L.RESIDUALS] = np.trace(seeds.typical) + 0.1
    floats[L.STEPS] = 2 * (1 - r) * floats[L.RESIDUALS]
    floats[L.COLOUR] = max((1 + r) / (1 - r) - settings.COLOUR_SLACK, 1)

    rows = table(ints, floats)
    rows[: classes + 1, L.SHARE] = [settings.LEAST_SHARE, *[1 / classes] * classes]
    typical = Seed(0, 0, np.zeros(width), seeds.typical)
    packed = np.diag_indices(width) if plan.diagonal else np.tril_indices(width)
    for k, seed in enumerate([typical, *seeds.clusters]):
        owners(ints)[k] = seed.owner
        kin = sum(other.rows for other in seeds.clusters if other.owner == seed.owner)
        rows[k, L.PART] = seed.rows / kin if k else 0
        if not seeds.follows:
            mass = 1e5  # alike for all, or shrinkage would give each class its own shape
        elif k:
            mass = min(seed.rows, 50) * float(floats[L.COLOUR]) + width
        else:  # a candidate keeps its first shape for long, or it would swell over its neighbours
            mass = settings.SHAPE_MEMORY / 2
        rows[k, L.MASS] = mass
        rows[k, L.VAR_POSITION] = 0.3 * seeds.follows if k else 0
        rows[k, L.ASPECT] = L.FAR  # no splits until `start_afresh`
        scatters(ints, rows[k])[:] = mass * seed.covariance[packed]
        centres(ints, rows[k])[:] = seed.centre
    *across, length = np.linalg.eigvalsh(seeds.typical + np.diag(seeds.floor))
    rows[0, L.ASPECT] = max(length / np.mean(across or 1), settings.ROUND)
    refresh(ints, floats)
    return ints, floats


def repack(ints: np.ndarray, floats: np.ndarray, profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    """The same classes and clusters within another profile's limits. Candidates are left out."""
    kept = np.r_[0, np.flatnonzero(owners(ints) > 0)]
    needed = max(len(kept) - 1, int(ints[L.CLASSES]))
    plan = plan_for(profile, int(ints[L.WIDTH]), needed, bool(ints[L.DIAGONAL]))
    new_ints, new_floats = allocate(plan, profile.batch)
    carried = [L.FOLLOWS, *range(L.TOP, L.OWNER)]
    new_ints[carried] = ints[carried]
    new_ints[[L.TOP, L.NEAREST, L.PREVIOUS, L.EVENT, L.SUBJECT]] = needed + 1, 1, 0, 0, 0
    new_ints[new_ints[L.PATIENCE] :] = ints[ints[L.PATIENCE] :]
    new_floats[: ints[L.ROWS]] = floats[: ints[L.ROWS]]
    owners(new_ints)[: len(kept)] = owners(ints)[kept]
    old, new = table(ints, floats), table(new_ints, new_floats)
    new[: ints[L.CLASSES] + 1, : L.PART] = old[: ints[L.CLASSES] + 1, : L.PART]
    same = plan.diagonal == ints[L.DIAGONAL]
    end = plan.stride if same else ints[L.SCATTER]
    new[: len(kept), L.PART : end] = old[kept, L.PART : end]
    if not same:
        scatters(new_ints, new)[: len(kept)] = diagonals(ints, old[kept])
        refresh(new_ints, new_floats)
    return new_ints, new_floats


def check(ints: np.ndarray, floats: np.ndarray, ring: np.ndarray) -> None:
    """Raise ValueError unless every index is in range: compiled code does not look."""
    plan = plan_of(ints, 0)
    if min(plan.width, plan.slots) < 1 or plan.bytes != ints.nbytes + floats.nbytes:
        raise ValueError("the arrays have the wrong size")
    blank, _ = allocate(plan, int(ints[L.BATCH]))
    blank[L.FOLLOWS] = bool(ints[L.FOLLOWS])
    owner, top, classes = owners(ints), ints[L.TOP], ints[L.CLASSES]
    rows, used = table(ints, floats), owner != L.FREE
    sound = (
        (ints.dtype, floats.dtype, ring.dtype, len(ints)) == ("i4", "f4", "i2", len(blank))
        and np.array_equal(ints[: L.TOP], blank[: L.TOP])
        and 1 < top <= plan.slots + 1
        and 0 < classes < top
        and ints[L.BATCH] > 0
        and all(0 <= ints[i] < top for i in (L.NEAREST, L.PREVIOUS, L.SUBJECT))
        and all(0 <= ints[i] <= classes for i in (L.ANSWER, L.OTHER))
        and owner[0] == 0
        and np.all((owner >= L.FREE) & (owner <= classes))
        and not used[top:].any()
        and np.all(np.isfinite(floats))
        and np.any(rows[owner > 0, L.PART] > 0)
        and not rows[~used, L.PART].any()
        and np.all(rows[~used, L.DISTANCE] == np.float32(L.FAR))
        and np.all(rows[used][:, [L.MASS, L.SIZE]] > 0)
        and len(ring) % (plan.width + 1) == 0
        and all(0 <= k < top for k in np.unique(ring[:: plan.width + 1]))
    )
    if not sound:
        raise ValueError("an index is out of range")


def refresh(ints: np.ndarray, floats: np.ndarray) -> None:
    for k in np.flatnonzero(owners(ints) != L.FREE):
        refresh_shape(ints.data, floats.data, int(L.row(ints, int(k))))


def start_afresh(ints: np.ndarray, floats: np.ndarray) -> None:
    """End calibration: measure drift, count votes and raise events from here on."""
    rows = table(ints, floats)
    vector(ints, rows, L.HOME)[:] = centres(ints, rows)
    rows[:, L.TOLD_VOLUME] = rows[:, L.LOG_VOLUME]
    rows[:, [L.TOLD_DISTANCE, L.COLLIDED, L.VOTES, L.MISSING]] = 0
    rows[owners(ints) == 0, L.TOLD_DISTANCE] = -1
    rows[1:, L.ASPECT] = 0
    # People calibrate one state after another, whether or not the machine runs that way.
    floats[L.LEAVE] = max(floats[L.LEAVE], 0.3 / floats[L.COLOUR] ** 2)
    floats[L.AGE] = 0
    ints[[L.QUIET, L.JUMPED, L.DOUBTED, L.QUORUM]] = 0, 0, 0, settings.VOTES_TO_RELABEL


def _chi_squared(degrees: int, deviations: float) -> float:
    """Wilson and Hilferty's approximation to the quantile."""
    ninth = 2 / (9 * degrees)
    return degrees * (1 - ninth + deviations * ninth**0.5) ** 3
