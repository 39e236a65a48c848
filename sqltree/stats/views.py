"""Read the files of `sql/`, and cut them down to what one job needs.

The views run without DuckDB's optimiser, so that one plan can serve every level. These edits do its work once:

- `getvariable('name')` becomes the value, and a line marked `-- if name` goes if that value is false or 0.
- A branch of a UNION ALL goes if the view that it reads does not apply.
- A column that has a line to itself goes if nothing reads it, as does a line marked `-- if` that column.
- A view or a WITH clause that is read in one place is pasted there. DuckDB would store its rows.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from importlib.resources import files

_UNION = "\nUNION ALL\n"
_MARK = re.compile(r"-- if (\w+)$")
_READ = re.compile(
    r"(?<=FROM |JOIN )\w+\b(?!\s+AS\b| +(?!USING|ON|JOIN|LEFT|SEMI|WHERE|GROUP|LIMIT)\w)"
)  # With no alias.
_CLAUSE = re.compile(r"(?:WITH|,) (\w+) AS \(\n(.*?)\n\)", re.DOTALL)
_COLUMN = re.compile(r" +(?:(?P<sql>.+) AS )?(?P<name>\w+),")


@cache
def script(name: str) -> str:
    return files("sqltree.sql").joinpath(f"{name}.sql").read_text(encoding="utf-8")


@cache
def criteria() -> tuple[str, ...]:
    """The name of each view in `sql/criteria/`, as the option spells it."""
    names = (file.name for file in files("sqltree.sql").joinpath("criteria").iterdir())
    return tuple(sorted(name.removesuffix(".sql").replace("_", "-") for name in names if name.endswith(".sql")))


def with_values(sql: str, variables: Mapping[str, float]) -> str:
    """
    >>> with_values("SELECT getvariable('a')\\n+ 1  -- if b\\n-- Why.\\n+ 2", {"a": 0.5, "b": False})
    'SELECT (0.5::DOUBLE)\\n+ 2'
    """

    def literal(match: re.Match[str]) -> str:
        value = variables[match[1]]
        return f"({value}::DOUBLE)" if isinstance(value, float) else str(value)

    def stays(line: str) -> bool:
        mark = _MARK.search(line)
        return not line.lstrip().startswith("--") and (not mark or bool(variables.get(mark[1], True)))

    lines = (
        _MARK.sub(lambda mark: "" if mark[1] in variables else mark[0], line) for line in filter(stays, sql.split("\n"))
    )
    return re.sub(r"getvariable\('(\w+)'\)", literal, "\n".join(lines))


def reads(sql: str) -> list[str]:
    return _READ.findall(sql)


def plainly_reading(sql: str, names: Collection[str]) -> str:
    """A criterion that a user wrote may name a view in any way, or take its name. It then reads that through a WITH.

    >>> plainly_reading("FROM splits", ["splits"]), plainly_reading("from SPLITS s", ["splits"])
    ('FROM splits', 'WITH splits AS (FROM splits) SELECT * FROM (from SPLITS s\\n)')
    """
    words = Counter(re.findall(r"\w+", sql.lower()))
    if all(words[name] == reads(sql).count(name) for name in names):
        return sql
    clauses = ", ".join(f"{name} AS (FROM {name})" for name in names if words[name])
    return f"WITH {clauses} SELECT * FROM ({_READ.sub(lambda name: ' ' + name[0], sql)}\n)"


def read_by(select: str, views: Mapping[str, str]) -> dict[str, str]:
    """The views that a statement needs. Each of `views` may read those before it."""
    needed = set(reads(select))
    for name in reversed(list(views)):
        needed.update(reads(views[name]) if name in needed else ())
    return {name: sql for name, sql in views.items() if name in needed}


def pasted(select: str, views: Mapping[str, str]) -> str:
    """One statement that needs none of the views to exist.

    >>> pasted("SELECT * FROM b JOIN a", {"a": "FROM t", "b": "FROM a", "c": "FROM b"})
    'WITH a AS MATERIALIZED (FROM t)\\nSELECT * FROM (FROM a) AS b JOIN a'
    """
    views = read_by(select, views)
    readers = Counter(name for sql in (select, *views.values()) for name in reads(sql))

    def filled(sql: str) -> str:
        return _READ.sub(lambda name: once.get(name[0], name[0]), sql)

    once: dict[str, str] = {}
    shared = []
    for name, sql in views.items():
        if readers[name] == 1:
            once[name] = f"({filled(sql)}) AS {name}"
        else:
            shared.append(f"{name} AS MATERIALIZED ({filled(sql)})")
    if select.startswith("WITH "):
        return "WITH " + "".join(f"{clause},\n" for clause in shared) + filled(select.removeprefix("WITH "))
    return f"WITH {', '.join(shared)}\n" * bool(shared) + filled(select)


def unnested(sql: str) -> str:
    """A view of ours with its WITH clauses pasted in. Each ends with a bracket at the start of a line."""
    return pasted(_CLAUSE.sub("", sql).strip(), dict(_CLAUSE.findall(sql)))


def without_branches(sql: str, idle: Collection[str]) -> str:
    return _UNION.join(branch for branch in sql.split(_UNION) if set(reads(branch)).isdisjoint(idle))


def without_unread_columns(views: Mapping[str, str], readers: Iterable[str]) -> dict[str, str]:
    """`readers` is other SQL, whose every word counts as read. Columns are told apart by name alone.

    >>> without_unread_columns({"v": "SELECT\\n  1 AS a,\\n  2 AS b,\\n  a + 1 AS c,"}, ["SELECT c FROM v"])
    {'v': 'SELECT\\n  1 AS a,\\n  a + 1 AS c,'}
    """
    words: dict[str | None, list[str]] = {None: [word for sql in readers for word in re.findall(r"\w+", sql.lower())]}
    for sql in views.values():
        for line in sql.split("\n"):
            words.setdefault(_column_of(line), []).extend(re.findall(r"\w+", line))
    read: set[str | None] = set()
    pending: list[str | None] = [None]
    while pending:
        read.add(name := pending.pop())
        pending += words.pop(name, [])
    return {
        name: "\n".join(line for line in sql.split("\n") if _column_of(line) in read) for name, sql in views.items()
    }


@cache
def _column_of(line: str) -> str | None:
    """The one column that a line is there for, if any."""
    if mark := _MARK.search(line):
        return mark[1]
    if not (column := _COLUMN.fullmatch(line)):
        return None
    outside, removed = column["sql"] or "", 1
    while removed:
        outside, removed = re.subn(r"\([^()]*\)", "", outside)
    return None if re.search(r"[,()]", outside) else column["name"]
