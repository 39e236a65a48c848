"""Install the views of `sql/`, and read their verdicts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from sqltree.emit.quoting import string
from sqltree.engines.duck import numbers_table
from sqltree.stats import views
from sqltree.stats.chains import chain_rows
from sqltree.stats.paths import Paths

Shape: TypeAlias = Literal["cut", "subset", "fan"]

SHAPES: tuple[Shape, ...] = ("cut", "subset", "fan")
NULL_LAST = 2**20 - 1  # The position of the NULL bin in `nulls_last`.
_MOST_PATHS_RANKED = 5000  # With more, the distance between bins tells a gap as well as their ranks do.
_MOST_OLD_RECORDS = 500_000
_PARENTS = "{parents}"
# Each may read those before it.
_VIEWS = (
    *("class_margins", "margins", "orders_by_mean", "orders_by_class", "orders_exhaustive", "category_orders"),
    *("nulls_last", "arranged", "sides", "cuts", "fans", "splits", "entropies", "cells"),
)


@dataclass(frozen=True)
class Rules:
    """The variables that the views read."""

    min_leaf: float = 1
    min_gain: float = 0
    fractional_nulls: bool = False
    quinlan: bool = False  # C4.5's rules on the sizes of branches.
    cuts_by_gain: bool = False  # A feature's cut is chosen by gain, and only features are compared by score.
    average_gain: bool = False
    exhaustive_categories: int = 4  # From 2 to 10.
    class_orders: int = 12
    # What `best_per_feature` charges and pays.
    search_bits: float = 0
    category_bits: float = 0
    gap_bits: float = 0
    record_bits: float = 0


class Choice(NamedTuple):
    """A row of `best_splits`."""

    node: int
    feature: int
    arrangement: int
    position: int
    next_position: int
    left_share: float
    missing: float
    gain: float
    score: float
    bins: list[int] | None = None  # Of a subset: those that the node has,
    branches: list[int] | None = None  # and the branch of each.


class Lead(NamedTuple):
    """A feature's best cut at a node."""

    node: int
    feature: int
    position: int
    next_position: int
    gain: float


_FIGURES = ", ".join(Choice._fields[:-2])


class Scorer:
    """Scores whatever is in `counts`. An engine has one set of views, so use one scorer at a time.

    It runs what the criterion needs of the views, as one statement. `whole` also installs them, with all their
    columns, for a user to query. `weighs` says that a count's weight may differ from its rows.
    """

    def __init__(
        self,
        paths: Paths,
        shapes: Mapping[int, Shape],
        criterion: str,
        rules: Rules,
        weighs: bool = True,
        whole: bool = False,
    ) -> None:
        self.engine, self.rules, self._whole = paths.engine, rules, whole
        classes, fans = len(paths.classes), "fan" in shapes.values()
        # Fans and the table of cells need a row for each class.
        self.paired = classes == 2 and not (whole or fans or "cells" in views.reads(_criterion_script(criterion)))
        categories = [s.size + s.has_nulls for i, s in paths.scales.items() if shapes[i] == "subset"]
        by_mean = self.paired or not classes
        by_class = bool(categories) and not by_mean
        cut = [i for i, shape in shapes.items() if shape == "cut"]
        applies = {
            "orders_by_mean": bool(categories) and by_mean,
            "orders_by_class": by_class and max(categories) > rules.exhaustive_categories,
            "orders_exhaustive": by_class,
            "category_orders": by_class,
            "nulls_last": any(paths.scales[i].has_nulls for i in cut) and not rules.fractional_nulls,
            "fans": fans,
            "cuts": set(shapes.values()) != {"fan"},
        }
        self._idle = {name for name, needed in applies.items() if not needed}
        self._orders = ("orders_by_mean" if by_mean else "category_orders") if categories else None
        self._sides = "sides_by_class" if classes > 2 else "sides_by_total"
        self._parents, self._records, self._features = "", 0, len(shapes)
        many_values = 0.3 * paths.rows
        if all(shape == "fan" and paths.scales[i].size >= many_values for i, shape in shapes.items()):
            many_values = NULL_LAST
        ranked = (
            bool(rules.gap_bits and cut) and paths.count <= _MOST_PATHS_RANKED and not (paths.server or paths.binned)
        )
        limited = rules.min_leaf > 1 or rules.fractional_nulls or rules.quinlan
        self._facts = {"classes": classes or 1, "paired": self.paired, "many_values": many_values}
        self._facts |= {"has_midranks": ranked, "limits_rows": limited and weighs, "limits_weight": limited > weighs}

        features = ", ".join(f"({i}, {string(s.column.name)}, {s.size})" for i, s in paths.scales.items())
        statements = [
            self._filled_in(views.script("inputs")),
            *[f"INSERT INTO features VALUES {features}"] * bool(features),
        ]
        if by_class:
            columns = dict.fromkeys(["categories", "arrangement", "place", "turn"], "INTEGER")
            chains = chain_rows(min(rules.exhaustive_categories, max(categories)))
            statements.append(f"INSERT INTO chains FROM {numbers_table(columns, chains)}")
        self.engine.run(";\n".join(statements + [_midranks_sql(paths.table, cut)] * ranked))
        self.use(criterion, rules)

    def _filled_in(self, sql: str) -> str:
        return views.with_values(sql, asdict(self.rules) | self._facts)

    def use(self, criterion: str, rules: Rules) -> None:
        """Choose by this criterion. Its view goes by its own name, and by `criterion`."""
        self.rules, own = rules, criterion.replace("-", "_")
        scripts = {name: views.script(self._sides if name == "sides" else name) for name in _VIEWS}
        scripts |= {own: _criterion_script(criterion), "criterion": f"SELECT * FROM {own}"}
        scripts |= {name: views.script(name) for name in ("best_per_feature", "best_splits")}
        bodies = {name: self._filled_in(sql) for name, sql in scripts.items()}
        for name, sql in bodies.items():
            idle = name in self._idle
            bodies[name] = f"SELECT * FROM ({sql}) LIMIT 0" if idle else views.without_branches(sql, self._idle)
        if self._whole:
            created = (
                f"CREATE OR REPLACE TEMP VIEW {name} WITH (DEFER_BINDING) AS\n{sql}" for name, sql in bodies.items()
            )
            self.engine.run(";\n".join(created))
        bodies = views.read_by("FROM best_splits", bodies)
        ours = {name: sql for name, sql in bodies.items() if name != own}
        lean = views.without_unread_columns(ours, [bodies[own], _FIGURES])
        self._views = bodies | {name: views.unnested(sql) for name, sql in lean.items()}
        self._statements: dict[str, str] = {}

    def _read(self, select: str) -> list[tuple[Any, ...]]:
        if select not in self._statements:
            inherited = {
                "track_records": f"SELECT child AS node, feature, record FROM records JOIN {_PARENTS} USING (node)"
            }
            self._statements[select] = views.pasted(select, (inherited if self._parents else {}) | self._views)
        return self.engine.rerun(self._statements[select].replace(_PARENTS, self._parents))

    def inherit_records(self, parents: Sequence[tuple[int, int]]) -> None:
        """Start a level: each node takes on its parent's track records. They are given as (child, parent)."""
        if not self.rules.record_bits:
            return
        self._parents = numbers_table({"child": "BIGINT", "node": "BIGINT"}, parents)
        if self._records > _MOST_OLD_RECORDS:
            needed = f"FROM records WHERE node >= {min(parent for _, parent in parents)}"
            self.engine.run(f"CREATE OR REPLACE TEMP TABLE records AS {needed}")
            self._records = 0
        self._records += len(parents) * self._features

    def best_splits(self) -> list[Choice]:
        select = "SELECT * FROM best_splits"
        if self._orders:
            select += (
                " LEFT JOIN (SELECT node, list(bin), list((place.position > best_splits.position)::INTEGER) "
                f"FROM (FROM {self._orders}) AS place JOIN best_splits USING (node, feature, arrangement) "
                "GROUP BY node) USING (node)"
            )
        if self.rules.record_bits:
            select = f"WITH noted AS (INSERT INTO records SELECT node, feature, record FROM best_per_feature)\n{select}"
        return sorted(Choice(*row) for row in self._read(select))

    def best_per_feature(self) -> list[Choice]:
        return [Choice(*row) for row in self._read(f"SELECT {_FIGURES} FROM best_per_feature")]

    def shortlist(self, size: int) -> list[Lead]:
        """For each node, its `size` most promising features, the best first."""
        figures = f"({', '.join(Lead._fields)})"
        leaders = (
            f"SELECT unnest(arg_max({figures}, standing(score, feature), {size})) FROM best_per_feature GROUP BY node"
        )
        return [Lead(*row) for (row,) in self._read(leaders)]


def _criterion_script(criterion: str) -> str:
    sql = views.script(f"criteria/{criterion.replace('-', '_')}")
    return views.plainly_reading(re.sub(r"(?m)^\s*--.*\n", "", sql + "\n"), _VIEWS)


def _midranks_sql(table: str, features: list[int]) -> str:
    cells = f"SELECT unnest({features}) AS feature, unnest([{', '.join(f'f{i}' for i in features)}]) AS bin, rows"
    before = "sum(sum(rows)) OVER (PARTITION BY feature ORDER BY bin) - sum(rows) / 2"
    return (
        f"INSERT INTO midranks SELECT feature, bin, ({before}) / sum(sum(rows)) OVER (PARTITION BY feature) "
        f"FROM ({cells} FROM {table}) WHERE bin > 0 GROUP BY feature, bin"
    )
