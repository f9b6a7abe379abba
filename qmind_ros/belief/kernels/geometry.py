"""Each target's features, from where it lies to the cues. None depends on the origin or the unit.

Memory belongs to the cues alone, as lags behind exponential averages. So a target that has just
appeared is judged like any other, and nothing counts from the start of an episode.
"""

import math

import numpy as np

from qmind_ros.belief.kernels.jit import kernel
from qmind_ros.belief.targets.parameters import FEATURES

# A view is one cue of each kind, in these columns. It is NaN where a cue is missing.
POSITION, EYE, RAY, STEERED, COMMAND = range(0, 15, 3)
VIEW_WIDTH = 15

# In seconds. The first of each only smooths.
MOTION_SCALES = (0.05, 0.15, 0.4, 1.2, 3.5, 10.0)
RAY_SCALES = (0.03, 0.3, 1.2)
COMMAND_SCALES = (0.1, 0.6, 2.5, 10.0)
LONGEST_GAP = 1.0  # seconds without a cue, after which its memory starts anew
FINEST = 0.01  # the share of the scene's size below which lengths are not told apart

_MOTIONS, _RAYS, _COMMANDS = len(MOTION_SCALES), len(RAY_SCALES), len(COMMAND_SCALES)
# Rows of a view's memory. Each has a vector, and a length that goes with it.
_LAST, _STEP, _CLOCKS, _LAGS = 0, 1, 2, 3
_AIMS = _LAGS + _MOTIONS
_PUSHES = _AIMS + _RAYS
MEMORY_SHAPE = (_PUSHES + _COMMANDS, 4)

# A target's own features, for which less is likelier; the same less their least over all targets;
# and those that all targets share.
_OWN_RAY = 3 + 6 * (_MOTIONS - 1)
_OWN_COMMAND = _OWN_RAY + 4 + 2 * _RAYS
_OWN = _OWN_COMMAND + 2 * _COMMANDS
_SHARED_MOTION = 2 * _OWN + 2
_SHARED_RAY = _SHARED_MOTION + 4 + 3 * (_MOTIONS - 1)
_SHARED_COMMAND = _SHARED_RAY + 1 + _RAYS
assert _SHARED_COMMAND + 1 + 2 * _COMMANDS == FEATURES
CUE_FLAGS = np.array([_SHARED_MOTION, _SHARED_RAY, _SHARED_COMMAND])  # 1 where that cue is seen

Vector = tuple[float, float, float]


def encode_targets(
    views: np.ndarray,  # (T, V, VIEW_WIDTH)
    periods: np.ndarray,  # (T,) seconds since the frame before
    fresh: np.ndarray,  # (T,)
    places: np.ndarray,  # (rows, 3), with z up
    bounds: np.ndarray,  # frame t has the targets from bounds[t] to bounds[t + 1]
    memories: np.ndarray,  # (V, *MEMORY_SHAPE), carried on
    features: np.ndarray,  # (V, rows, FEATURES), zero on entry
) -> None:
    for t in range(len(views)):
        targets = places[bounds[t] : bounds[t + 1]]
        for v in range(len(memories)):
            view, memory, rows = views[t, v], memories[v], features[v, bounds[t] : bounds[t + 1]]
            for kind in range(3):
                memory[_CLOCKS, kind] = math.inf if fresh[t] else memory[_CLOCKS, kind] + periods[t]
            if _is_known(view, POSITION):
                _follow_motion(_at(view, POSITION), memory, periods[t])
                _describe_motion(memory, targets, rows)
            if _is_known(view, EYE) and _is_known(view, RAY):
                _average(_at(view, RAY), memory, 1, _AIMS, RAY_SCALES, periods[t])
                _describe_ray(_at(view, EYE), memory, targets, rows)
            if _is_known(view, STEERED) and _is_known(view, COMMAND):
                _average(_at(view, COMMAND), memory, 2, _PUSHES, COMMAND_SCALES, periods[t])
                _describe_command(_at(view, STEERED), memory, targets, rows)
            if min(_at(memory[_CLOCKS], 0)) == 0.0:  # with no cue, all are zero, and no evidence
                _compare(rows)


@kernel
def _follow_motion(position: Vector, memory: np.ndarray, period: float) -> None:
    """Each lag is exact for straight motion between samples, so that the rate does not matter."""
    seconds, memory[_CLOCKS, 0] = memory[_CLOCKS, 0], 0.0
    step = _minus(position, _at(memory[_LAST], 0))
    _put(memory[_LAST], position)
    if seconds > LONGEST_GAP + period:
        for row in range(_LAGS, _AIMS):
            _put(memory[row], (0.0, 0.0, 0.0))
            memory[row, 3] = 0.0
        _put(memory[_STEP], (0.0, 0.0, 0.0))
        memory[_STEP, 3] = memory[_LAST, 3] = 0.0
        return
    memory[_LAST, 3] += seconds
    jitter = _length(_minus(step, _at(memory[_STEP], 0)))
    memory[_STEP, 3] -= math.expm1(-seconds / MOTION_SCALES[2]) * (jitter - memory[_STEP, 3])
    _put(memory[_STEP], step)
    path = 0.0
    for k in range(_MOTIONS):
        lag, kept = memory[_LAGS + k], math.exp(-seconds / MOTION_SCALES[k])
        gain, before = (1.0 - kept) * MOTION_SCALES[k] / seconds, _at(lag, 0)
        for axis in range(3):
            lag[axis] = kept * lag[axis] + gain * step[axis]
        if k == 0:
            path = _length(_minus(step, _minus(_at(lag, 0), before)))
        lag[3] = kept * lag[3] + gain * path


@kernel
def _describe_motion(memory: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> None:
    if not len(rows):
        return
    smoothing = _at(memory[_LAGS], 0)
    here = _minus(_at(memory[_LAST], 0), smoothing)
    size = _mean_distance(here, targets) + _length(_at(memory[_AIMS - 1], 0))
    least, shared = FINEST * size, rows[0, _SHARED_MOTION:]
    shared[0] = 1.0
    shared[1] = 1.0 - 2.0 * math.exp(-memory[_LAST, 3] / MOTION_SCALES[3])
    shared[2] = 1.0 - 2.0 * math.exp(-memory[_LAST, 3] / MOTION_SCALES[-1])
    shared[3] = 0.5 * math.log(memory[_STEP, 3] / size + 0.1 * FINEST) + 2.0
    for i in range(len(rows)):
        way = _minus(_at(targets[i], 0), here)
        distance = _length(way) + least
        rows[i, 0] = math.log(distance / size)
        rows[i, 1] = math.log((_length(_level(way)) + least) / size)
        rows[i, 2] = way[2] / distance
    newest = _minus(_at(memory[_LAGS + 1], 0), smoothing)
    for k in range(1, _MOTIONS):
        moved, path = _minus(_at(memory[_LAGS + k], 0), smoothing), memory[_LAGS + k, 3]
        covered, heading = _length(moved), _unit(moved, 0.01 * least)
        level_heading = _unit(_level(moved), 0.01 * least)
        shared[3 * k + 1] = 0.5 * math.log(covered / size + 0.1 * FINEST) + 1.5
        shared[3 * k + 2] = 2.0 * covered / (path + 0.1 * least) - 1.0
        shared[3 * k + 3] = _dot(heading, _unit(newest, 0.01 * least)) if k > 1 else heading[2]
        for i in range(len(rows)):
            way, own = _minus(_at(targets[i], 0), here), rows[i, 6 * k - 3 :]
            former_way = way[0] + moved[0], way[1] + moved[1], way[2] + moved[2]
            distance, former = _length(way) + least, _length(former_way) + least
            cosine = _dot(heading, way) / (distance - 0.99 * least)
            own[0] = math.log(distance / former)
            own[1] = -cosine
            own[2] = _log_angle(_dot(heading, former_way) / (former - 0.99 * least))
            own[3] = _log_angle(_dot(level_heading, _unit(_level(way), 0.01 * least)))
            own[4] = 0.5 * math.log(distance / (covered + 0.1 * least)) - 1.0
            detour = max(path + distance - former, 0.0)
            own[5] = 0.5 * math.log(detour / former + FINEST) + 1.0


@kernel
def _average(
    sample: Vector, memory: np.ndarray, kind: int, first: int, scales: tuple, period: float
) -> None:
    """Exponential averages of a vector and of its length, which start at the first sample."""
    seconds, memory[_CLOCKS, kind] = memory[_CLOCKS, kind], 0.0
    for k in range(len(scales)):
        row = memory[first + k]
        kept = 0.0 if seconds > LONGEST_GAP + period else math.exp(-seconds / scales[k])
        for axis in range(3):
            row[axis] = kept * row[axis] + (1.0 - kept) * sample[axis]
        row[3] = kept * row[3] + (1.0 - kept) * _length(sample)


@kernel
def _describe_ray(eye: Vector, memory: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> None:
    if not len(rows):
        return
    size, ray = _mean_distance(eye, targets), _unit(_at(memory[_AIMS], 0), 0.0)
    least, shared = FINEST * size, rows[0, _SHARED_RAY:]
    shared[0], shared[1] = 1.0, ray[2]
    for k in range(1, _RAYS):
        shared[1 + k] = _log_angle(_dot(ray, _at(memory[_AIMS + k], 0)))
    for i in range(len(rows)):
        way, own = _minus(_at(targets[i], 0), eye), rows[i, _OWN_RAY:]
        direction = _unit(way, 0.01 * least)
        sideways = ray[0] * direction[1] - ray[1] * direction[0]
        own[0] = math.log((_length(way) + least) / size)
        own[1], own[2], own[3] = 3.0 * (direction[2] - ray[2]), 3.0 * sideways, 4.0 * abs(sideways)
        for k in range(_RAYS):
            cosine = _dot(direction, _unit(_at(memory[_AIMS + k], 0), 0.0))
            own[4 + 2 * k], own[5 + 2 * k] = 2.0 * math.sqrt(abs(1.0 - cosine)), _log_angle(cosine)


@kernel
def _describe_command(
    steered: Vector, memory: np.ndarray, targets: np.ndarray, rows: np.ndarray
) -> None:
    if not len(rows):
        return
    least, shared = FINEST * _mean_distance(steered, targets), rows[0, _SHARED_COMMAND:]
    strongest = 0.0
    for k in range(_COMMANDS):
        strongest = max(strongest, memory[_PUSHES + k, 3])
    shared[0] = 1.0
    for k in range(_COMMANDS if strongest > 0.0 else 0):
        push = _at(memory[_PUSHES + k], 0)
        shared[1 + 2 * k] = memory[_PUSHES + k, 3] / strongest
        shared[2 + 2 * k] = _length(push) / strongest
        heading = _unit(push, 0.001 * strongest)
        for i in range(len(rows)):
            cosine = _dot(heading, _unit(_minus(_at(targets[i], 0), steered), 0.01 * least))
            own = rows[i, _OWN_COMMAND + 2 * k :]
            own[0], own[1] = -cosine, _log_angle(cosine)


@kernel
def _compare(rows: np.ndarray) -> None:
    """Set each target beside the others, and copy what they share from the first."""
    for k in range(_OWN):
        least = math.inf
        for i in range(len(rows)):
            least = min(least, rows[i, k])
        for i in range(len(rows)):
            rows[i, _OWN + k] = 2.0 * (rows[i, k] - least) / (1.0 + rows[i, k] - least)
    for i in range(len(rows)):
        rows[i, 2 * _OWN], rows[i, 2 * _OWN + 1] = 1.0, 0.5 * math.log(len(rows) / 4.0)
        for k in range(_SHARED_MOTION, FEATURES):
            rows[i, k] = rows[0, k]


@kernel
def _mean_distance(point: Vector, targets: np.ndarray) -> float:
    total = 1e-100
    for i in range(len(targets)):
        total += _length(_minus(_at(targets[i], 0), point))
    return total / len(targets)


@kernel
def _log_angle(cosine: float) -> float:
    """0 at a right angle, and no lower than it is at about a degree."""
    return 0.3 * math.log(abs(1.0 - cosine) + 2e-4)


@kernel
def _is_known(values: np.ndarray, first: int) -> bool:
    return math.isfinite(values[first] + values[first + 1] + values[first + 2])


@kernel
def _at(values: np.ndarray, first: int) -> Vector:
    return values[first], values[first + 1], values[first + 2]


@kernel
def _put(row: np.ndarray, a: Vector) -> None:
    row[0], row[1], row[2] = a


@kernel
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _length(a: Vector) -> float:
    return math.sqrt(_dot(a, a))


@kernel
def _level(a: Vector) -> Vector:
    return a[0], a[1], 0.0


@kernel
def _unit(a: Vector, least: float) -> Vector:
    """It shrinks to nothing for a vector that is shorter than `least`."""
    scale = 1.0 / (_length(a) + least + 1e-300)
    return scale * a[0], scale * a[1], scale * a[2]
