"""The power spectrum of a real signal, by a complex FFT of half its length.

`turns` holds cos and sin of 2 pi k / points in pairs, for each k below points / 2.
"""

from slayer_edge.core.window import Floats


def fourier_transform(points: int, turns: Floats, work: Floats) -> None:
    """In place, on points / 2 pairs of real and imaginary parts, given in bit-reversed order."""
    span = 2
    if points % 3 == 1:  # a power of four, so the pairs take an odd number of passes
        span = 4
        for a in range(0, points, 4):
            real = work[a + 2]
            imaginary = work[a + 3]
            work[a + 2] = work[a] - real
            work[a + 3] = work[a + 1] - imaginary
            work[a] += real
            work[a + 1] += imaginary
    while span < points:
        join_four(points, turns, work, span)
        span *= 4


def join_four(points: int, turns: Floats, work: Floats, span: int) -> None:
    """Two passes in one: every four transforms of `span` values become one."""
    pitch = points // (2 * span)
    for k in range(0, span, 2):
        cos_1 = turns[k * pitch]
        sin_1 = turns[k * pitch + 1]
        cos_2 = turns[2 * k * pitch]
        sin_2 = turns[2 * k * pitch + 1]
        cos_3 = cos_1 * cos_2 - sin_1 * sin_2
        sin_3 = sin_1 * cos_2 + cos_1 * sin_2
        a = k
        while a < points:
            b = a + span
            c = b + span
            d = c + span
            b_real = work[b] * cos_2 + work[b + 1] * sin_2
            b_imaginary = work[b + 1] * cos_2 - work[b] * sin_2
            c_real = work[c] * cos_1 + work[c + 1] * sin_1
            c_imaginary = work[c + 1] * cos_1 - work[c] * sin_1
            d_real = work[d] * cos_3 + work[d + 1] * sin_3
            d_imaginary = work[d + 1] * cos_3 - work[d] * sin_3
            a_real = work[a]
            a_imaginary = work[a + 1]
            work[a] = (a_real + b_real) + (c_real + d_real)
            work[a + 1] = (a_imaginary + b_imaginary) + (c_imaginary + d_imaginary)
            work[b] = (a_real - b_real) + (c_imaginary - d_imaginary)
            work[b + 1] = (a_imaginary - b_imaginary) - (c_real - d_real)
            work[c] = (a_real + b_real) - (c_real + d_real)
            work[c + 1] = (a_imaginary + b_imaginary) - (c_imaginary + d_imaginary)
            work[d] = (a_real - b_real) - (c_imaginary - d_imaginary)
            work[d + 1] = (a_imaginary - b_imaginary) + (c_real - d_real)
            a = d + span


def fourier_power(points: int, turns: Floats, work: Floats, k: int) -> float:
    """The squared size of bin `k`, if the signal's readings were transformed as pairs."""
    a = 2 * k
    b = points - a
    odd_real = work[a + 1] + work[b + 1]
    odd_imaginary = work[b] - work[a]
    real = work[a] + work[b] + odd_real * turns[a] + odd_imaginary * turns[a + 1]
    imaginary = work[a + 1] - work[b + 1] + odd_imaginary * turns[a] - odd_real * turns[a + 1]
    return 0.25 * (real * real + imaginary * imaginary)
