"""An absorption as JSON and arrays, for data/prepared. The sums by level are not kept."""

from collections.abc import Sequence
from typing import Any

from gdfit.common.threads import cores, pool
from gdfit.model.absorption import AbsorbedCategory, Absorption, Projection, Training
from gdfit.model.design_file import as_variable
from gdfit.model.factor import Factor
from gdfit.model.level_index import LevelIndex

Arrays = dict[str, Any]


def stored_absorption(
    absorption: Absorption, trainings: Sequence[Training], arrays: Arrays
) -> dict[str, Any]:
    """The absorption as JSON, with the projections for these sets of groups.

    Its arrays are added to `arrays`, and the JSON holds their names.
    """

    def stored(array: Any) -> str:
        arrays[name := f"absorbed{len(arrays)}"] = array
        return name

    def of_category(category: AbsorbedCategory) -> dict[str, Any]:
        levels = category.index.levels
        return {
            "variable": category.variable,
            "levels": levels if isinstance(levels, list) else stored(levels),
            "arrays": list(map(stored, [category.seen, category.effects, category.sample_codes])),
        }

    def of_projection(training: Training, projection: Projection) -> dict[str, Any]:
        return {
            "groups": training,
            "shift": stored(projection.training.shift),
            "training": stored(projection.training.matrix),
            "others": [
                [group, stored(factor.matrix), projection.unseen[group]]
                for group, factor in projection.others.items()
            ],
            "levels": projection.levels,
            "sampled": list(map(stored, projection.sampled)),
        }

    with pool(cores()) as executor:
        projections = list(executor.map(absorption.projection, trainings))
    return {
        "categories": list(map(of_category, absorption.categories)),
        "projections": list(map(of_projection, trainings, projections)),
    }


def read_absorption(facts: dict[str, Any], arrays: Arrays) -> Absorption:
    """The absorption that `stored_absorption` wrote."""

    def category(stored: dict[str, Any]) -> AbsorbedCategory:
        levels = stored["levels"]
        index = LevelIndex(levels if isinstance(levels, list) else arrays[levels])
        own = (arrays[name] for name in stored["arrays"])
        return AbsorbedCategory(as_variable(stored["variable"]), index, *own)

    def projection(stored: dict[str, Any]) -> Projection:
        shift = arrays[stored["shift"]]
        return Projection(
            Factor(arrays[stored["training"]], shift),
            {group: Factor(arrays[name], shift) for group, name, _ in stored["others"]},
            {group: unseen for group, _, unseen in stored["others"]},
            stored["levels"],
            [arrays[name] for name in stored["sampled"]],
        )

    projections = {tuple(stored["groups"]): projection(stored) for stored in facts["projections"]}
    return Absorption(list(map(category, facts["categories"])), projections)
