"""Finding how a text file separates its fields."""

import csv
import os
import re
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from ..formats import refuse_foreign
from ..headers import MOST_SEARCHED_ROWS, TOP_ROWS, VALUE, FileDialect
from .splitting import TextFile
from .unpacking import unpacked

SEPARATORS = "\t;,|"  # ties go to the earlier: with decimal commas, every row has its commas too
# Encodings whose first bytes hold zeros. They are named in a refusal, and never assumed.
WIDE_ENCODINGS = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "utf-32",
    rb"\xff\xfe|\xfe\xff": "utf-16",
    rb"([^\0]\0){4}": "utf-16-le",
    rb"(\0[^\0]){4}": "utf-16-be",
}


def check_text(file: TextFile) -> None:
    with unpacked(file.fs, file.path) as stream:
        head = stream.read(512)
    refuse_foreign(file.path, head)
    if re.match("utf.?(16|32)", file.encoding or "", re.IGNORECASE):
        return
    for start, encoding in WIDE_ENCODINGS.items():
        if re.match(start, head):
            raise ValueError(
                f"{file.path} is not {file.encoding or 'UTF-8'} text. Pass encoding={encoding!r}, "
                "which it begins like."
            )
    if len(re.findall(rb"[\0-\x08]", head)) > len(head) / 50:
        raise ValueError(f"{file.path} is neither text, nor named as a format that daskproto reads.")


def sniff(fs: Any, path: str, dialect: FileDialect) -> tuple[TextFile, FileDialect]:
    """Give the file with its separator, and a dialect that skips Excel's `sep=` line."""
    check_text(file := TextFile(fs, path, dialect.encoding))
    kept = (line for number, line in enumerate(file.lines()) if number not in dialect.skipped)
    searched = islice(kept, MOST_SEARCHED_ROWS)
    first = next(searched, "")
    announced = re.match(r'"?sep=([\t -~])"?[,;]*[\r\n]', first)
    filled = (line for line in chain([first], searched) if line.strip())
    head = "".join(line[: 2**16] for line in islice(filled, TOP_ROWS))
    unquoted = re.sub(r'(?<![^\t;,| \r\n])(?:"[^"]*")+', '"', head)
    lines = [line for line in re.split("[\r\n]", unquoted) if line.strip()]
    sep = dialect.sep or (announced[1] if announced else sniff_separator(path, lines))
    body = "\n".join(lines[1:] or lines)
    spaced = f"{sep} " in body and not re.search(rf'{re.escape(sep)}[^{re.escape(sep)} "\n]', body)
    if announced:
        dialect = replace(dialect, skiprows=[0, *dialect.skipped])
    return file._replace(sep=sep, spaced=spaced and sep != " "), dialect


def sniff_separator(path: str, lines: list[str]) -> str:
    # The sniffer sees separators only: apostrophes and titles would mislead it.
    sample = "\n".join(filter(None, (re.sub(f"[^{SEPARATORS}]+", "", line) for line in lines)))
    if not sample:
        words = [line.split() for line in lines]
        if len(set(map(len, words))) == 1 and sum(bool(VALUE.fullmatch(word)) for word in words[-1]) > (
            len(words[-1]) == 1
        ):
            raise ValueError(
                f"{os.path.basename(path)} seems to separate its fields with spaces. "
                "Pass sep=' ', or sep=',' if it has one column."
            )
        return "\t" if ".tsv" in os.path.basename(path).lower() else ","
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(sample, SEPARATORS).delimiter
    except csv.Error:  # uneven rows: parsing will name the first of them
        return max(SEPARATORS, key=lambda sep: sum(sep in line for line in lines))
