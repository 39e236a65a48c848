"""Look at a source without keeping a model: cross-validation, ranking, and the RS_Tree itself."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sqltree.api.evaluation import Evaluation
from sqltree.api.training import evaluate_folds, scanning
from sqltree.engines.duck import Duck
from sqltree.errors import OptionError
from sqltree.learn.learner import Learner
from sqltree.model.columns import Value
from sqltree.model.format import to_json
from sqltree.stats.views import criteria

if TYPE_CHECKING:
    import pandas as pd

MOST_FOLDS = 1000


@dataclass(frozen=True)
class CrossValidation:
    pooled: Evaluation  # Of every row, each predicted by the tree that did not learn from it.
    folds: tuple[Evaluation, ...]
    leaves: tuple[int, ...]

    @property
    def accuracy(self) -> float | None:
        return self.pooled.accuracy

    @property
    def rmse(self) -> float | None:
        return self.pooled.rmse

    @property
    def scores(self) -> list[float]:
        """Each fold's accuracy, or RMSE."""
        return [score for fold in self.folds for score in (fold.accuracy, fold.rmse) if score is not None]

    @property
    def mean_leaves(self) -> float:
        return statistics.fmean(self.leaves)

    def to_dict(self) -> dict[str, Any]:
        return {**self.pooled.to_dict(), "fold_scores": self.scores, "fold_leaves": self.leaves}


def cross_validate(source: object, target: str, folds: int = 10, **options: Any) -> CrossValidation:
    """Stratified, seeded k-fold cross-validation of what `train` would do. The source is read once."""
    if not 2 <= folds <= MOST_FOLDS:
        raise OptionError(f"--folds takes a number from 2 to {MOST_FOLDS:,}, not {folds}.")
    with scanning(source, target, options, needs_paths="cv") as scanned:
        paths = scanned.paths
        if paths.rows < folds:
            raise OptionError(f"The source has {paths.rows} rows, too few for {folds} folds. Lower --folds.")
        found = Learner(paths, scanned.learning).cross_validate(folds)
    return CrossValidation(
        pooled=replace(evaluate_folds(found, paths), rows_without_target=paths.rows_without_target),
        folds=tuple(evaluate_folds([fold], paths) for fold in found),
        leaves=tuple(len(fold.tree.leaves) for fold in found),
    )


@dataclass(frozen=True)
class Ranking:
    """`scores[column][criterion]`, best column first. A column that cannot be split has no scores."""

    criteria: tuple[str, ...]  # The first one sets the order.
    scores: dict[str, dict[str, float]]
    set_aside: dict[str, str]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame.from_dict(self.scores, orient="index").reindex(list(self.scores), columns=self.criteria)

    def to_dict(self) -> dict[str, Any]:
        return {"columns": [{"column": k, **v} for k, v in self.scores.items()], "set_aside": self.set_aside}


@contextmanager
def _at_root(source: object, target: str, options: dict[str, Any]) -> Iterator[tuple[Learner, list[str]]]:
    with scanning(source, target, options) as scanned:
        learner = Learner(scanned.paths, scanned.learning)
        if options.get("algorithm") is None:
            # The textbook figures: a branch for each category, and no charge for the search.
            learner.recipe = replace(learner.recipe, multiway=True, weighs_close_calls=False)
        fitting = [name for name in criteria() if (name == "variance") != bool(scanned.paths.classes)]
        yield learner, sorted(fitting, key=lambda name: name != (options.get("criterion") or "entropy"))


def rank(source: object, target: str, **options: Any) -> Ranking:
    """Score every column's best split of all the rows, under every criterion."""
    with _at_root(source, target, options) as (learner, names):
        found = learner.rank(names)
    scales = learner.paths.scales
    order = sorted(scales, key=lambda i: -round(found[names[0]].get(i, float("-inf")), 9))
    scores = {scales[i].column.name: {name: found[name][i] for name in names if i in found[name]} for i in order}
    return Ranking(tuple(names), scores, dict(learner.paths.set_aside))


@contextmanager
def views(source: object, target: str, **options: Any) -> Iterator[Duck]:
    """The database with the root's counts and every scoring view, to query with `.frame(sql)` or `.run(sql)`."""
    with _at_root(source, target, options) as (learner, names):
        learner.rank(names[::-1])
        yield learner.paths.engine


@dataclass(frozen=True)
class RSTree:
    """The first paths of an RS_Tree in sort order. Each has a value and a count for every level."""

    columns: tuple[str, ...]  # The levels. The target is the last.
    rows: int
    n_paths: int
    rows_without_target: int
    paths: tuple[tuple[tuple[Value, int], ...], ...]  # A count is of the rows that share the path so far.

    def to_dict(self) -> dict[str, Any]:
        paths = [
            {"values": [None if value is None else to_json(value) for value, _ in path], "rows": path[-1][1]}
            for path in self.paths
        ]
        return {**vars(self), "paths": paths}


def rs_tree(source: object, target: str, limit: int | None = 100, **options: Any) -> RSTree:
    """The RS_Tree of a source, with at most `limit` of its paths."""
    with scanning(source, target, options, max_bins=0, drop_identifiers=False, needs_paths="stats") as scanned:
        paths = scanned.paths
        levels = [*(f"f{i}" for i in paths.scales), "y"]
        listed = ", ".join(levels)
        first = f"SELECT {listed}, rows FROM {paths.table} ORDER BY ALL" + (f" LIMIT {int(limit)}" if limit else "")
        found = paths.engine.run(first)
        # Only the branch of the last path shown can go on among the paths that are not.
        matches = [f"{level} = {code!r}::DOUBLE" for level, code in zip(levels, found[-1], strict=False)]
        shared = " ".join(f"WHEN NOT ({match}) THEN {depth}" for depth, match in enumerate(matches))
        by_depth = dict(
            paths.engine.run(f"SELECT CASE {shared} ELSE {len(levels)} END, sum(rows) FROM {paths.table} GROUP BY 1")
        )
    totals: dict[tuple[int, ...], int] = {}
    for *codes, rows in found:
        for depth in range(1, len(levels) + 1):
            totals[tuple(codes[:depth])] = totals.get(tuple(codes[:depth]), 0) + int(rows)
    for depth in range(1, len(levels) + 1):
        totals[found[-1][:depth]] = int(sum(rows for reach, rows in by_depth.items() if reach >= depth))

    def values(codes: tuple[Any, ...]) -> list[Value]:
        features = [
            scale.value(code) if code else None for scale, code in zip(paths.scales.values(), codes, strict=False)
        ]
        return [*features, paths.classes[codes[-2]] if paths.classes else codes[-2]]

    return RSTree(
        columns=(*(scale.column.name for scale in paths.scales.values()), paths.target.name),
        rows=paths.rows,
        n_paths=paths.count,
        rows_without_target=paths.rows_without_target,
        paths=tuple(tuple((v, totals[path[: i + 1]]) for i, v in enumerate(values(path))) for path in found),
    )
