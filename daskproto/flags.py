"""How the command line spells a parameter, so that advice can be typed as it stands."""

import csv
import io
import shlex
from collections.abc import Iterable, Mapping


def split(text: str) -> list[str]:
    """Take a list apart at its commas. An item with a comma of its own goes in double quotes, as in CSV.

    >>> split('age, "city, state"')
    ['age', 'city, state']
    """
    fields = next(csv.reader([text], skipinitialspace=True), [])
    return [field.strip() for field in fields if field.strip()]


def join(items: Iterable[object]) -> str:
    """Spell a list so that `split` takes it apart again."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(items)
    return line.getvalue()


def flag_name(name: str) -> str:
    if name == "random_state":
        return "--seed"
    if name == "filters":
        return "--where"
    return f"--{name.replace('_', '-')}"


def as_flag(name: str, value: object) -> str:
    """Spell a parameter and its value as they are typed in a shell.

    >>> as_flag("ignore", ["id", "first name"])
    "--ignore 'id,first name'"
    >>> as_flag("dayfirst", False)
    '--no-dayfirst'
    """
    if isinstance(value, bool):
        return flag_name(name if value else f"no_{name}")
    if isinstance(value, dict) and name == "outcome":  # one column, so its commas need no quotes
        ((column, level),) = value.items()
        return as_flag(name, f"{column}={level}")
    if isinstance(value, dict):
        return flags_by_column(name, value)
    text = spell_value(name, value)
    # A shell needs no quotes around these two, but they would look like the sentence's own punctuation.
    word = f"'{text}'" if text in (",", ".") else shlex.quote(text)
    if word.lstrip("'").startswith("-"):  # on its own, -999 could be taken for another flag
        return f"{flag_name(name)}={word}"
    return f"{flag_name(name)} {word}"


def spell_value(name: str, value: object) -> str:
    if value is None:
        return "none"
    if not isinstance(value, list):
        return str(value)
    if name == "skiprows" and len(value) == 1:  # [1] is that row, but 1 would be a count of rows
        return str(value)
    return join(value)


def flags_by_column(name: str, by_column: Mapping[str, Iterable[object]]) -> str:
    """Spell values for each column. Columns that have the same ones share a flag: `--missing a,b=99`."""
    columns_by_values: dict[str, list[str]] = {}
    for column, values in by_column.items():
        text = values if isinstance(values, str) else join(values)
        columns_by_values.setdefault(text, []).append(column)
    flags = [as_flag(name, f"{join(columns)}={text}") for text, columns in columns_by_values.items()]
    return " ".join(flags)
