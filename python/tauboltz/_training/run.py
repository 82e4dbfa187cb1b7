"""The outer loop of training. It feeds the engine about a tenth of a second's work at a time."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tauboltz import _engine, _optimizers, _storage
from tauboltz._context import Context
from tauboltz._errors import DivergenceError
from tauboltz._models import Model
from tauboltz._models.encoding import Encoded
from tauboltz._training import balancing, damping, watchdog
from tauboltz._training.checkpoint import Checkpoint, Snapshot
from tauboltz._training.history import History, Status
from tauboltz._training.progress import Progress
from tauboltz._training.settings import Settings
from tauboltz._training.signals import Signals, stop_for
from tauboltz._training.validation import Validation
from tauboltz._training.watchdog import Watchdog

SLICE_SECONDS = 0.1
SLICE_BYTES = 2**22
RATE_AFTER_FALL = 0.5

Callback = Callable[[Status], object]


@dataclass
class Run:
    """One call of `train`."""

    model: Model
    data: Encoded
    settings: Settings
    context: Context
    engine: _engine.Model
    trainer: _engine.Trainer
    validation: Validation | None
    callbacks: Sequence[Callback]
    checkpoint: Checkpoint | None
    checkpoint_every: float
    snapshot: Snapshot
    watchdog: Watchdog
    signals: Signals = field(default_factory=Signals)

    def __post_init__(self) -> None:
        self.history: History = self.snapshot.history
        seed = self.snapshot.seed + 0x9E3779B97F4A7C15 * self.snapshot.earlier_calls
        self.context.seed = seed % 2**64
        self._is_alone = self.context.cluster.size == 1
        # Ranks must finish an update together, so only a lone process abandons one.
        signals, is_alone = self.signals, self._is_alone  # The engine would keep `self` for ever.
        self._call = self.context.call(lambda: is_alone and signals.received != 0)
        self._slice = 16
        self._saved_at = time.monotonic()
        # The weights of a batch add up to 1 on average, so a small or light one takes a small step.
        self._weights = (self.data.weights * self.settings.n_batches).astype(np.float32)
        self._calls_back = any(self.context.cluster.gather(bool(self.callbacks)))

    def set_up(self) -> None:
        """Put the model, the anchor rows and any saved state into the engine."""
        self.model._push(self.engine)
        self.trainer.set_rule(self.settings.l1, self.settings.l2, self.settings.centered)
        anchors = self.data.anchors(self.context.generator())
        self.trainer.set_anchors(anchors, self.context.local_call())
        if self.settings.is_damped:
            own = Context(self.context.seed, self.context.n_threads)
            found = damping.leading_axes(self.engine, self.data, own)
            self.trainer.set_damping(*self.context.cluster.broadcast(found))
        else:
            self.trainer.clear_damping()
        if self.settings.is_default:
            self._unused_trainer = self.trainer.save(self._call)
            self.snapshot.good = self.snapshot.good or self.model.copy()._arrays
        if self.checkpoint and self.snapshot.trainer:
            with _storage.damage(self.checkpoint.path):
                self.trainer.load(self.snapshot.trainer)
        if self.validation:
            self.validation.best = dict(self.snapshot.best)

    def finish(self, shown: bool | None) -> None:
        """Train to the end, or until told to stop. Whatever happens, the model is up to date."""
        with self.signals.held(with_sigterm=self.checkpoint is not None):
            with contextlib.closing(Progress(shown, self.settings, self.history)) as progress:
                self._train(progress)
            # No rank leaves before the file is whole: a launcher may then kill the others.
            if number := max(self.context.cluster.gather(self.signals.received)):
                raise stop_for(number)
            self.model._assign(self.validation.best if self.validation else {})
            if balancing.is_due(self):
                balancing.balance(self, shown)

    def _train(self, progress: Progress) -> None:
        self._save()  # A path that cannot be written should fail now, not in an hour.
        try:
            self._loop(progress)
        except _engine.Diverged as error:
            raise DivergenceError(
                f"training diverged at update {len(self.history) + 1:,}: {error}. The model "
                "has its last finite parameters; lower the learning rate"
            ) from None
        except (KeyboardInterrupt, SystemExit):
            if self._is_alone:
                self._save()
            raise
        finally:
            self.model._pull(self.engine)
        self._save()

    def _loop(self, progress: Progress) -> None:
        """Go on to the end of the run, or to a signal on any rank."""
        while True:
            self._watch()
            if self._close_epoch() or len(self.history) >= self.settings.n_updates:
                return
            is_due = time.monotonic() - self._saved_at >= self.checkpoint_every
            wishes = self.context.cluster.gather((self.signals.received, is_due))
            if any(received for received, _ in wishes):
                return
            if wishes[0][1]:
                self._save()
            progress.advance(self._advance())

    def _watch(self) -> None:
        """Every so often in default training, go back if the model has fallen."""
        done, snapshot = len(self.history), self.snapshot
        is_due = done % watchdog.PERIOD == 0 or done == self.settings.n_updates
        if not (self.settings.is_default and is_due and done > snapshot.watched_updates):
            return
        self.model._pull(self.engine)
        if self.watchdog.fall(self.model, done):
            self.model._assign(snapshot.good)
            self.model._push(self.engine)
            # The chains and the moments led to the fall, so they start afresh.
            self.trainer.load({**self._unused_trainer, "updates": np.array([float(done)])})
            self.history.rollbacks.append(done)
        else:
            snapshot.good = self.model.copy()._arrays
        snapshot.watched_updates, snapshot.allowance = done, self.watchdog.memory.allowance

    def _interval(self) -> int:
        """Return the epochs between returns to the model in Python."""
        if self._calls_back:
            return 1
        n_epochs = self.settings.n_epochs
        return self.validation.interval(n_epochs) if self.validation else n_epochs

    def _advance(self) -> int:
        """Make some updates, and return how many."""
        settings, data, done = self.settings, self.data, len(self.history)
        stretch = self._interval() * settings.n_batches
        batch_bytes = (data.bytes_per_row + 32) * data.n_rows // settings.n_batches
        count = min(self._slice, stretch - done % stretch, settings.n_updates - done)
        if settings.is_default:
            count = min(count, watchdog.PERIOD - done % watchdog.PERIOD)
        count = max(min(count, SLICE_BYTES // batch_bytes), 1)

        began = time.perf_counter()
        rows, bounds = _engine.batch_rows(data.n_rows, settings.n_batches, done, count, self._call)
        weights = self._weights[rows]
        owners, held = data.locate(rows)
        rates = _optimizers.rates(settings.optimizer.learning_rate, done, count, settings.n_updates)
        rates = rates * RATE_AFTER_FALL ** len(self.history.rollbacks)
        table = data.table(held)
        before = (self.history._records[-1, -1] if done else 0) + time.perf_counter() - began
        try:
            self.trainer.train(table, bounds, weights, owners, rates, SLICE_SECONDS, self._call)
        except _engine.Interrupted:
            pass
        finally:
            records = self.trainer.take_records()
            records[:, -1] += before
            self.history._extend(records)
            if len(records):
                self.snapshot.balanced, self.snapshot.rounds = {}, []
        made = len(records)
        self._slice = max(4 * made, self._slice) if made == count else made + 1
        return made

    def _close_epoch(self) -> bool:
        """Validate and call back, if an epoch has just ended. Return whether to stop."""
        epoch, rest = divmod(len(self.history), self.settings.n_batches)
        validation, n_epochs = self.validation, self.settings.n_epochs
        stops = False
        if rest == 0 and epoch > self.snapshot.closed_epochs:
            is_scored = validation is not None and validation.is_due(self.history, epoch, n_epochs)
            if self._calls_back or is_scored:
                self.model._pull(self.engine)
            with self.signals.immediate(self._is_alone):
                if validation and is_scored:
                    validation.score(self.history, epoch)
                status = Status(self.model, epoch, len(self.history), self.history)
                answers = [callback(status) for callback in self.callbacks]
            if self._calls_back:
                self.model._follow_first_rank(self.context.cluster)
                self.model._push(self.engine)
                stops = any(isinstance(a, bool | np.bool_) and a for a in answers)
                stops = any(self.context.cluster.gather(stops))
            self.snapshot.closed_epochs = epoch
        return stops or (validation is not None and validation.is_exhausted(self.history))

    def _save(self) -> None:
        if self.checkpoint is not None:
            self.model._pull(self.engine)
            self.snapshot.trained = self.model.copy()._arrays
            self.snapshot.trainer = self.trainer.save(self._call)
            self.snapshot.best = self.validation.best if self.validation else {}
        self.write()

    def write(self) -> None:
        """Put the snapshot into the checkpoint, if there is one."""
        if self.checkpoint is not None:
            self.checkpoint.write(self.snapshot)
        self._saved_at = time.monotonic()
