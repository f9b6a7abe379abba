"""Rigid poses as plain tuples, which beat numpy at this size."""

import math
from collections.abc import Sequence
from typing import Any

Pose = tuple[float, float, float, float, float, float, float]  # x y z, then quaternion x y z w

ORIGIN: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
_NO_ROTATION = (math.nan,) * 6


def rotation_features(x: float, y: float, z: float, w: float) -> tuple[float, ...]:
    """Where a quaternion turns the x and y axes: equal for q and -q, and with no wrap-around."""
    norm = x * x + y * y + z * z + w * w
    if not 1e-12 < norm < math.inf:
        return _NO_ROTATION
    s = 2.0 / norm
    return (
        1.0 - s * (y * y + z * z),
        s * (x * y + z * w),
        s * (x * z - y * w),
        s * (x * y - z * w),
        1.0 - s * (x * x + z * z),
        s * (y * z + x * w),
    )


def line_of_sight(axes: Sequence[float], along_z: bool) -> tuple[float, float, float]:
    """Where a pose looks or points, from its `rotation_features`: along x, or else along z."""
    a, b, c, d, e, f = axes
    return (b * f - c * e, c * d - a * f, a * e - b * d) if along_z else (a, b, c)


def angle_between(direction: Sequence[float], way: Sequence[float]) -> float:
    """In radians. `direction` has the length one."""
    ahead = math.sumprod(direction, way)
    return math.atan2(math.dist(way, [ahead * each for each in direction]), ahead)


def pose_of(transform: Any) -> Pose:
    """A geometry_msgs/Transform."""
    t = transform.translation
    return t.x, t.y, t.z, *unit_quaternion(transform.rotation)


def unit_quaternion(q: Any) -> tuple[float, float, float, float]:
    """NaN for a rotation that is not one."""
    x, y, z, w = q.x, q.y, q.z, q.w
    norm = math.hypot(x, y, z, w)
    s = 1.0 / norm if norm > 1e-6 else math.nan
    return x * s, y * s, z * s, w * s


def compose(outer: Pose, inner: Pose) -> Pose:
    """The pose of C in A, from that of B in A and that of C in B."""
    ax, ay, az, x, y, z, w = outer
    bx, by, bz, i, j, k, r = inner
    cx, cy, cz = 2.0 * (y * bz - z * by), 2.0 * (z * bx - x * bz), 2.0 * (x * by - y * bx)
    return (
        ax + bx + w * cx + y * cz - z * cy,
        ay + by + w * cy + z * cx - x * cz,
        az + bz + w * cz + x * cy - y * cx,
        w * i + x * r + y * k - z * j,
        w * j - x * k + y * r + z * i,
        w * k + x * j - y * i + z * r,
        w * r - x * i - y * j - z * k,
    )


def invert(pose: Pose) -> Pose:
    tx, ty, tz, x, y, z, w = pose
    return compose((0.0, 0.0, 0.0, -x, -y, -z, w), (-tx, -ty, -tz, 0.0, 0.0, 0.0, 1.0))


def interpolate(first: Pose, second: Pose, share: float) -> Pose:
    """The pose `share` of the way from `first` to `second`, turning the short way."""
    keep = 1 - share
    turn = math.copysign(share, sum(a * b for a, b in zip(first[3:], second[3:], strict=True)))
    tx, ty, tz = (keep * first[i] + share * second[i] for i in range(3))
    x, y, z, w = (keep * first[i] + turn * second[i] for i in range(3, 7))
    norm = math.hypot(x, y, z, w)
    return tx, ty, tz, x / norm, y / norm, z / norm, w / norm
