"""Telling our robot's labels, episode ends and outcomes from another's in the same bag."""

from collections import defaultdict
from collections.abc import Collection

from qmind_ros.bags.reader import Bag
from qmind_ros.sensing.names import absolute


def hide_other_robots(bag: Bag, inputs: Collection[str]) -> None:
    """Drop their topics of our types from `bag.topics`. `inputs` are the topics that we read."""
    by_type, names = defaultdict(list), {absolute(name) for name in bag.topics}
    for name, topic in bag.topics.items():
        if topic.type.startswith("qmind_ros/") and topic.count:
            by_type[topic.type].append(name)
    ours = [absolute(name) for name in inputs]
    for topics in by_type.values():
        roots = {name: _root(name) for name in topics}
        own = [root for root in roots.values() if any(t.startswith(f"{root}/") for t in ours)]
        for name, root in roots.items():
            twins = {f"{root}/{tail}" for topic in ours for tail in _tails(topic)}
            is_foreign = root != max(own, key=len) if own else bool(twins & names)
            if is_foreign or (not own and len(set(roots.values())) > 1):
                del bag.topics[name]
                bag.warnings.append(
                    f"{bag.path}: {name} is left out, as it is not in the inputs' namespace."
                )


def _root(topic: str) -> str:
    """The robot's namespace: /robot_1 for /robot_1/qmind/label."""
    return absolute(topic).rpartition("/")[0].removesuffix("/qmind")


def _tails(topic: str) -> list[str]:
    parts = topic.split("/")
    return ["/".join(parts[start:]) for start in range(1, len(parts))]
