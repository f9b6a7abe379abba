"""Whether each input of each frame looks like a sensor that works."""

import math

import numpy as np

from qmind_ros.belief.kernels.jit import kernel

# Verdicts on an input. From MISSING on, none of its values is evidence.
TRUSTED, PARTLY_FROZEN, SETTLING, MISSING, WILD, UNFAMILIAR, FROZEN, ZEROS = range(8)

FREEZE_MARGIN = 2.0  # times the longest that training saw
PROVING_FRAMES = 3
# Doubt is the running share of wild samples. One leaves an input trusted, and a second does not.
DOUBT_RATE = 0.1
RECOVERED_DOUBT, SETTLED_DOUBT, UNFAMILIAR_DOUBT = 0.05, 0.15, 0.25

_LOW, _HIGH, _STEP, _VALUE_HOLD = range(4)  # columns of the values' limits
_INPUT_HOLD, _ZEROS_COUNT = range(2)  # and of the inputs'
_LAST, _AGE = range(2)  # a value's memory: what it last was, and for how many frames since
INPUT_MEMORY = 6
_HELD, _HAS_MOVED, _SOUND_FRAMES, _DOUBT, _IS_UNFAMILIAR, _CULPRIT = range(INPUT_MEMORY)


def check_frames(
    value_limits: np.ndarray,  # (m, 4)
    input_limits: np.ndarray,  # (inputs, 2)
    edges: np.ndarray,  # input i has the values from edges[i] to edges[i + 1]
    least_hold: float,  # in frames
    value_memory: np.ndarray,  # (m, 2), carried on
    input_memory: np.ndarray,  # (inputs, INPUT_MEMORY), carried on
    fresh: np.ndarray,  # (n,)
    values: np.ndarray,  # (n, m): what is not trusted becomes NaN
    verdicts: np.ndarray,  # (n, inputs), written
    culprits: np.ndarray,  # likewise
    familiarity: np.ndarray,  # (n,), written
) -> None:
    for t in range(len(values)):
        if fresh[t]:
            for j in range(len(value_memory)):
                value_memory[j, _LAST], value_memory[j, _AGE] = math.nan, 0.0
            for i in range(len(input_memory)):
                for k in range(INPUT_MEMORY):
                    input_memory[i, k] = 0.0
        familiarity[t] = 1.0
        for i in range(len(input_memory)):
            own, memory = slice(edges[i], edges[i + 1]), input_memory[i]
            sample, limits, past = values[t, own], value_limits[own], value_memory[own]
            verdict = _judge(sample, limits, past, input_limits[i], memory, least_hold)
            if verdict >= MISSING:
                for j in range(len(sample)):
                    sample[j] = math.nan
            verdicts[t, i], culprits[t, i] = verdict, edges[i] + int(memory[_CULPRIT])
            # An input that is often wild holds the robot back, even if the others are sound.
            if verdict in (TRUSTED, PARTLY_FROZEN, WILD) and memory[_DOUBT] > SETTLED_DOUBT:
                verdicts[t, i] = UNFAMILIAR if verdict == WILD else SETTLING
            familiarity[t] = min(familiarity[t], 1.0 - memory[_DOUBT])


@kernel
def _judge(
    sample: np.ndarray,
    limits: np.ndarray,
    past: np.ndarray,
    input_limits: np.ndarray,
    memory: np.ndarray,
    least_hold: float,
) -> int:
    present = zeros = 0
    for j in range(len(sample)):
        past[j, _AGE] += 1.0
        present += math.isfinite(sample[j])
        zeros += sample[j] == 0.0
    if not present or (zeros == present and not input_limits[_ZEROS_COUNT]):
        # Only sound samples clear an input, or one that comes and goes would pass in its gaps.
        return UNFAMILIAR if memory[_IS_UNFAMILIAR] else ZEROS if present else MISSING

    is_wild = _is_out_of_range(sample, limits, memory) or _follow(sample, limits, past, memory)
    memory[_DOUBT] += DOUBT_RATE * (is_wild - memory[_DOUBT])
    bar = RECOVERED_DOUBT if memory[_IS_UNFAMILIAR] else UNFAMILIAR_DOUBT
    memory[_IS_UNFAMILIAR] = memory[_DOUBT] > bar
    if memory[_IS_UNFAMILIAR] or is_wild:
        return UNFAMILIAR if memory[_IS_UNFAMILIAR] else WILD

    usual_hold = input_limits[_INPUT_HOLD]
    # A frozen sensor that is heard anew gives one good sample, which must not settle anything.
    memory[_SOUND_FRAMES] = 0.0 if memory[_HELD] > usual_hold else memory[_SOUND_FRAMES] + 1.0
    if memory[_HELD] > max(FREEZE_MARGIN * usual_hold, least_hold):
        return FROZEN
    verdict = TRUSTED
    for j in range(len(sample)):
        is_frozen = past[j, _AGE] > max(FREEZE_MARGIN * limits[j, _VALUE_HOLD], least_hold)
        if is_frozen and math.isfinite(sample[j]):
            sample[j], memory[_CULPRIT], verdict = math.nan, j, PARTLY_FROZEN
    is_alive = usual_hold == math.inf or memory[_HAS_MOVED] > 0
    return verdict if is_alive and memory[_SOUND_FRAMES] >= PROVING_FRAMES else SETTLING


@kernel
def _is_out_of_range(sample: np.ndarray, limits: np.ndarray, memory: np.ndarray) -> bool:
    for j in range(len(sample)):
        if math.isfinite(sample[j]) and not limits[j, _LOW] <= sample[j] <= limits[j, _HIGH]:
            memory[_CULPRIT] = j
            return True
    return False


@kernel
def _follow(sample: np.ndarray, limits: np.ndarray, past: np.ndarray, memory: np.ndarray) -> bool:
    """Note which values have changed, and say whether any has jumped."""
    has_jumped = False
    memory[_HELD] += 1.0
    for j in range(len(sample)):
        if math.isfinite(sample[j]) and sample[j] != past[j, _LAST]:
            if math.isfinite(past[j, _LAST]):
                memory[_HAS_MOVED] = 1.0
            if abs(sample[j] - past[j, _LAST]) > limits[j, _STEP] * past[j, _AGE]:
                has_jumped, memory[_CULPRIT] = True, j
            past[j, _LAST], past[j, _AGE], memory[_HELD] = sample[j], 0.0, 0.0
    return has_jumped
