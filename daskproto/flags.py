"""How the command line spells a parameter, so that advice can be typed as it stands."""

import csv
import io
import shlex
from collections.abc import Iterable
from typing import Any


def split(text: str) -> list[str]:
    """Take a list apart at its commas. An item with a comma of its own goes in double quotes, as in CSV."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]


def join(items: Iterable[Any]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(items)
    return line.getvalue()


def flag_name(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def as_flag(name: str, value: Any) -> str:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    if isinstance(value, dict):  # columns that have the same values share a flag
        columns: dict[str, list[str]] = {}
        for column, values in value.items():
            columns.setdefault(values if isinstance(values, str) else join(values), []).append(column)
        return " ".join(as_flag(name, f"{join(names)}={values}") for values, names in columns.items())
    if isinstance(value, list):
        value = str(value) if name == "skiprows" and len(value) == 1 else join(value)
    word = "none" if value is None else str(value)
    word = f"'{word}'" if word in (",", ".") else shlex.quote(word)  # apart from a sentence's own marks
    return f"--{flag}={word}" if word.lstrip("'").startswith("-") else f"--{flag} {word}"
