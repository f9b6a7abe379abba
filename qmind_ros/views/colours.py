"""One colour for each intent, the same in rviz, the terminal and the report."""

from qmind_ros.decision.events import ASKING, COMMITTED, STALE, UNFAMILIAR

# Okabe and Ito's colours for colour-blind eyes, without black; then more from Paul Tol's schemes.
_PALETTE = (
    "#E69F00",
    "#56B4E9",
    "#009E73",
    "#F0E442",
    "#CC79A7",
    "#0072B2",
    "#D55E00",
    "#BBBBBB",
    "#44BB99",
    "#FFAABB",
    "#999933",
    "#AA4499",
)
_BANNERS = {
    ASKING: ("#000000", "#FFFFFF"),
    COMMITTED: ("#FFFFFF", "#2457D6"),
    STALE: ("#FFFFFF", "#A32000"),
    UNFAMILIAR: ("#000000", "#F5B942"),
}


def intent_colour(index: int) -> str:
    """The colour, as #RRGGBB, of the intent at this place in the task's list."""
    return _PALETTE[index % len(_PALETTE)]


def state_colours(state: str) -> tuple[str, str]:
    """The ink and the ground of a state's banner. They differ in brightness as well as in hue."""
    return _BANNERS.get(state, ("#FFFFFF", "#2B3038"))
