"""The power spectrum of a real signal, by a complex FFT of half its length.

`turns` holds cos and sin of 2 pi k / points in pairs, for each k below points / 2.
"""

from slayer_edge.core.window import Floats


def fourier_transform(points: int, turns: Floats, work: Floats) -> None:
    """In place, on points / 2 pairs of real and imaginary parts, given in bit-reversed order."""
    for a in range(0, points, 4):  # the first pass needs no multiplying
        real = work[a + 2]
        imaginary = work[a + 3]
        work[a + 2] = work[a] - real
        work[a + 3] = work[a + 1] - imaginary
        work[a] += real
        work[a + 1] += imaginary
    span = 4
    while span < points:
        pitch = points // span
        for k in range(0, span, 2):
            cosine = turns[k * pitch]
            sine = turns[k * pitch + 1]
            a = k
            while a < points:
                b = a + span
                real = work[b] * cosine + work[b + 1] * sine
                imaginary = work[b + 1] * cosine - work[b] * sine
                first_real = work[a]
                first_imaginary = work[a + 1]
                work[a] = first_real + real
                work[a + 1] = first_imaginary + imaginary
                work[b] = first_real - real
                work[b + 1] = first_imaginary - imaginary
                a = b + span
        span *= 2


def fourier_power(points: int, turns: Floats, work: Floats, k: int) -> float:
    """The squared size of bin `k`, if the signal's readings were transformed as pairs."""
    a = 2 * k
    b = points - a
    odd_real = work[a + 1] + work[b + 1]
    odd_imaginary = work[b] - work[a]
    real = work[a] + work[b] + odd_real * turns[a] + odd_imaginary * turns[a + 1]
    imaginary = work[a + 1] - work[b + 1] + odd_imaginary * turns[a] - odd_real * turns[a + 1]
    return 0.25 * (real * real + imaginary * imaginary)
