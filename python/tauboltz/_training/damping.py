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
    rows = _engine.unit_means(engine, anchors, context.local_call())[:, :width].astype(float)
    rows -= rows.mean(axis=0)
    axes = generator.standard_normal((width, MOST_AXES + SPARE_AXES))
    for _ in range(POWER_ITERATIONS):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    _, lengths, turn = np.linalg.svd(rows @ axes, full_matrices=False)
    site_variance = 0.25 if data.sites.kind in ("binary", "potts") else 1
    excess = lengths[:MOST_AXES] ** 2 / (len(rows) * site_variance * UNDAMPED_VARIANCE)
    count = np.count_nonzero(excess > 1)
    return (turn[:count] @ axes.T).astype(np.float32), (1 / excess[:count]).astype(np.float32)
