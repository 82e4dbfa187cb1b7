"""The directions along which the default optimizer shortens its steps."""

import numpy as np

from tauboltz import _engine
from tauboltz._context import Context
from tauboltz._models.encoding import Encoded
from tauboltz._types import Floats

MOST_AXES, SPARE_AXES, POWER_ITERATIONS = 32, 8, 3
# Along an axis with more variance than this, in units of one site's most, a gradient is cut in
# proportion. Independent sites have at most 1.
UNDAMPED_VARIANCE = 4.0
MOST_VALUES = 2**23


def leading_axes(engine: _engine.Model, data: Encoded, context: Context) -> tuple[Floats, Floats]:
    """Return the data's principal axes that need damping, and the factor for each."""
    width, generator = len(engine.blocks()["visible_bias"]), context.generator()
    anchors = data.anchors(generator, min(max(MOST_VALUES // width, 64), 1024))
    rows = _engine.unit_means(engine, anchors, context.local_call())[:, :width]
    rows -= rows.mean(axis=0)
    # The iteration is on mixtures of rows, which stay small however wide the data is.
    mixtures = generator.standard_normal((len(rows), MOST_AXES + SPARE_AXES), np.float32)
    for _ in range(POWER_ITERATIONS):
        mixtures = np.linalg.qr(rows @ (rows.T @ mixtures))[0]
    axes = mixtures.T @ rows
    squares, turn = np.linalg.eigh(axes @ axes.T)
    squares, turn = squares[::-1][:MOST_AXES], turn.T[::-1]
    site_variance = 0.25 if data.sites.kind in ("binary", "potts") else 1
    excess = squares / (len(rows) * site_variance * UNDAMPED_VARIANCE)
    count = np.count_nonzero(excess > 1)
    return (turn[:count] / np.sqrt(squares[:count, None])) @ axes, 1 / excess[:count]
