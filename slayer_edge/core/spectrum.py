"""The spectrum of a window of rows: each channel's mean, RMS, knocks and bands.

All but the mean are natural logs. A window is taken in frames of at most 256 rows, so memory does
not grow with it. Where there are several, the lowest bands come from a slow frame, which has one
value for every STRIDE rows.

model/bands.py makes the two arrays that never change:
    plan    the sizes below, then the bit-reversed order of the FFT's pairs
    tables  the FFT's turns, the taper, and each bin's place among the bands
`sums` is the open window: its count of rows, then a record for each channel. A count of 0 starts
afresh, whatever the rest holds. `work` is POINTS values of scratch space.
"""

from math import log, sqrt

from slayer_edge.core.fourier import fourier_power, fourier_transform
from slayer_edge.core.window import Floats, Ints

# In `plan`
WINDOW_ROWS = 0
WINDOW_CHANNELS = 1
FRAME_ROWS = 2
FRAMES = 3  # in a window; the rows left over, fewer than 1 in 128, are skipped
STRIDE = 4  # 1 where there is no slow frame
POINTS = 5  # of the FFT: FRAME_ROWS, rounded up to a power of two
BANDS = 6
SLOW_BINS = 7  # the slow frame gives the bins from 1 up to this one
FIRST_BIN = 8  # and the frames give those from this one up
RECORD = 9  # the length of a channel's record
ORDER = 10

# In a channel's record
FIRST_READING = 0  # the others are taken about it, so a large offset costs no precision
LAST_VALUE = 1
MEAN = 2
SQUARES = 3  # about the mean
STEP_SQUARES = 4  # of the steps from one reading to the next
LARGEST_STEP = 5
POWERS = 6  # BANDS values, then the frame, then the slow frame and one value more

# In a channel's features
MEAN_FEATURE = 0
RMS_FEATURE = 1
KNOCKS_FEATURE = 2  # the largest step, over the RMS of the steps
FIRST_BAND = 3  # the RMS in each band

LARGEST_SWING = 1e15  # its square, summed over a window, fits single precision
FAINTEST_BAND = 1e-3  # of the channel's power
PRECISION = 1e-7  # an RMS below this share of the mean is rounding
SILENCE = 1e-24  # the power of a channel that reads 0
OVERLAP = 0.03  # a band hears this share of the next, so a tone passes between them smoothly


def slide_spectrum(
    plan: Ints,
    tables: Floats,
    sums: Floats,
    work: Floats,
    readings: Floats,
    start: int,
    rows: int,
    features: Floats,
    to: int,
) -> bool:
    """Add rows from `readings[start:]`, at most `rows_wanted`; one is always safe.

    When that fills a window, write `features[to:]` and return True.
    """
    store_rows(plan, sums, readings, start, rows)
    if frame_is_full(plan, sums):
        add_frames(plan, tables, sums, work)
    return close_window(plan, sums, features, to)


def slide_spectrum_block(
    plan: Ints,
    tables: Floats,
    sums: Floats,
    work: Floats,
    readings: Floats,
    rows: int,
    features: Floats,
) -> None:
    """Any number of rows, with the features of one window after another."""
    channels = plan[WINDOW_CHANNELS]
    done = 0
    to = 0
    while done < rows:
        count = min(rows - done, rows_wanted(plan, sums))
        if slide_spectrum(plan, tables, sums, work, readings, done * channels, count, features, to):
            to += channels * (FIRST_BAND + plan[BANDS])
        done += count


def rows_wanted(plan: Ints, sums: Floats) -> int:
    """Until the frame or the window is full."""
    held = int(sums[0])
    return min(plan[FRAME_ROWS] - held % plan[FRAME_ROWS], plan[WINDOW_ROWS] - held)


def store_rows(plan: Ints, sums: Floats, readings: Floats, start: int, rows: int) -> None:
    channels = plan[WINDOW_CHANNELS]
    at = 1 + POWERS + plan[BANDS] + int(sums[0]) % plan[FRAME_ROWS]
    for j in range(channels):
        for i in range(rows):
            sums[at + i] = readings[start + i * channels + j]
        at += plan[RECORD]
    sums[0] += rows


def frame_is_full(plan: Ints, sums: Floats) -> bool:
    held = int(sums[0])
    return held % plan[FRAME_ROWS] == 0 and held <= plan[FRAMES] * plan[FRAME_ROWS]


def add_frames(plan: Ints, tables: Floats, sums: Floats, work: Floats) -> None:
    """Each channel's full frame goes into its sums."""
    rows = plan[FRAME_ROWS]
    stride = plan[STRIDE]
    before = int(sums[0]) // rows - 1
    for j in range(plan[WINDOW_CHANNELS]):
        at = 1 + j * plan[RECORD]
        frame = at + POWERS + plan[BANDS]
        if before == 0:
            open_record(plan, sums, at)
        mean = add_levels(rows, before, sums, at, frame)
        transform_frame(plan, tables, sums, frame, mean, work)
        add_bins(plan, tables, work, False, sums, at)
        if stride > 1:
            slow = frame + rows
            thin_frame(rows, stride, before % stride, sums, frame)
            if before % stride == stride - 1:
                transform_frame(plan, tables, sums, slow, frame_mean(rows, sums, slow), work)
                add_bins(plan, tables, work, True, sums, at)


def open_record(plan: Ints, sums: Floats, at: int) -> None:
    for i in range(POWERS + plan[BANDS]):
        sums[at + i] = 0.0
    sums[at + FIRST_READING] = sums[at + POWERS + plan[BANDS]]


def add_levels(rows: int, before: int, sums: Floats, at: int, frame: int) -> float:
    """Returns the frame's mean. The frame is left as values about the first reading."""
    origin = sums[at + FIRST_READING]
    for i in range(frame, frame + rows):
        sums[i] = min(max(sums[i] - origin, -LARGEST_SWING), LARGEST_SWING)
    first = sums[frame]
    last = sums[at + LAST_VALUE]
    total = 0.0
    squares = 0.0
    steps = 0.0
    largest = 0.0
    for i in range(frame, frame + rows):
        value = sums[i]
        total += value - first
        squares += (value - first) * (value - first)
        step = (value - last) * (value - last)
        steps += step
        if step > largest:
            largest = step
        last = value
    mean = first + total / rows
    merge_levels(rows, before, sums, at, mean, max(squares - total * (total / rows), 0.0))
    merge_steps(sums, at, last, steps, largest)
    return mean


def merge_levels(
    rows: int, before: int, sums: Floats, at: int, mean: float, squares: float
) -> None:
    """Chan's update, for one more frame after `before` others."""
    change = mean - sums[at + MEAN]
    sums[at + MEAN] += change / (before + 1)
    sums[at + SQUARES] += squares + change * (mean - sums[at + MEAN]) * rows


def merge_steps(sums: Floats, at: int, last: float, steps: float, largest: float) -> None:
    sums[at + LAST_VALUE] = last
    sums[at + STEP_SQUARES] += steps
    sums[at + LARGEST_STEP] = max(sums[at + LARGEST_STEP], sqrt(largest))


def frame_mean(rows: int, sums: Floats, frame: int) -> float:
    total = 0.0
    for i in range(frame, frame + rows):
        total += sums[i]
    return total / rows


def thin_frame(rows: int, stride: int, part: int, sums: Floats, frame: int) -> None:
    """Share each value between the two nearest of the slow frame, which filters as it thins."""
    slow = frame + rows
    if part == 0:
        for i in range(rows + 1):
            sums[slow + i] = 0.0
    to = slow + part * rows // stride
    past = part * rows % stride
    weight = 1.0 / (stride * stride)
    for i in range(rows):
        value = sums[frame + i] * weight
        sums[to] += value * (stride - past)
        sums[to + 1] += value * past
        past += 1
        if past == stride:
            past = 0
            to += 1


def transform_frame(
    plan: Ints, tables: Floats, sums: Floats, frame: int, mean: float, work: Floats
) -> None:
    points = plan[POINTS]
    rows = plan[FRAME_ROWS]
    for i in range(rows // 2):
        to = plan[ORDER + i]
        work[to] = (sums[frame + 2 * i] - mean) * tables[points + 2 * i]
        work[to + 1] = (sums[frame + 2 * i + 1] - mean) * tables[points + 2 * i + 1]
    for i in range(rows // 2, points // 2):
        work[plan[ORDER + i]] = 0.0
        work[plan[ORDER + i] + 1] = 0.0
    if rows % 2 == 1:
        work[plan[ORDER + rows // 2]] = (sums[frame + rows - 1] - mean) * tables[points + rows - 1]
    fourier_transform(points, tables, work)


def add_bins(
    plan: Ints, tables: Floats, work: Floats, is_slow: bool, sums: Floats, at: int
) -> None:
    """Share each bin's power between the two bands that it lies between."""
    points = plan[POINTS]
    places = points + plan[FRAME_ROWS]
    if is_slow:
        first = 1
        end = plan[SLOW_BINS]
        weight = 1.0 / (plan[FRAMES] // plan[STRIDE])
    else:
        first = plan[FIRST_BIN]
        end = points // 2
        weight = 1.0 / plan[FRAMES]
        places += plan[SLOW_BINS]
    band = 0
    lower = 0.0
    upper = 0.0
    for k in range(first, end):
        while tables[places + k] >= band + 1:
            sums[at + POWERS + band] += weight * lower
            lower = upper
            upper = 0.0
            band += 1
        power = fourier_power(points, tables, work, k)
        share = power * (tables[places + k] - band)
        lower += power - share
        upper += share
    sums[at + POWERS + band] += weight * lower
    sums[at + POWERS + band + 1] += weight * upper


def close_window(plan: Ints, sums: Floats, features: Floats, to: int) -> bool:
    """If the window is full, write its features and start the next."""
    if sums[0] < plan[WINDOW_ROWS]:
        return False
    sums[0] = 0.0
    bands = plan[BANDS]
    rows = float(plan[FRAMES] * plan[FRAME_ROWS])
    for j in range(plan[WINDOW_CHANNELS]):
        at = 1 + j * plan[RECORD]
        out = to + j * (FIRST_BAND + bands)
        mean = sums[at + FIRST_READING] + sums[at + MEAN]
        rounding = min(PRECISION * abs(mean), LARGEST_SWING)
        power = sums[at + SQUARES] / rows + rounding * rounding + SILENCE
        steps = sqrt(sums[at + STEP_SQUARES] / rows + SILENCE)
        features[out + MEAN_FEATURE] = mean
        features[out + RMS_FEATURE] = 0.5 * log(power)
        features[out + KNOCKS_FEATURE] = log(max(sums[at + LARGEST_STEP] / steps, 1.0))
        powers = at + POWERS
        for b in range(1, bands):
            sums[powers + b] += OVERLAP * sums[powers + b - 1]
        heard = 0.0
        for i in range(bands):
            b = bands - 1 - i
            heard = sums[powers + b] + OVERLAP * heard
            features[out + FIRST_BAND + b] = 0.5 * log(heard + FAINTEST_BAND * power)
    return True
