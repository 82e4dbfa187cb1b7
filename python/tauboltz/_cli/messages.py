"""Puts the library's errors into one line, in the command line's own words."""

import re
import shlex

FLAGS = (
    "threshold|divide_by|binarize|missing|label|weight|id|drop|header|delimiter|decimal|skip_rows|"
    "encoding|key|alphabet|insertions|visible|method|n_states"
)
KEYWORD = re.compile(rf"""(?<![^\s(])({FLAGS})=('[^']*'|"[^"]*"|-?\w+(?:\.\d+)?|)""")
PHRASES = {
    "or divide by ": "or --divide-by ",
    "pass held_out": "pass --held-out",
    "raise n_steps": "raise --steps",
    "raise max_seconds": "raise --max-seconds",
    "UCD(fallback=None) with no max_steps": "--unbiased with no --max-steps",
    "UCD(fallback=None)": "--unbiased",
    "with Exact()": "with --estimator exact",
    "use UCD()": "use --estimator ucd",
    "UCD()": "UCD",
    "the estimator and the optimizer": "--estimator, --optimizer and --learning-rate",
    "with log_likelihood": "with tauboltz evaluate",
}


def flag(name: str, value: object = True) -> str:
    """Write a keyword argument as an option."""
    name = name.removeprefix("n_").replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return " ".join(
        f"--{name} {shlex.quote(f'{each:g}' if isinstance(each, float) else str(each))}"
        for each in (value if isinstance(value, list) else [value])
    )


def in_flags(text: str) -> str:
    """Replace advice such as `pass threshold=127` by `pass --threshold 127`."""

    def replace(match: re.Match[str]) -> str:
        constants = {"True": True, "False": False, "": True}
        return flag(match[1], constants.get(match[2], match[2].strip("'\"")))

    for phrase, replacement in PHRASES.items():
        text = text.replace(phrase, replacement)
    return KEYWORD.sub(replace, re.sub(r"UCD\(budget=(\d+)\)", r"--budget \1", text))


def printable(text: str) -> str:
    """Escape line breaks, and whatever else a terminal would act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def reword(text: str) -> str:
    """Return a message of the library as one line about options."""
    return printable(in_flags(text))


def warning(text: str, has_time_limit: bool) -> str:
    """Return a warning, whose advice names other commands if this one lacks --max-seconds."""
    if not has_time_limit:
        text = text.replace("raise max_", "run tauboltz evaluate or sample, and raise max_")
    return f"warning: {reword(text)}"


def explain(error: BaseException) -> str:
    """Say what stopped the command, and what was kept."""
    if isinstance(error, KeyboardInterrupt | SystemExit):
        cause = "interrupted" if isinstance(error, KeyboardInterrupt) else "terminated"
    elif isinstance(error, OSError) and error.filename:
        cause = f"error: {error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        cause = f"error: out of memory ({error or 'an allocation failed'})"
    elif isinstance(error, ValueError | OSError | ImportError | FloatingPointError):
        cause = f"error: {error}"
    else:
        cause = f"error: {type(error).__name__}: {error}"
    return reword("; ".join([cause, *getattr(error, "__notes__", ())]))
