"""The user's columns, checked and brought to one form."""

from typing import NamedTuple

from pyspark.sql import Column, DataFrame, functions, types

from guileless.errors import InputError

_NUMBERS = (types.IntegralType, types.FloatType, types.DoubleType)
_TIMES = (types.NumericType, types.DateType, types.TimestampType, types.TimestampNTZType)


class ColumnNames(NamedTuple):
    """The user's name for the column in each role."""

    text: str
    label: str
    group: str | None
    time: str | None
    fold: str | None


def require_classic_session(frame: DataFrame) -> None:
    if type(frame).__module__.startswith("pyspark.sql.connect"):
        raise InputError(
            "guileless broadcasts its tables, which Spark Connect can't do. "
            "Use a classic session, as spark-submit gives."
        )


def text_column(frame: DataFrame, name: str) -> Column:
    return _column(frame, "textCol", name, (types.StringType,), "raw strings")[0]


def input_column(frame: DataFrame, name: str) -> Column:
    """One of the columns that a model was trained on."""
    return _column(frame, "The model's column", name, (types.AtomicType,), "plain values")[0]


def training_columns(frame: DataFrame, names: ColumnNames) -> DataFrame:
    """Under the names of `ColumnNames`' fields. Null is the only mark of a missing value."""
    labels = (types.StringType, types.BooleanType, *_NUMBERS)
    label, kind = _column(frame, "labelCol", names.label, labels, "strings, numbers or booleans")
    columns = {
        "text": text_column(frame, names.text),
        "label": _nan_as_null(label) if isinstance(kind, types.FractionalType) else label,
    }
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
