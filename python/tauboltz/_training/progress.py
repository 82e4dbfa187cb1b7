"""The progress bar, which also says whether the updates are unbiased."""

from tqdm.auto import tqdm

from tauboltz._estimators import Source
from tauboltz._training.history import History
from tauboltz._training.settings import Settings


class Progress:
    """Shown if asked for, and by default on a terminal or in a notebook."""

    def __init__(self, shown: bool | None, settings: Settings, history: History) -> None:
        self._settings, self._history = settings, history
        self._bar = None
        if shown is not False:
            self._bar = tqdm(
                total=settings.n_updates,
                initial=len(history),
                disable=None if shown is None else False,
                dynamic_ncols=True,
                bar_format="{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]",
            )

    def advance(self, count: int) -> None:
        """Show that the history has grown by `count` updates."""
        if self._bar is None or self._bar.disable or count == 0:
            return
        history, settings = self._history, self._settings
        epoch = (len(history) - 1) // settings.n_batches + 1
        self._bar.set_description_str(
            f"epoch {epoch:,}/{settings.n_epochs:,}, {self._note()}", refresh=False
        )
        self._bar.update(count)

    def _note(self) -> str:
        _, _, n_truncated, unbiased, meeting_time, _, source, _ = self._history._records[-1]
        if source == Source.UNCOUPLED:
            return "exact" if unbiased else "biased"
        if source == Source.FALLBACK:
            return "BIASED: fell back to persistent chains"
        if n_truncated:
            return f"BIASED: {n_truncated:.0f} pairs cut off"
        if source == Source.ROUNDS:
            return "unbiased, by annealing"
        return f"unbiased, pairs meet at {meeting_time:.0f}"

    def close(self) -> None:
        """Leave the bar on the screen."""
        if self._bar is not None:
            self._bar.close()
