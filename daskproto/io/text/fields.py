"""Cutting a row of text into fields, as the csv module does.

That module refuses a field of over 128 kB, and its limit can be raised only for the whole process.
"""

import re

QUOTE = '"'


class FieldSplitter:
    """A quote counts only at the start of a field. Within it, a doubled quote stands for one."""

    def __init__(self, sep: str, spaced: bool) -> None:
        self.sep = sep
        self.spaced = spaced
        separator = re.escape(sep)
        spaces = " *+" if spaced else ""
        # The groups are a field's text within quotes, and the rest of it. Nothing is ever matched twice.
        quoted = '"((?:[^"]++|"")*+)"'
        field = f'{spaces}(?:{quoted}|(?!"))([^{separator}]*+)'
        self.one_field = re.compile(f"{field}{separator}")
        self.whole_row = re.compile(f"(?:(?>{field}){separator})*+")

    def ends_in_quotes(self, line: str, starts_in_quotes: bool) -> bool:
        """Tell whether a row goes on past this line of it."""
        if QUOTE not in line:
            return starts_in_quotes
        opening = QUOTE if starts_in_quotes else ""
        return not self.whole_row.fullmatch(opening + line + self.sep)

    def split(self, row: str) -> list[str]:
        """Give the fields of a row whose quotes are all closed. A blank line has none."""
        row = row.rstrip("\r\n")
        if self.sep not in row and not row.strip():
            return []
        if QUOTE in row:
            found = self.one_field.findall(row + self.sep)
            return [quoted.replace(2 * QUOTE, QUOTE) + rest for quoted, rest in found]
        fields = row.split(self.sep)
        return [field.lstrip(" ") for field in fields] if self.spaced else fields
