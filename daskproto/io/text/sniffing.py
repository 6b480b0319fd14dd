"""Finding how a text file separates its fields."""

import csv
import os
import re
from dataclasses import replace
from itertools import chain, islice

from fsspec import AbstractFileSystem

from ...errors import Message, Option
from ..formats import refuse_foreign
from ..headers import MOST_SEARCHED_ROWS, TOP_ROWS, FileDialect
from ..row_guesses import is_value
from .splitting import TextFile
from .unpacking import unpacked

# Ties go to the earlier, since with decimal commas every row has its commas too.
SEPARATORS = "\t;,|"
# Enough to hold the signature of any other format.
HEAD_BYTES = 512
# Of each line. That shows its separators, and keeps a file of huge lines quick to sniff.
MOST_SNIFFED_CHARACTERS = 2**16
# Text has none of the bytes 0 to 8. Of random bytes, 3.5% are those.
MOST_CONTROL_SHARE = 0.02

# Encodings whose first bytes hold zeros. They are named in a refusal, and never assumed.
WIDE_ENCODINGS = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "utf-32",  # a byte-order mark
    rb"\xff\xfe|\xfe\xff": "utf-16",  # the same
    rb"([^\0]\0){4}": "utf-16-le",  # no mark, but four Latin letters
    rb"(\0[^\0]){4}": "utf-16-be",
}

# Excel's first line `sep=;`, which another spreadsheet may have quoted or padded: `"sep=;",,`.
SEP_LINE = r'"?sep=([\t -~])"?[,;]*[\r\n]'
# A field in quotes, such as `"Smith, J."`. It starts a line, or follows a space or a possible separator.
QUOTED_FIELD = r'(?<![^\t;,| \r\n])(?:"[^"]*")+'


def check_text(file: TextFile) -> None:
    """Refuse a file whose first bytes are no text in its encoding."""
    with unpacked(file.fs, file.path) as stream:
        head = stream.read(HEAD_BYTES)
    refuse_foreign(file.path, head)
    if re.match("utf.?(16|32)", file.encoding or "", re.IGNORECASE):  # zeros are then expected
        return
    for start, encoding in WIDE_ENCODINGS.items():
        if re.match(start, head):
            problem = f"{file.path} is not {file.encoding or 'UTF-8'} text."
            raise ValueError(
                Message(problem, " Pass ", Option("encoding", encoding), ", which it begins like.")
            )
    n_control_bytes = len(re.findall(rb"[\0-\x08]", head))
    if n_control_bytes > MOST_CONTROL_SHARE * len(head):
        raise ValueError(f"{file.path} is neither text, nor named as a format that daskproto reads.")


def sniff(fs: AbstractFileSystem, path: str, dialect: FileDialect) -> tuple[TextFile, FileDialect]:
    """Give the file with its separator, and a dialect that skips Excel's `sep=` line."""
    file = TextFile(fs=fs, path=path, encoding=dialect.encoding)
    check_text(file)
    kept = (line for number, line in enumerate(file.lines()) if number not in dialect.skipped)
    searched = islice(kept, MOST_SEARCHED_ROWS)
    first_line = next(searched, "")
    filled = (line for line in chain([first_line], searched) if line.strip())
    top = "".join(line[:MOST_SNIFFED_CHARACTERS] for line in islice(filled, TOP_ROWS))
    lines = lines_outside_quotes(top)

    announced = re.match(SEP_LINE, first_line)
    if dialect.sep:
        sep = dialect.sep
    elif announced:
        sep = announced[1]
    else:
        sep = sniff_separator(path, lines)
    if announced:
        dialect = replace(dialect, skiprows=[0, *dialect.skipped])
    return replace(file, sep=sep, spaced=is_spaced(lines, sep)), dialect


def lines_outside_quotes(text: str) -> list[str]:
    """Give the lines that are not blank, with each quoted field cut down to one quote."""
    unquoted = re.sub(QUOTED_FIELD, '"', text)
    return [line for line in re.split("[\r\n]", unquoted) if line.strip()]


def is_spaced(lines: list[str], sep: str) -> bool:
    """Tell whether a space follows the separators, but for those before an empty or quoted field."""
    if sep == " ":
        return False
    rows = lines[1:] if len(lines) > 1 else lines  # a header may be written otherwise
    body = "\n".join(rows)
    separator = re.escape(sep)
    unspaced_field = rf'{separator}[^{separator} "\n]'
    return f"{sep} " in body and not re.search(unspaced_field, body)


def sniff_separator(path: str, lines: list[str]) -> str:
    # The sniffer sees separators only: apostrophes and titles would mislead it.
    separators_by_line = [re.sub(f"[^{SEPARATORS}]+", "", line) for line in lines]
    sample = "\n".join(separators for separators in separators_by_line if separators)
    if not sample:  # one column, so any separator will do
        refuse_spaces(path, lines)
        return "\t" if ".tsv" in os.path.basename(path).lower() else ","
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(sample, SEPARATORS).delimiter
    except csv.Error:  # uneven rows: parsing will name the first of them
        return max(SEPARATORS, key=lambda sep: sum(sep in line for line in lines))


def refuse_spaces(path: str, lines: list[str]) -> None:
    """Refuse lines such as `1 2`, but not `New York`: all have as many words, and the last holds a value."""
    words_by_line = [line.split() for line in lines]
    if len({len(words) for words in words_by_line}) != 1:
        return
    last_words = words_by_line[-1]
    if len(last_words) > 1 and any(is_value(word) for word in last_words):
        raise ValueError(
            Message(
                f"{os.path.basename(path)} seems to separate its fields with spaces. Pass ",
                Option("sep", " "),
                ", or ",
                Option("sep", ","),
                " if it has one column.",
            )
        )
