"""The axes that a plot draws on."""

from typing import TYPE_CHECKING, cast

from tauboltz import _checks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes(ax: "Axes | None") -> "Axes":
    """Return the given axes, or those of a new figure."""
    return ax or cast(
        "Axes", _checks.require("matplotlib.pyplot", "plot").subplots(layout="tight")[1]
    )
