"""Public names, signatures and options change only on purpose, and the reference follows them."""

import pytest

from public_surface import REFERENCE, SNAPSHOT, entries_of, public_modules, reference, snapshot

ADVICE = "if the change is meant, install the package and run: python tests/public_surface.py"


def test_the_public_surface_is_the_recorded_one():
    assert snapshot().splitlines() == SNAPSHOT.read_text("utf-8").splitlines(), ADVICE


def test_the_reference_is_that_of_the_present_docstrings():
    assert reference().splitlines() == REFERENCE.read_text("utf-8").splitlines(), ADVICE


@pytest.mark.parametrize("module", public_modules(), ids=lambda module: module.__name__)
def test_every_public_function_and_class_has_a_docstring(module):
    entries = [entry for entry in entries_of(module) if callable(getattr(module, entry.name))]
    assert [entry.name for entry in entries if not entry.doc] == []
