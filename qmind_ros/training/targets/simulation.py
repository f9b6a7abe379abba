"""Labelled episodes of simulated people, as imperfect sensors would see them."""

import numpy as np

from qmind_ros.belief.fit.targets import Example
from qmind_ros.belief.sequences import bounds_of
from qmind_ros.belief.targets.scenes import Scenes, as_views
from qmind_ros.training.targets.behaviour import (
    IDLE_DEEDS,
    NO_TARGET,
    Person,
    Random,
    Setting,
    Stretch,
    draw_setting,
    log_uniform,
    smooth_noise,
)

CUE_MIXES = {
    ("moves",): 0.46,
    ("moves", "points"): 0.2,
    ("moves", "steers"): 0.17,
    ("points",): 0.08,
    ("steers",): 0.05,
    ("moves", "points", "steers"): 0.04,
}
IDLE_SHARE, STREAM_SHARE = 0.15, 0.17


def simulate(
    random: Random,
    cues: tuple[str, ...] | None = None,
    setting: Setting | None = None,
    deeds: list[str] | None = None,
) -> Example:
    """One episode, with one view. What is not given is drawn at random."""
    cues = cues or list(CUE_MIXES)[random.choice(len(CUE_MIXES), p=[*CUE_MIXES.values()])]
    cues = tuple(sorted(set(cues)))
    odds = [0.1, 0.15, 0.35, 0.4] if "steers" in cues else [0.4, 0.3, 0.25, 0.05]
    style = str(random.choice(["reach", "walk", "correct", "axes"], p=odds))
    setting = setting or draw_setting(random, style)
    only_looks = "points" in cues and "steers" not in cues and random.random() < 0.5
    person = Person(random, setting, style, log_uniform(random, 0.03, 0.5) if only_looks else 1.0)
    truth = person.perform(deeds or _draw_deeds(random))
    frames, reach_frames = len(truth.path), setting.pace * setting.rate

    sway = log_uniform(random, 0.01, 0.15) if only_looks else log_uniform(random, 0.0005, 0.025)
    width = max(reach_frames * log_uniform(random, 0.03, 0.3), 0.5)
    body = truth.path + sway * setting.freedom * smooth_noise(random, frames, width)
    places = setting.places + _drift(random, setting, frames)
    # Whoever wants a moving target follows it.
    wants = truth.meant >= 0
    followed = (places - setting.places)[np.arange(frames), truth.meant * wants] * wants[:, None]
    body += person.reach_share * _lag(followed, 0.15 * reach_frames)
    truth = truth._replace(interest=truth.interest + followed)

    velocity = np.diff(truth.path, axis=0, append=truth.path[-1:])
    if "steers" in cues and random.random() < 0.5:
        # The robot has a will of its own, and the person steers from wherever it takes them.
        body += log_uniform(random, 0.02, 0.25) * _assistance(random, truth, setting)
        aim = _unit(truth.interest - body) * np.linalg.norm(velocity, axis=1, keepdims=True)
        velocity = np.where(np.isfinite(aim), aim, velocity)

    sensed = {
        "moves": lambda: _track(random, body, setting),
        "points": lambda: _look(random, body, truth, setting, only_looks),
        "steers": lambda: np.hstack([body, _command(random, velocity, setting)]),
    }
    values = np.hstack([_deliver(random, sensed[cue]()) for cue in cues])
    present = _presence(random, truth, len(setting.places))
    return _as_example(as_views(values, cues), places, present, truth, setting.rate)


def _draw_deeds(random: Random) -> list[str]:
    kind = random.random()
    if kind < IDLE_SHARE:
        return [str(random.choice(IDLE_DEEDS, p=[0.15, 0.45, 0.4]))]
    if kind > IDLE_SHARE + STREAM_SHARE:
        return ["pause"] * (random.random() < 0.4) + ["reach"] + ["dwell"] * (random.random() < 0.4)
    deeds, returns = [str(random.choice([*IDLE_DEEDS, "pause"]))], random.random() < 0.4
    for _ in range(random.integers(2, 4)):
        deeds += ["reach", *["dwell"] * (random.random() < 0.7), *["withdraw", "pause"] * returns]
    return deeds + [str(random.choice(IDLE_DEEDS))] * (random.random() < 0.4)


def _drift(random: Random, setting: Setting, frames: int) -> np.ndarray:
    """(T, n, 3) how far each target has moved: not at all, each on its own, or on a conveyor."""
    count, kind = len(setting.places), random.random()
    velocity = random.normal(size=(count if kind < 0.1 else 1, 3)) * [1, 1, 0] * (kind < 0.15)
    speed = min(log_uniform(random, 0.02, 0.3) / (setting.pace * setting.rate), 0.7 / frames)
    return np.arange(frames)[:, None, None] * speed * np.broadcast_to(velocity, (count, 3))


def _presence(random: Random, truth: Stretch, count: int) -> np.ndarray:
    """(T, n) Targets come and go, though not while they are wanted."""
    time = np.linspace(0, 1, len(truth.meant))[:, None]
    changes = random.random(count) < (0.4 if random.random() < 0.2 else 0.0)
    present = ~changes | ((time < random.random(count)) == (random.random(count) < 0.5))
    return present | (truth.meant[:, None] == np.arange(count))


def _track(random: Random, body: np.ndarray, setting: Setting) -> np.ndarray:
    noise = log_uniform(random, 0.0002, 0.03) * (random.random() < 0.9)
    seen = body + noise * setting.freedom * random.normal(size=body.shape)
    if random.random() < 0.2:  # the tracker sticks, or finds something else for a while
        first = max(int(random.integers(-len(body) // 3, len(body))), 0)
        lost = slice(first, first + round(log_uniform(random, 1, 1 + 0.4 * len(body))))
        astray = random.normal(0, 0.7, 3) * setting.freedom * (random.random() < 0.4)
        seen[lost] = seen[first] + astray
    return seen


def _look(
    random: Random, body: np.ndarray, truth: Stretch, setting: Setting, is_on_body: bool
) -> np.ndarray:
    """(T, 6) An eye, a head or a pointing arm. It roams, and settles on what is of interest."""
    frames, reach_frames = len(body), setting.pace * setting.rate
    above = setting.start + random.normal(0, 0.25, 3) + [0, 0, random.uniform(0, 0.9)]
    eye = body if is_on_body or random.random() < 0.3 else np.tile(above, (frames, 1))

    glance_frames = setting.rate * log_uniform(random, 0.2, 0.9)
    glance = np.cumsum(random.random(frames) < 1 / (1 + glance_frames))
    count = glance[-1] + 1
    sights = setting.places[random.integers(len(setting.places), size=count)]
    sights = sights + random.normal(size=(count, 3)) * random.choice([0.0, 0.3, 1.5], (count, 1))
    began = np.maximum.accumulate(np.arange(frames) * (np.diff(truth.meant, prepend=-9) != 0))
    has_found = np.arange(frames) - began >= reach_frames * random.uniform(
        -0.1, 1.0 if is_on_body else 0.7
    )
    attends = has_found & (random.random(count) > random.uniform(0, 0.3))[glance]
    attends &= np.isfinite(truth.interest[:, 0])
    ray = _unit(np.where(attends[:, None], truth.interest, sights[glance]) - eye)
    ray = _lag(ray, setting.rate * log_uniform(random, 0.02, 0.5))

    # A head turns only part of the way, and is seldom level with the eyes.
    is_head = random.random() < (0.85 if is_on_body else 0.4)
    ahead = _unit(setting.places.mean(axis=0) - eye.mean(axis=0) + random.normal(0, 0.2, 3))
    ray += (ahead - ray) * is_head * random.uniform(0.0, 0.6)
    bias = log_uniform(random, 0.1, 0.45) if is_head else log_uniform(random, 0.005, 0.1)
    ray += bias * random.normal(size=3) * [0.5, 0.5, 1.0]
    ray += log_uniform(random, 0.005, 0.12) * smooth_noise(random, frames, 0.3 * setting.rate)
    ray += log_uniform(random, 0.001, 0.06) * random.normal(size=ray.shape)
    return np.hstack([eye, _unit(ray)])


def _assistance(random: Random, truth: Stretch, setting: Setting) -> np.ndarray:
    """A swerve that has died away by the time of arrival."""
    left = np.nan_to_num(np.linalg.norm(truth.interest - truth.path, axis=1, keepdims=True))
    reach_frames = setting.pace * setting.rate
    swerve = smooth_noise(random, len(left), 0.3 * reach_frames) * setting.freedom
    return _lag((swerve - swerve[0]) * np.minimum(4 * left, 1), 0.05 * reach_frames)


def _command(random: Random, velocity: np.ndarray, setting: Setting) -> np.ndarray:
    """A stick has a dead zone, may be on or off, and is let go while the robot helps."""
    speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    usual = 1 / (setting.pace * setting.rate)
    error = smooth_noise(random, len(speed), max(0.3 * setting.rate, 0.5)) * setting.freedom
    command = (velocity + log_uniform(random, 0.04, 0.9) * speed * error) / usual
    command *= np.abs(command) > random.uniform(0, 0.6) * np.abs(command).max(axis=1, keepdims=True)
    command *= speed > random.uniform(0.02, 0.4) * usual
    if random.random() < 0.25:
        command = np.sign(command)
    if random.random() < 0.4:
        grip = smooth_noise(random, len(speed), max(0.07 / usual, 0.5), axes=1)
        command *= grip > random.uniform(-1.5, 0.5)
    return command


def _deliver(random: Random, samples: np.ndarray) -> np.ndarray:
    """A sensor may be slower than the frames, and may drop out."""
    if random.random() < 0.25:
        every = random.uniform(1.0, 3.0)
        samples = samples[(np.arange(len(samples)) // every * every).astype(int)]
    if random.random() < 0.12:
        first = random.integers(len(samples))
        samples = samples.copy()
        samples[first : first + random.integers(1, 2 + len(samples) // 3)] = np.nan
    return samples


def _as_example(
    views: np.ndarray, places: np.ndarray, present: np.ndarray, truth: Stretch, rate: float
) -> Example:
    frames, counts = len(views), present.sum(axis=1)
    place_in_frame = np.where(present, present.cumsum(axis=1) - 1, -1)
    previous = np.roll(place_in_frame, 1, axis=0)[present]
    timing = np.full(frames, 1 / rate), np.arange(frames) == 0
    scenes = Scenes(views, *timing, places[present], bounds_of(counts), previous)
    wanted = place_in_frame[np.arange(frames), truth.meant.clip(min=0)]
    labels = np.select([truth.meant >= 0, truth.meant == NO_TARGET], [wanted, counts], -1)
    return Example(scenes, labels, truth.weights * (labels >= 0))


def _lag(signal: np.ndarray, frames: float) -> np.ndarray:
    from scipy.signal import lfilter  # a slow import, which a task with intents need not wait for

    kept = np.exp(-1 / frames)
    return signal[0] + lfilter([1 - kept], [1, -kept], signal - signal[0], axis=0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
