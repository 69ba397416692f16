"""Every option, with its default and its range, for params.yaml, the CLI and the API.

A field of `Descent`, `Data` or `Split` is at once a key of params.yaml, a keyword of `gdfit.fit`
and a flag, whose help is the field's description.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from gdfit.common.errors import GdfitError


def _whole(value: object) -> object:
    """DVC writes `-S maxloop=1e3` as 1000.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _plain(value: Any) -> Any:
    """NumPy's scalars and arrays, and pandas' indexes, as Python's own values."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(map(_plain, value)) if isinstance(value, list | range) else value


def _label(value: object) -> object:
    """A frame's column can be labelled with a float, a tuple or a date, and goes by its text."""
    if isinstance(value, tuple):
        return str(tuple(map(_plain, value)))
    value = _plain(value)
    return str(value) if isinstance(value, float) or hasattr(value, "isoformat") else value


def _listed(value: object) -> object:
    return list(value) if isinstance(value, list | tuple) else [value]


Whole = Annotated[int, BeforeValidator(_whole)]
Positive = Annotated[float, Field(gt=0)]
Separator = Annotated[
    str,
    Field(pattern=r"^(tab|space|[\t !#-/:-@\[-`{-~])$"),
    BeforeValidator(lambda value: "tab" if value == r"\t" else value),  # as typed in a shell
]
Strength = Annotated[float, Field(ge=0, le=1e100)] | Literal["auto"]
Method = Literal["batch", "momentum", "minibatch", "auto"]
Column = Annotated[str | int, BeforeValidator(_label)]
Columns = Annotated[list[Column], BeforeValidator(_listed)]
Cells = Annotated[list[str | int | float], BeforeValidator(_listed)]
Name = Annotated[str, BeforeValidator(str)]  # YAML reads a column called 2024 as a number
Points = dict[Name, Annotated[list[float | str | bool], BeforeValidator(_listed)]]


class Section(BaseModel):
    """A group of options that refuses unknown keys and wrong types."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _as_plain_values(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if getattr(given.get("target"), "ndim", 0) > 0:
            raise GdfitError(
                "the target is the name of a column, not its values. Put them in the frame, as in "
                "fit(X.assign(y=y), 'y'), or use gdfit.GradientDescentRegressor().fit(X, y)"
            )
        return {key: _plain(value) for key, value in given.items()}


class Descent(Section):
    """How to descend: the top level of params.yaml."""

    alpha: Positive | Literal["auto"] = Field(default="auto", description="the learning rate")
    maxloop: Whole = Field(default=1500, ge=1, description="most updates of theta")
    epsilon: float = Field(default=0, ge=0, description="stop under this cost")
    method: Method = Field(
        default="auto", description="the update rule; batch if only an alpha is given"
    )
    batch_size: Whole = Field(
        default=32, ge=1, description="rows in each batch of minibatch; 1 is stochastic descent"
    )
    scale: bool = Field(default=False, description="descend on standardised columns")
    ridge: Strength = Field(default=0.0, description="penalty on squared standardised coefficients")
    lasso: Strength = Field(default=0.0, description="the same on their sizes; it sets some to 0")

    @model_validator(mode="before")
    @classmethod
    def _batch_when_given_alpha(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"method": "batch"} | given if "alpha" in given else given


class Reading(Section):
    """How to read a file. None means that the file shows it."""

    separator: Separator | None = Field(default=None, description="one character, tab or space")
    decimal: Literal[".", ","] | None = Field(default=None, description="the decimal mark")
    header: bool | Annotated[int, Field(ge=1)] | None = Field(
        default=None, description="true, false, or the header's line number"
    )
    encoding: str | None = Field(default=None, description="such as utf-8, gbk or cp1252")
    sheet: Column | None = Field(default=None, description="a workbook's sheet")
    missing: Literal["error", "drop", "fill"] = Field(
        default="error", description="what to do with a row that lacks a value"
    )
    missing_values: Cells | None = Field(
        default=None, description="more values that mean missing; COLUMN=VALUE for one column"
    )
    dates: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="the order of day, month and year in a date such as 01/02/03"
    )
    comments: bool = Field(default=False, description="skip every line that starts with #")
    footer: Annotated[Whole, Field(ge=0, le=1000)] | None = Field(
        default=None, description="rows to skip at the end of each file (default: those of totals)"
    )


class Data(Reading):
    """The table, and the part that each of its columns plays."""

    path: str = ""
    target: Column | None = Field(
        default=None, description="the column to predict (default: the last)"
    )
    features: Columns | None = Field(
        default=None, description="the columns to fit on (default: every other usable one)"
    )
    ignore: Columns | None = Field(default=None, description="columns to leave out")
    formula: str | None = Field(
        default=None, description="the model, such as 'log(price) ~ area + area^2 + city*rooms'"
    )
    categories: Columns | None = Field(default=None, description="number columns that are codes")
    numbers: Columns | None = Field(
        default=None, description="columns of true numbers, though they look like codes or dates"
    )
    weight: Column | None = Field(default=None, description="a column of row weights")
    case: Literal["keep", "merge"] | None = Field(
        default=None, description="for levels that differ only in letter case"
    )
    degree: Whole = Field(default=1, ge=1, le=20, description="highest power of each number column")
    intercept: bool = Field(default=True, description="fit a constant term")
    errors: Literal["classical", "robust"] = Field(
        default="classical", description="the kind of standard errors"
    )
    cluster: Column | None = Field(
        default=None, description="a column; gives standard errors clustered by its values"
    )


class Split(Section):
    """Which rows validate the fit."""

    folds: Whole = Field(default=5, ge=1, le=20, description="for cross-validation")
    holdout: float = Field(
        default=0, ge=0, lt=1, description="share of the rows to keep out of the fit"
    )
    seed: Whole = Field(default=0, ge=0, lt=2**32, description="for folds, hold-out and sample")
    group: Column | None = Field(
        default=None, description="a column whose values never span two folds"
    )
    time: Column | None = Field(
        default=None, description="a column; each span is predicted from the earlier ones"
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.group is not None and self.time is not None:
            raise GdfitError("a split is by group or by time; give only one of the two")
        return self

    @property
    def is_by_time(self) -> bool:
        """Whether the folds are spans of time. One fold turns cross-validation off."""
        return self.time is not None and self.folds > 1


class Predict(Reading):
    """What the pipeline predicts, and how it reads those files."""

    at: Points = {}
    # A name becomes part of a stage's command and of a file name.
    files: dict[Annotated[Name, Field(pattern=r"^\w[\w-]*$")], str] = {}


class Sweep(Section):
    """The descents that the sweep compares."""

    alpha: Annotated[list[Positive], BeforeValidator(_listed)] = Field(default=[], max_length=1000)
    method: Annotated[list[Method], BeforeValidator(_listed)] | None = None


class Plot(Section):
    """How the figures are labelled."""

    labels: dict[Name, Name] = {}


class Params(Descent):
    """The whole of params.yaml."""

    data: Data = Field(default_factory=Data)
    split: Split = Field(default_factory=Split)
    predict: Predict = Field(default_factory=Predict)
    sweep: Sweep = Field(default_factory=Sweep)
    plot: Plot = Field(default_factory=Plot)

    @property
    def tables(self) -> list[str]:
        """The paths of all the tables that the pipeline reads."""
        return [self.data.path, *self.predict.files.values()]

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `gdfit.fit` repeats the pipeline's fit."""
        descent = {name: getattr(self, name) for name in Descent.model_fields}
        return descent | self.data.model_dump(exclude={"path"}) | self.split.model_dump()


def dotted_key(option: str) -> str:
    """Where an option stands in params.yaml, as in `split.seed`."""
    if option in Data.model_fields:
        return f"data.{option}"
    if option in Split.model_fields:
        return f"split.{option}"
    return option


S = TypeVar("S", bound=Section)


def validated(section: type[S], values: Mapping[str, Any], source: str = "") -> S:
    """The values as a section, or one line that names the wrong key."""
    try:
        return section.model_validate(dict(values))
    except ValidationError as error:
        raise GdfitError(source + _complaint(error, values)) from None


def _complaint(error: ValidationError, values: object) -> str:
    # Pydantic mixes the names of a union's members into its paths; keep the real keys.
    keys = []
    first = error.errors()[0]
    if isinstance(own := first.get("ctx", {}).get("error"), GdfitError):
        return own.message
    for part in first["loc"]:
        if isinstance(values, Mapping) and part in values:
            keys.append(part)
            values = values[part]
    key = ".".join(map(str, keys))
    if first["type"] == "extra_forbidden":
        return f"{key} is not a known key; check its spelling"
    wanted = dict.fromkeys(
        fault["msg"].partition("should ")[2] or fault["msg"]
        for fault in error.errors()
        if list(fault["loc"][: len(keys)]) == keys
    )
    return f"{key} should {' or '.join(wanted)}, not {first['input']!r}"


def sorted_options(given: Mapping[str, Any]) -> tuple[Data, Split, Descent]:
    """The flat options of the CLI and the API, in their sections. None means the default."""
    rest = {name: value for name, value in given.items() if value is not None}
    data = {name: rest.pop(name) for name in Data.model_fields if name in rest}
    split = {name: rest.pop(name) for name in Split.model_fields if name in rest}
    return validated(Data, data), validated(Split, split), validated(Descent, rest)
