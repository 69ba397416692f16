"""Which decimal mark, unit and order of day and month a column is written in."""

from collections import Counter
from collections.abc import Collection

from gdfit.reading.cells.dates import ORDERS, Order
from gdfit.reading.cells.forms import EITHER_ORDER, Form, Notation, is_currency
from gdfit.reading.evidence import Profile
from gdfit.reading.judging.kinds import units_of

# A stray 1,5 must not turn more than this many cells such as 1.234 into thousands.
MAX_DOUBTS_PER_PROOF = 20


def own_mark(profile: Profile, given: str | None) -> str | None:
    """The decimal mark that the column's own cells prove."""
    numbers = profile.numbers
    proofs: Counter[str] = Counter()
    for form, count in numbers.items():
        if form.proves:
            proofs[form.proves] += count
    if not proofs:
        return None
    if given in proofs:
        return given
    mark = "," if proofs[","] > proofs["."] else "."
    thousands = sum(count for form, count in numbers.items() if form.doubtful not in ("", mark))
    shows_groups = any(form.grouped and form.proves == mark for form in numbers)
    return mark if shows_groups or thousands <= MAX_DOUBTS_PER_PROOF * proofs[mark] else None


def doubtful_marks(profile: Profile) -> set[str]:
    """The marks in the column's cells that could be for decimals or for thousands."""
    return {form.doubtful for form in profile.forms} - {""}


def borrowed_mark(profile: Profile, proven: Collection[str], separator: str) -> str | None:
    """The decimal mark of a column that proves none, from those that other columns prove.

    None where both readings are real. Semicolons come from places where 1.234 is a thousand and
    more. Elsewhere it is a decimal, and another column's commas are too little to go on.
    """
    doubtful = doubtful_marks(profile)
    if set(proven) == {","}:
        return None if "." in doubtful and separator != ";" else ","
    if not doubtful or set(proven) == {"."}:
        return "."
    return None if proven or "," in doubtful or separator == ";" else "."


def has_groups(profile: Profile, decimal: str) -> bool:
    """Whether the column has thousands marks, when read with this decimal mark."""
    return any(form.grouped or form.doubtful not in ("", decimal) for form in profile.forms)


def number_notation(profile: Profile, decimal: str, truths: bool) -> Notation:
    """With the column's commonest unit. `truths` allows a column of true and false."""
    unit = next((unit for unit, _ in units_of(profile)), "")
    is_boolean = truths and 2 * profile.count("truth") > profile.filled
    return Notation(decimal, unit, is_currency(unit), is_boolean)


def possible_orders(profile: Profile, given: Order | None) -> list[Order]:
    """The orders of day, month and year that make the most cells real dates."""
    if EITHER_ORDER not in profile.forms:
        return ["ymd"]
    most = max(profile.orders[order] for order in ORDERS)
    best = [order for order in ORDERS if profile.orders[order] == most]
    return [given] if given in best else best


def plain_form(profile: Profile, notation: Notation) -> Form | None:
    """A form that stands for all of a column's numbers, if Arrow can convert those by itself."""
    numbers = profile.numbers
    if not numbers or sum(numbers.values()) < profile.filled:
        return None
    if has_groups(profile, notation.decimal) or notation.unit:
        return None
    if any(form.text or not notation.reads(form) for form in numbers):
        return None
    wholes = {form.whole for form in numbers}
    if "" in wholes:
        return max(numbers, key=lambda form: (form.proves, form.doubtful, not form.whole))
    if "padded" in wholes:
        return None
    return Form("number", whole="signed" if "signed" in wholes else "digits")
