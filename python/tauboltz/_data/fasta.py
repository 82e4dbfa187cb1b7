"""Read an alignment in FASTA, A2M or A3M form as integer codes."""

import string
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np

from tauboltz._data.files import Contents, Request
from tauboltz._types import Array

PROTEIN, DNA, RNA = "-ACDEFGHIKLMNPQRSTVWY", "-ACGT", "-ACGU"
ALPHABETS = {"protein": PROTEIN, "dna": DNA, "rna": RNA}
# IUPAC's letters for residues that are uncertain or rare.
UNCERTAIN = {PROTEIN: "BJOUXZ", DNA: "BDHKMNRSVWXY", RNA: "BDHKMNRSVWXY"}
SYNONYMS = {DNA: {"U": "T"}, RNA: {"T": "U"}}
INSERTED = string.ascii_lowercase + "."
WITHOUT_INSERTED = str.maketrans("", "", INSERTED)
UNKNOWN, INVALID = 254, 255


class Record(NamedTuple):
    """A sequence, and the line of its header."""

    name: str
    line: int
    letters: str

    def __str__(self) -> str:
        return f"record {self.name!r:.60} (line {self.line})"


def read_fasta(request: Request) -> Contents:
    """Read aligned sequences; a letter's code is its place in the alphabet."""
    records = _records(request)
    given = request.alphabet and ALPHABETS.get(request.alphabet.lower(), request.alphabet)
    insertions = request.insertions
    if insertions is None and {".a2m", ".a3m"} & set(request.path.suffixes):
        insertions = "drop"
    if insertions is None and given and set(given) & set(INSERTED):
        insertions = "keep"
    if insertions == "drop" or (insertions is None and _has_insertions(records)):
        records = [r._replace(letters=r.letters.translate(WITHOUT_INSERTED)) for r in records]
    length = Counter(len(record.letters) for record in records).most_common(1)[0][0]
    for record in records:
        if len(record.letters) != length:
            usual = next(other for other in records if len(other.letters) == length)
            raise ValueError(
                f"{record} has {len(record.letters)} positions, but {usual} has {length}; "
                "align the sequences first"
            )
    letters = _grid(records)
    alphabet = given or _guess_alphabet(letters)
    codes = _code_table(alphabet)[letters]
    if (codes == INVALID).any():
        row, column = np.argwhere(codes == INVALID)[0]
        raise ValueError(
            f"{records[row]} has {records[row].letters[column]!r} at position {column + 1}, "
            f"which is not in the alphabet {alphabet}; correct it or pass alphabet="
        )
    unknown = codes == UNKNOWN
    if unknown.any() and request.marginalize:
        codes = np.where(unknown, np.float32("nan"), codes)
    elif unknown.any():
        codes[unknown] = alphabet.index("-")
        row, column = np.argwhere(unknown)[0]
        warnings.warn(
            f"{request.path}: uncertain letters are read as gaps ({unknown.sum():,} in all, first "
            f"{records[row].letters[column]!r} in {records[row]}); "
            "missing='marginalize' sums them out instead",
            stacklevel=3,
        )
    return Contents(codes, ids=np.array([record.name for record in records]), alphabet=alphabet)


def _records(request: Request) -> list[Record]:
    found: list[tuple[str, int, list[str]]] = []
    with request.open_text() as lines:
        for number, line in enumerate(map(str.strip, lines), 1):
            if line.startswith(">"):
                found.append(("".join(line.lstrip(">").split()[:1]), number, []))
            elif line[:1] not in "#;":
                found[-1][2].extend(line.split())
    # A closing star marks the stop codon.
    return [Record(name, line, "".join(parts).removesuffix("*")) for name, line, parts in found]


def _grid(records: list[Record]) -> Array:
    text = "".join(record.letters for record in records).encode("ascii", "replace")
    return np.frombuffer(text, np.uint8).reshape(len(records), len(records[0].letters))


def _has_insertions(records: list[Record]) -> bool:
    """Whether lower case and dots mark insertions, or are just other ways to write letters."""
    whole = Counter(len(record.letters) for record in records)
    matched = Counter(len(record.letters.translate(WITHOUT_INSERTED)) for record in records)
    if 0 in matched:
        return False
    if len(whole) > 1:
        return max(matched.values()) > max(whole.values())
    if len(matched) > 1 or matched == whole:
        return False
    letters = _grid(records)
    lower, dots = (letters >= ord("a")) & (letters <= ord("z")), letters == ord(".")
    inserted = lower | dots
    if (inserted != inserted[0]).any():
        return False
    if not lower.any():
        return bool((letters == ord("-")).any())
    if (lower.any(axis=0) & dots.any(axis=0)).any():
        return True
    raise ValueError(
        f"every record is in lower case at position {lower[0].argmax() + 1}, which "
        "may mark an insertion or a masked residue; pass insertions='drop' or insertions='keep'"
    )


def _guess_alphabet(letters: Array) -> str:
    counts: Counter[str] = Counter()
    for letter in string.ascii_letters:
        counts[letter.upper()] += int(np.count_nonzero(letters == ord(letter)))
    if counts.total() == 0 or sum(counts[base] for base in "ACGTUN") < 0.9 * counts.total():
        return PROTEIN
    if any(counts[letter] for letter in "EFILPQ"):
        return PROTEIN
    return RNA if counts["U"] > counts["T"] else DNA


def _code_table(alphabet: str) -> Array:
    if not alphabet.isascii():
        raise ValueError(f"alphabet must be made of ASCII characters, not {alphabet!r}")
    codes = {letter: code for code, letter in enumerate(alphabet)}
    others = dict.fromkeys(UNCERTAIN.get(alphabet, ""), UNKNOWN)
    for letter, same in {".": "-", "~": "-", **SYNONYMS.get(alphabet, {})}.items():
        others[letter] = codes.get(same, INVALID)
    codes = others | codes
    table = np.full(256, INVALID, np.uint8)
    for letter, code in ({letter.swapcase(): codes[letter] for letter in codes} | codes).items():
        table[ord(letter)] = code
    return table
