"""A target network from named arrays. What comes back is safe to give to the kernels."""

from qmind_ros.belief.parameters import POWERS
from qmind_ros.belief.targets.parameters import CUE_WIDTHS, FEATURES, SIGNALS, TargetNetwork
from qmind_ros.model.archive import Arrays, require
from qmind_ros.sensing.layout import Layout, Part


def network_kinds(network: TargetNetwork) -> dict[str, str]:
    return {"encoder": "geometry", "evidence": "shared network", "filter": network.kind}


def network_from_arrays(
    arrays: Arrays, kinds: dict[str, str], layout: Layout, cues: tuple[str, ...]
) -> TargetNetwork:
    parts = [(Part("cue", cue, CUE_WIDTHS[cue]),) for cue in cues]
    require([each.parts for each in layout.inputs] == parts, "its cues are not those of its task")
    first = arrays.take("first_layer", (None, FEATURES))
    second = arrays.take("second_layer", (None, len(first)))
    network = TargetNetwork(
        first,
        second,
        arrays.take("output_layer", (1 + SIGNALS, len(second))),
        arrays.take("coupling", (SIGNALS, SIGNALS)),
        float(arrays.take("memory_seconds", (), 1e-6)),
        float(arrays.take("coherence_seconds", (), 0)),
        float(arrays.take("power", (), *POWERS)),
    )
    require(network_kinds(network) == kinds, "its parts are not of the kinds that it names")
    return network
