"""Elementary functions of lanes, accurate to a few units of float32's last place."""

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

LOGISTIC_SCALE = -1 / math.log(2)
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


def scaled_logistic(value: Value) -> Value:
    """The logistic function of a value that has been multiplied by `LOGISTIC_SCALE`."""
    return 1.0 / (1.0 + exp2(value))


def logistic(value: Value) -> Value:
    """1 / (1 + exp(-value))."""
    return scaled_logistic(value * LOGISTIC_SCALE)


def tanh(value: Value) -> Value:
    """The hyperbolic tangent."""
    return 2.0 * scaled_logistic(value * (2 * LOGISTIC_SCALE)) - 1.0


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
