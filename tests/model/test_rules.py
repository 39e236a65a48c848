import pytest

import sqltree
from sqltree.model.rules import rule_at, rules
from sqltree.model.splits import Range
from tests.emit.sql_cases import random_model
from tests.oracle import is_missing, random_table, records, rows_by_node


def holds(condition, row):
    value = row[condition.column.name]
    if is_missing(value):
        return condition.nulls
    if isinstance(condition, Range):
        above, at_most = condition.above, condition.at_most
        return (above is None or value > above) and (at_most is None or value <= at_most)
    return (value in condition.values) != condition.negated


@pytest.mark.parametrize("seed", range(6))
def test_merged_conditions_pick_exactly_the_rows_of_their_leaf(seed):
    table = random_table(seed)
    model = sqltree.train(table, "y", algorithm=["cart", "id3"][seed % 2], prune="none")
    rows = records(table)
    arrived = rows_by_node(model.tree, rows)
    for rule, position in zip(model.rules(), model.tree.rule_ids, strict=True):
        assert len({condition.column for condition in rule.conditions}) == len(rule.conditions)
        covered = [row for row in rows if all(holds(condition, row) for condition in rule.conditions)]
        assert list(map(id, covered)) == list(map(id, arrived[position]))
        confidence = sum(row["y"] == rule.prediction for row in covered) / len(covered)
        base_rate = sum(row["y"] == rule.prediction for row in rows) / len(rows)
        figures = (len(covered) / len(rows), confidence, confidence / base_rate)
        assert (rule.support, rule.confidence, rule.lift) == pytest.approx(figures)


@pytest.mark.parametrize("seed", range(5))
def test_one_rule_alone_is_that_of_the_whole_list(seed):
    tree = random_model(seed, depth=4).tree
    assert [rule_at(tree, position) for position in tree.rule_ids] == rules(tree)
