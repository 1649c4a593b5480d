"""Elementary functions of lanes, with errors of about a millionth."""

import math

from swarm_envs.engine.lanes import (
    Value,
    float_bits,
    from_bits,
    maximum,
    minimum,
    nearest_integer,
    where,
)

_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves a float's exponent field in the low bits


def clip(value: Value, low: Value, high: Value) -> Value:
    """A value brought within [low, high]."""
    return minimum(maximum(value, low), high)


def wrap(angle: Value) -> Value:
    """The same angle within [-π, π]."""
    return angle - nearest_integer(angle * (1 / math.tau)) * math.tau


def exp2(value: Value) -> Value:
    """2 to a power, which is held within ±60."""
    value = clip(value, -60.0, 60.0)
    rounded = value + _ROUNDER
    f = value - (rounded - _ROUNDER)
    tail = 0.24022242 + f * (0.055507333 + f * (0.0096715130 + f * 0.0013264721))
    return (1.0 + f * (0.69314698 + f * tail)) * from_bits(float_bits(rounded) << 23)


def tanh(value: Value) -> Value:
    """The hyperbolic tangent, as a ratio of polynomials."""
    value = clip(value, -8.0, 8.0)
    square = value * value
    above = 0.99999936 + square * (0.12913629 + square * (0.0029388144 + square * 1.1310082e-05))
    below = 0.023763772 + square * (0.00023702660 + square * 2.4237966e-07)
    return value * above / (1.0 + square * (0.46246727 + square * below))


def _sine(angle: Value) -> Value:
    """For angles within ±π/2."""
    square = angle * angle
    tail = 0.0083330173 + square * (-0.00019806615 + square * 2.6000548e-06)
    return angle + angle * square * (-0.16666657 + square * tail)


def cos_sin(angle: Value) -> tuple[Value, Value]:
    """The cosine and sine of an angle within [-π, π]."""
    size = abs(angle)
    folded = minimum(size, math.pi - size)
    return _sine(math.pi / 2 - size), _sine(where(angle < 0.0, -folded, folded))


def atan2(y: Value, x: Value) -> Value:
    """The angle of (x, y), and 0 at the origin."""
    ratio = minimum(abs(x), abs(y)) / maximum(maximum(abs(x), abs(y)), 1e-30)
    square = ratio * ratio
    tail = 0.079625205 + square * (-0.033605716 + square * 0.0068123045)
    tail = -0.33317368 + square * (0.19807829 + square * (-0.13233410 + square * tail))
    angle = ratio * (0.99999611 + square * tail)
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = where(x < 0.0, math.pi - angle, angle)
    return where(y < 0.0, -angle, angle)
