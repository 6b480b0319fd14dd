"""Messages whose remedies are data, so that Python and the command line each spell them in their own way.

A message goes wherever text does: into any exception, into the log, or into a doubt.

>>> error = ValueError(Message("Correct it, or pass ", Option("missing", ["?"]), "."))
>>> str(error)
"Correct it, or pass missing=['?']."
>>> for_command_line(error)
"Correct it, or pass --missing '?'."
"""

from dataclasses import dataclass
from typing import Any, Self

from .flags import as_flag, flag_name


@dataclass(frozen=True)
class Option:
    """A parameter that a message advises or speaks of. Without a value, only its name is spelt."""

    name: str
    value: Any = ...

    def for_python(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"

    def for_command_line(self) -> str:
        return flag_name(self.name) if self.value is ... else as_flag(self.name, self.value)


class Message(str):
    """Text in Python's spelling, which remembers the options in it.

    Build a longer message by passing this one as a part. Formatting it into a string would lose the options.
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Self:
        flat: list[str | Option] = []
        for part in parts:
            flat += part.parts if isinstance(part, Message) else [part]
        text = "".join(part.for_python() if isinstance(part, Option) else part for part in flat)
        message = super().__new__(cls, text)
        message.parts = tuple(flat)
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        """Keep the options when an error comes back from a worker."""
        return self.parts

    @classmethod
    def joined(cls, separator: str, items: list[str | Option]) -> Self:
        parts: list[str | Option] = []
        for item in items:
            parts += [separator, item]
        return cls(*parts[1:])

    @property
    def options(self) -> list[Option]:
        return [part for part in self.parts if isinstance(part, Option)]


def for_command_line(message: object) -> str:
    """Spell a message, or that of an exception or a warning, with flags in place of keywords."""
    if isinstance(message, BaseException) and len(message.args) == 1:
        message = message.args[0] if isinstance(message.args[0], Message) else message
    if not isinstance(message, Message):
        return str(message)
    return "".join(part.for_command_line() if isinstance(part, Option) else part for part in message.parts)
