"""Something worth telling the user that is no error."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gdfit.common.errors import Spelling


@dataclass(frozen=True)
class Advice:
    """A sentence without its full stop, and the options that it suggests, if any."""

    sentence: str
    fix: Mapping[str, object] = field(default_factory=dict)

    def spelled(self, spell: Spelling) -> str:
        """The sentence, with its options as one interface spells them."""
        return f"{self.sentence}: {spell(self.fix)}" if self.fix else f"{self.sentence}."
