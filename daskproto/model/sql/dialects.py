"""What differs between databases."""

from typing import NamedTuple


class Dialect(NamedTuple):
    """Templates in a database's own SQL. A word after a colon is a slot, and :x is the value."""

    name: str
    is_text: str  # whether a column's value is text, and not a number, boolean, date or duration
    number: str  # a number or boolean as a double; NULL for NaN
    local_time: str  # seconds since 1970, of a typed time without a zone or of its ISO text
    zoned_time: str  # the same with a zone
    duration: str  # the seconds of a typed duration
    fail: str  # stops the query with the text :message; has the type of a double
    matches: str | None  # whether a regular expression, :pattern, is found in a text
    has_zone: str | None = None  # whether a typed time has a zone, where the session's zone need not be UTC
    excludes: bool = True  # whether it can select all columns but some
    ignores_case: bool = True  # in quoted names
    longest_query: int | None = None  # in characters


DUCKDB = Dialect(
    name="duckdb",
    is_text="TYPEOF(:x) = 'VARCHAR' OR TYPEOF(:x) LIKE 'ENUM%'",
    number="NULLIF(CAST(:x AS DOUBLE), CAST('NaN' AS DOUBLE))",
    local_time="EPOCH(CAST(:x AS TIMESTAMP))",
    zoned_time="EPOCH(CAST(:x AS TIMESTAMPTZ))",
    duration="EPOCH(CAST(CAST(:x AS TEXT) AS INTERVAL))",  # a time of day becomes an interval only as text
    fail="CAST(ERROR(:message) AS DOUBLE)",
    matches="REGEXP_MATCHES(:x, :pattern)",
    has_zone="TYPEOF(:x) = 'TIMESTAMP WITH TIME ZONE'",
)

# COALESCE takes a domain to its base type.
_POSTGRES_TYPE = "PG_TYPEOF(COALESCE(:x, NULL))"
_POSTGRES_NOT_TEXT = "bool int2 int4 int8 float4 float8 numeric date time timestamp timestamptz interval"
_POSTGRES_TYPES = ", ".join(f"CAST('{name}' AS REGTYPE)" for name in _POSTGRES_NOT_TEXT.split())
POSTGRES = Dialect(
    name="postgres",
    is_text=f"{_POSTGRES_TYPE} NOT IN ({_POSTGRES_TYPES})",
    # No boolean is cast to a float, even in a branch that is not taken. Every type is cast to text.
    number="CASE CAST(:x AS TEXT) WHEN 'true' THEN 1 WHEN 'false' THEN 0 WHEN 'NaN' THEN NULL "
    "ELSE CAST(CAST(:x AS TEXT) AS DOUBLE PRECISION) END",
    local_time="DATE_PART('epoch', CAST(:x AS TIMESTAMP))",
    zoned_time="DATE_PART('epoch', CAST(:x AS TIMESTAMPTZ))",
    duration="DATE_PART('epoch', CAST(:x AS INTERVAL))",
    fail="CAST(:message AS DOUBLE PRECISION)",  # the error quotes the text that is no number
    matches=":x ~ :pattern",
    has_zone=f"{_POSTGRES_TYPE} = CAST('timestamptz' AS REGTYPE)",
    excludes=False,
    ignores_case=False,
)

# 1970 began on Julian day 2440587.5. SQLite would take 30 February for a day in March, or a number for a day.
_SQLITE_TIME = (
    "CASE WHEN DATE(SUBSTR(:x, 1, 10), '+0 days') = SUBSTR(:x, 1, 10) "
    "THEN ROUND((JULIANDAY(:x) - 2440587.5) * 86400, 3) END"
)
SQLITE = Dialect(
    name="sqlite",
    is_text="TYPEOF(:x) IN ('text', 'blob')",
    number="CAST(:x AS REAL)",
    local_time=_SQLITE_TIME,
    zoned_time=_SQLITE_TIME,
    duration="NULLIF(:x, -9223372036854775808) * :tick",  # as pandas writes a duration, and a missing one
    fail="JSON_TYPE('0', :message)",  # the error quotes the text that is no JSON path
    matches=None,
    excludes=False,
)

# Snowflake's numbers are exact, and overflow at 38 digits, unless they are cast.
_SNOWFLAKE_TIME = "CAST(DATE_PART(EPOCH_MICROSECOND, CAST(:x AS TIMESTAMP_TZ)) AS DOUBLE) * 1e-6"
SNOWFLAKE = Dialect(
    name="snowflake",
    is_text="TYPEOF(TO_VARIANT(:x)) = 'VARCHAR'",
    number="NULLIF(CAST(TO_VARIANT(:x) AS DOUBLE), CAST('NaN' AS DOUBLE))",  # a variant may be a boolean
    local_time=_SNOWFLAKE_TIME,
    zoned_time=_SNOWFLAKE_TIME,
    duration="NULLIF(CAST(:x AS DOUBLE), CAST('NaN' AS DOUBLE))",
    fail="CAST(:message AS DOUBLE)",
    matches="REGEXP_COUNT(:x, :pattern) > 0",
    ignores_case=False,
)

_EPOCH_MICROSECONDS = "UNIX_MICROS(CAST(:x AS TIMESTAMP)) * 1e-6"
BIGQUERY = Dialect(
    name="bigquery",
    is_text="TYPEOF(:x) = 'STRING'",
    number="CASE LOWER(CAST(:x AS STRING)) WHEN 'true' THEN 1 WHEN 'false' THEN 0 WHEN 'nan' THEN NULL "
    "ELSE CAST(CAST(:x AS STRING) AS FLOAT64) END",
    local_time=_EPOCH_MICROSECONDS,
    zoned_time=_EPOCH_MICROSECONDS,
    duration="CAST(:x AS FLOAT64)",
    fail="CAST(ERROR(:message) AS FLOAT64)",
    matches="REGEXP_CONTAINS(:x, :pattern)",
    longest_query=2**20,
)

SPARK = Dialect(
    name="spark",
    is_text="TYPEOF(:x) RLIKE '^(string|varchar|char)'",
    number="NULLIF(CAST(:x AS DOUBLE), CAST('NaN' AS DOUBLE))",
    local_time=_EPOCH_MICROSECONDS,
    zoned_time=_EPOCH_MICROSECONDS,
    duration="CAST(:x AS DOUBLE)",
    fail="CAST(RAISE_ERROR(:message) AS DOUBLE)",
    matches=":x RLIKE :pattern",
)

DIALECTS = {each.name: each for each in (DUCKDB, POSTGRES, SQLITE, SNOWFLAKE, BIGQUERY, SPARK)}
DIALECTS["postgresql"] = POSTGRES
