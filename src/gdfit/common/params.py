"""Every option, with its default and its range, for params.yaml, the CLI and the API.

A field of `Descent`, `Data` or `Split` is at once a key of params.yaml, a keyword of `gdfit.fit`
and a flag, whose help is the field's description.
"""

import sys
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from gdfit.common.errors import GdfitError
from gdfit.common.options import Section, options_of, validated

_LARGEST = sys.float_info.max  # as a bound, it keeps out infinity and NaN

# A title stands for its type in the message on a wrong value.
Number = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST, title="a number")]
Positive = Annotated[float, Meta(gt=0, le=_LARGEST, title="a number (above 0)")]
Cost = Annotated[float, Meta(ge=0, le=_LARGEST, title="a number (at least 0)")]
Count = Annotated[int, Meta(ge=1)]
Strength = Annotated[float, Meta(ge=0, le=1e100)] | Literal["auto"]
Method = Literal["batch", "momentum", "minibatch", "auto"]
Missing = Literal["error", "drop", "fill"]
Column = Annotated[str | int, Meta(title="a name or a position")]
Separator = Annotated[
    str,
    Meta(pattern=r"^(tab|space|\\t|[\t !#-/:-@\[-`{-~])\Z", title="tab, space or one mark"),
]
# It becomes part of a stage's command and of a file name.
StageName = Annotated[str, Meta(pattern=r"^\w[\w-]*\Z", title="a name of letters, digits and -")]


def _help(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


class Descent(Section, frozen=True):
    """How to descend: the top level of params.yaml."""

    alpha: Annotated[Positive | Literal["auto"], _help("the learning rate")] = "auto"
    maxloop: Annotated[Count, _help("most updates of theta")] = 1500
    epsilon: Annotated[Cost, _help("stop under this cost")] = 0.0
    method: Annotated[Method, _help("the update rule; batch if only an alpha is given")] = "auto"
    batch_size: Annotated[Count, _help("rows in each minibatch; 1 is stochastic descent")] = 32
    scale: Annotated[bool, _help("descend on standardised columns")] = False
    ridge: Annotated[Strength, _help("penalty on squared standardised coefficients")] = 0.0
    lasso: Annotated[Strength, _help("the same on their sizes; it sets some to 0")] = 0.0

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"method": "batch"} if "alpha" in given else {}


class Reading(Section, frozen=True):
    """How to read a file. None means that the file shows it."""

    separator: Annotated[Separator | None, _help("one character, tab or space")] = None
    decimal: Annotated[Literal[".", ","] | None, _help("the decimal mark")] = None
    header: Annotated[bool | Count | None, _help("true, false, or the header's line number")] = None
    encoding: Annotated[str | None, _help("such as utf-8, gbk or cp1252")] = None
    sheet: Annotated[Column | None, _help("a workbook's sheet")] = None
    missing: Annotated[
        Missing | None,
        _help("what to do with a row that lacks a value (default: error; a model keeps its own)"),
    ] = None
    missing_values: Annotated[
        list[str | int | Number] | None,
        _help("more values that mean missing; COLUMN=VALUE for one column"),
    ] = None
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        _help("the order of day, month and year in a date such as 01/02/03"),
    ] = None
    comments: Annotated[bool, _help("skip every line that starts with #")] = False
    footer: Annotated[
        Annotated[int, Meta(ge=0, le=1000)] | None,
        _help("rows to skip at the end of each file (default: those of totals)"),
    ] = None


class Data(Reading, frozen=True):
    """The table, and the part that each of its columns plays."""

    path: str = ""
    target: Annotated[Column | None, _help("the column to predict (default: the last)")] = None
    features: Annotated[
        list[Column] | None, _help("the columns to fit on (default: every other usable one)")
    ] = None
    ignore: Annotated[list[Column] | None, _help("columns to leave out")] = None
    formula: Annotated[
        str | None, _help("the model, such as 'log(price) ~ area + area^2 + city*rooms'")
    ] = None
    categories: Annotated[list[Column] | None, _help("number columns that are codes")] = None
    numbers: Annotated[
        list[Column] | None, _help("columns of true numbers, though they look like codes or dates")
    ] = None
    weight: Annotated[Column | None, _help("a column of row weights")] = None
    missing: Missing = "error"
    case: Annotated[
        Literal["keep", "merge"] | None, _help("for levels that differ only in letter case")
    ] = None
    degree: Annotated[int, _help("highest power of each number column", ge=1, le=20)] = 1
    intercept: Annotated[bool, _help("fit a constant term")] = True
    errors: Annotated[Literal["classical", "robust"], _help("the kind of standard errors")] = (
        "classical"
    )
    cluster: Annotated[
        Column | None, _help("a column; gives standard errors clustered by its values")
    ] = None


class Split(Section, frozen=True):
    """Which rows validate the fit."""

    folds: Annotated[int, _help("for cross-validation", ge=1, le=20)] = 5
    holdout: Annotated[float, _help("share of the rows to keep out of the fit", ge=0, lt=1)] = 0.0
    seed: Annotated[int, _help("for folds, hold-out and sample", ge=0, lt=2**32)] = 0
    group: Annotated[Column | None, _help("a column whose values never span two folds")] = None
    time: Annotated[
        Column | None, _help("a column; each span is predicted from the earlier ones")
    ] = None

    def __post_init__(self) -> None:
        if self.group is not None and self.time is not None:
            raise GdfitError("a split is by group or by time; give only one of the two")

    @property
    def is_by_time(self) -> bool:
        """Whether the folds are spans of time. One fold turns cross-validation off."""
        return self.time is not None and self.folds > 1


Points = dict[str, list[Number | str | bool]]  # by column, its value at each point


class Predict(Reading, frozen=True):
    """What the pipeline predicts, and how it reads those files."""

    at: Points = field(default_factory=dict)
    files: dict[StageName, str] = field(default_factory=dict)


class Sweep(Section, frozen=True):
    """The descents that the sweep compares."""

    alpha: Annotated[list[Positive], Meta(max_length=1000)] = field(default_factory=list)
    method: list[Method] | None = None


class Plot(Section, frozen=True):
    """How the figures are labelled."""

    labels: dict[str, Any] = field(default_factory=dict)  # YAML may read one as a number or a list


class Params(Descent, frozen=True):
    """The whole of params.yaml."""

    data: Data = field(default_factory=Data)
    split: Split = field(default_factory=Split)
    predict: Predict = field(default_factory=Predict)
    sweep: Sweep = field(default_factory=Sweep)
    plot: Plot = field(default_factory=Plot)

    @property
    def tables(self) -> list[str]:
        """The paths of all the tables that the pipeline reads."""
        return [self.data.path, *self.predict.files.values()]

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `gdfit.fit` repeats the pipeline's fit."""
        descent = {name: getattr(self, name) for name in options_of(Descent)}
        data = {name: value for name, value in self.data.as_dict().items() if name != "path"}
        return descent | data | self.split.as_dict()


def dotted_key(option: str) -> str:
    """Where an option stands in params.yaml, as in `split.seed`."""
    if option in options_of(Data):
        return f"data.{option}"
    if option in options_of(Split):
        return f"split.{option}"
    return option


def sorted_options(given: Mapping[str, Any]) -> tuple[Data, Split, Descent]:
    """The flat options of the CLI and the API, in their sections. None means the default."""
    if getattr(given.get("target"), "ndim", 0) > 0:
        raise GdfitError(
            "the target is the name of a column, not its values. Put them in the frame, as in "
            "fit(X.assign(y=y), 'y'), or use gdfit.GradientDescentRegressor().fit(X, y)"
        )
    rest = {name: value for name, value in given.items() if value is not None}
    data = {name: rest.pop(name) for name in options_of(Data) if name in rest}
    split = {name: rest.pop(name) for name in options_of(Split) if name in rest}
    return validated(Data, data), validated(Split, split), validated(Descent, rest)
