"""The user's columns, checked and brought to one form."""

from collections.abc import Mapping
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, functions, types

from guileless.errors import InputError
from guileless.model.record import ColumnRecord

_NUMBERS = (types.IntegralType, types.FloatType, types.DoubleType)
_TIMES = (types.NumericType, types.DateType, types.TimestampType, types.TimestampNTZType)


class ColumnNames(NamedTuple):
    """The user's name for the column in each role."""

    text: str
    label: str
    group: str | None
    time: str | None
    fold: str | None

    def record(self, text: tuple[str, ...], fields: tuple[str, ...] = ()) -> ColumnRecord:
        record = ColumnRecord(text=text, labels=(self.label,), group=self.group, time=self.time)
        return record | {"fields": fields} if fields else record


def require_classic_session(frame: DataFrame) -> None:
    if type(frame).__module__.startswith("pyspark.sql.connect"):
        raise InputError(
            "guileless broadcasts its tables, which Spark Connect can't do. "
            "Use a classic session, as spark-submit gives."
        )


def text_column(frame: DataFrame, name: str, param: str = "textCol") -> Column:
    return _column(frame, param, name, (types.StringType,), "raw strings")[0]


def input_column(frame: DataFrame, name: str, param: str = "The model's column") -> Column:
    """One of the columns that a model is trained on."""
    return _column(frame, param, name, (types.AtomicType,), "plain values")[0]


def training_columns(
    frame: DataFrame, names: ColumnNames, inputs: Mapping[str, Column] | None = None
) -> DataFrame:
    """Under the names of `ColumnNames`' fields. Null is the only mark of a missing value.

    A stack gives its `inputs` in place of the one text, and may have an array of labels a row.
    """
    columns = dict(inputs or {"text": text_column(frame, names.text)})
    columns["label"] = _label_column(frame, names.label, takes_arrays=bool(inputs))
    if names.group is not None:
        group, kind = _column(frame, "groupCol", names.group, (types.AtomicType,), "plain values")
        group = _nan_as_null(group) if isinstance(kind, types.FractionalType) else group
        name = functions.regexp_replace(group.cast("string"), r"(?U)^\s+|\s+$", "")
        columns["group"] = functions.when(name != "", name)
    if names.time is not None:
        expected = "numbers, dates or timestamps (to_timestamp converts strings)"
        columns["time"] = _as_number(*_column(frame, "timeCol", names.time, _TIMES, expected))
    if names.fold is not None:
        fold, _ = _column(frame, "foldCol", names.fold, (types.IntegralType,), "integers")
        columns["fold"] = fold.cast("long")
    return frame.select(*(column.alias(name) for name, column in columns.items()))


def _label_column(frame: DataFrame, name: str, takes_arrays: bool) -> Column:
    kinds = (types.StringType, types.BooleanType, *_NUMBERS, *[types.ArrayType] * takes_arrays)
    label, kind = _column(frame, "labelCol", name, kinds, "strings, numbers or booleans")
    if not isinstance(kind, types.ArrayType):
        return _nan_as_null(label) if isinstance(kind, types.FractionalType) else label
    is_text = kind.elementType == types.StringType()
    if not (is_text or isinstance(kind.elementType, types.IntegralType)):
        raise InputError(
            f"An array of labels must hold plain strings or integers, but {name!r} is "
            f"{kind.simpleString()}."
        )
    label = functions.transform(label, functions.make_valid_utf8) if is_text else label
    return functions.array_sort(functions.array_distinct(functions.array_compact(label)))


def _column(
    frame: DataFrame, param: str, name: str, kinds: tuple[type, ...], expected: str
) -> tuple[Column, types.DataType]:
    if name not in frame.columns:
        raise InputError(f"{param} is {name!r}, but the columns are {', '.join(frame.columns)}.")
    kind = frame.schema[name].dataType
    if not isinstance(kind, kinds):
        raise InputError(f"{param} must hold {expected}, but {name!r} is {kind.simpleString()}.")
    column = functions.col("`" + name.replace("`", "``") + "`")
    if not isinstance(kind, types.StringType):
        return column, kind
    if kind.collation != "UTF8_BINARY" and param in ("labelCol", "groupCol"):
        raise InputError(
            f"{param} {name!r} has the collation {kind.collation}, under which differently spelled "
            "values are equal. Give each one spelling, as with lower(), and cast it to string."
        )
    # Spark lets a string hold any bytes, but Arrow doesn't.
    return functions.make_valid_utf8(column.cast("string")), kind


def _nan_as_null(column: Column) -> Column:
    return functions.when(~functions.isnan(column), column)


def _as_number(time: Column, kind: types.DataType) -> Column:
    """Only the order counts, so the unit doesn't matter; the session's time zone must not."""
    if isinstance(kind, types.DateType):
        time = functions.unix_date(time)
    elif isinstance(kind, types.TimestampNTZType):
        epoch = functions.expr("TIMESTAMP_NTZ '1970-01-01 00:00:00'")
        time = functions.timestamp_diff("MICROSECOND", epoch, time)
    return _nan_as_null(time.cast("double"))
