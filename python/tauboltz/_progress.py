"""The progress bar of an evaluation, which appears only if there is something to wait for."""

import contextlib
from collections.abc import Callable, Iterator

from tqdm.auto import tqdm

DELAY_SECONDS = 1.5
WITH_TOTAL = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"
WITHOUT_TOTAL = "{desc}: {n_fmt} sweeps [{elapsed}]"


def check_progress(progress: object) -> bool | None:
    """Return the `progress` argument, if it is one."""
    if progress not in (None, True, False):
        raise TypeError(f"progress must be True, False or None, not {progress!r}")
    return None if progress is None else bool(progress)


def ignore(amount: float) -> None:
    """Stand in for a bar."""


@contextlib.contextmanager
def bar(shown: bool | None, task: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes what has just been done: `ignore`, if nothing is shown.

    With `shown=None`, the bar is for a terminal or a notebook only.
    """
    if shown is False:
        yield ignore
        return
    with tqdm(
        desc=task,
        total=total,
        disable=None if shown is None else False,
        delay=0 if shown else DELAY_SECONDS,
        leave=False,
        miniters=0,
        unit_scale=True,
        dynamic_ncols=True,
        bar_format=WITHOUT_TOTAL if total is None else WITH_TOTAL,
    ) as shown_bar:

        def advance(amount: float) -> None:
            shown_bar.update(amount if total is None else min(amount, total - shown_bar.n))

        yield ignore if shown_bar.disable else advance
