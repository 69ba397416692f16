"""Restates coefficients against another reference level, so that two runs' can be compared."""

from collections.abc import Mapping, Sequence

Theta = dict[str, float]
Levels = Mapping[str, Sequence[str]]

_INTERCEPT = "intercept"


def against_one_reference(
    base: Theta, base_levels: Levels, new: Theta, new_levels: Levels
) -> tuple[Theta, Theta, list[str]]:
    """Both thetas against the base's references, or the first levels in common, and notes."""
    notes = []
    for column, levels in base_levels.items():
        ours = new_levels.get(column, [])
        common = next((level for level in levels if level in ours), None)
        if common is None or levels[0] == ours[0]:
            continue
        if restated := _restated(base, column, base_levels, common):
            base = restated
        if restated := _restated(new, column, new_levels, common):
            new = restated
        notes.append(f"Both runs' coefficients of {column} are shown against {common}.")
    return base, new, notes


def _restated(theta: Theta, column: str, levels: Levels, reference: str) -> Theta | None:
    """The same model with the effect of `reference` moved out of the column's terms."""
    known, theta = levels[column], dict(theta)
    factor = f":{column}={reference}:"
    moved = False
    # A term is factors joined by colons, as in city=Leeds:area.
    for before, found, after in (f":{term}:".partition(factor) for term in list(theta)):
        siblings = [f"{before}:{column}={level}:{after}"[1:-1] for level in known]
        if not found or siblings[0] in theta:  # with a term for every level, none is a reference
            continue
        effect, moved = theta[siblings[known.index(reference)]], True
        theta[siblings[0]] = 0.0
        theta |= {term: theta[term] - effect for term in siblings if term in theta}
        del theta[siblings[known.index(reference)]]
        for term in _carriers(f"{before}:{after}"[1:-1], theta, levels):
            theta[term] = theta.get(term, 0.0) + effect
    return theta if moved else None


def _carriers(rest: str, theta: Theta, levels: Levels) -> list[str]:
    """The terms that hold a reference level's effect: the rest of its product, or the constant."""
    if rest:
        return [rest]
    for column, known in levels.items():
        terms = [f"{column}={level}" for level in known]
        if _INTERCEPT not in theta and all(term in theta for term in terms):
            return terms
    return [_INTERCEPT]
