"""The one error that a user's mistake raises, and how a command reports it."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

# Spells a change of options in the words of one interface: CLI, DVC or Python.
Spelling = Callable[[Mapping[str, object]], str]


def as_keywords(fix: Mapping[str, object]) -> str:
    """A change of options as keywords of `gdfit.fit`."""
    return ", ".join(f"{name}={value!r}" for name, value in fix.items())


class GdfitError(ValueError):
    """A message for the user. `fix` holds the options that mend the run, if any do.

    Where only the user can tell which of several fixes is right, `choices` holds each under the
    words that say when it applies, and `fix` is empty.
    """

    def __init__(
        self,
        message: str,
        choices: Mapping[str, Mapping[str, object]] | None = None,
        /,
        **fix: object,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.choices = dict(choices or {})
        self.fix = fix

    def spelled(self, spell: Spelling) -> str:
        """The message, with its fixes as one interface spells them."""
        if self.choices:
            lines = [f"{when}: {spell(fix)}" for when, fix in self.choices.items()]
            return "\n".join([self.message, *lines])
        return f"{self.message}: {spell(self.fix)}" if self.fix else self.message

    def __str__(self) -> str:
        return self.spelled(as_keywords)


@contextmanager
def reported(spell: Spelling) -> Iterator[None]:
    """Ends a command on a user's mistake with one message and no traceback."""
    try:
        yield
        sys.stdout.flush()
    except GdfitError as error:
        raise SystemExit(f"error: {error.spelled(spell)}") from None
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(141) from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise SystemExit(f"error: {place}{error.strerror or error}") from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Adds the file to errors from the mathematics, which knows no paths."""
    try:
        yield
    except GdfitError as error:
        raise GdfitError(f"{file}: {error.message}", error.choices, **error.fix) from None
