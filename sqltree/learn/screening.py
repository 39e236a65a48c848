"""A shortcut for large, binned data: find each node's likely features on a sample, and count only those finely.

docs/algorithms.md gives the error bounds.
"""

from collections import Counter as Votes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqltree.learn.draft import Draft
from sqltree.learn.recipes import Recipe
from sqltree.stats.counting import Counter
from sqltree.stats.encoding import MOST_EXACT_PATHS
from sqltree.stats.paths import Paths
from sqltree.stats.routes import Cut
from sqltree.stats.scales import Scale
from sqltree.stats.scoring import Lead, Scorer

SCREENING_BINS = 32
_SCREENING_ROWS = 2048
_CUTTING_ROWS = 8192
_SHORTLIST = 2
_SURE_BITS = 12  # Chance alone seldom gains this much in so few bins.
_NODES_A_TURN = 64
_MANY_FEATURES = 32
_MOST_TURNS = 8
_FEWEST_NODES_IN_A_CROWD = 16
_FEWEST_BINS = 3


def takes_shortcuts(paths: Paths, recipe: Recipe) -> bool:
    # A rule that compares a split with the average of all features cannot work from a shortlist.
    large = bool(paths.binned) and paths.count > MOST_EXACT_PATHS
    return large and recipe.shortcuts and not recipe.rules().average_gain and not paths.server


@dataclass
class Screen:
    min_leaf: int
    proven: set[int] = field(default_factory=set)  # Features that have led at some node, with a gain beyond doubt.
    turn: int = 0
    nodes_seen: int = 0
    _screened: dict[int, tuple[Draft, dict[int, range]]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        """Of a node's sample. It leaves room for leaves of the least size."""
        return max(_SCREENING_ROWS, 200 * self.min_leaf)

    def _features(self, counter: Counter) -> list[int]:
        """The more nodes at which the other features have shown nothing, the more seldom each has its turn."""
        doubtful = [feature for feature in counter.shapes if feature not in self.proven]
        patience = _NODES_A_TURN * (1 if len(doubtful) >= _MANY_FEATURES else 2)
        turns = min(1 + self.nodes_seen // patience, _MOST_TURNS) if self.proven else 1
        self.turn += 1
        return sorted({*self.proven, *doubtful[self.turn % turns :: turns]})

    def count(self, counter: Counter, scorer: Scorer, nodes: Sequence[Draft]) -> None:
        cutting_rows, copies = max(_CUTTING_ROWS, self.rows), counter.walk.copies
        if len(counter.shapes) <= _SHORTLIST + 1:
            counter.count_sample(nodes, counter.shapes, cutting_rows, None)
            return
        counter.count_sample(nodes, features := self._features(counter), self.rows, SCREENING_BINS)
        self.nodes_seen += len(nodes)
        leads: dict[int, list[Lead]] = {node.id: [] for node in nodes}
        for lead in scorer.shortlist(_SHORTLIST):
            leads[lead.node // copies].append(lead)
        scales = counter.walk.paths.scales
        in_a_crowd = copies == 1 and len(nodes) >= _FEWEST_NODES_IN_A_CROWD
        wanted = {}
        for node in nodes:
            found, rows = leads[node.id], min(node.tally.rows / copies, self.rows)
            self.proven.update(lead.feature for lead in found if lead.gain * rows > _SURE_BITS)
            if in_a_crowd and found and scales[found[0].feature].ordered:
                bins = {found[0].feature: _around(found[0], scales[found[0].feature])}
            else:
                leaders = Votes(lead.feature for lead in found).most_common(_SHORTLIST + 1)
                bins = {i: range(1, scales[i].size) for i, _ in leaders}
            # Earlier cuts may have left a feature too few coarse bins to show its worth.
            spans = self._spans(node, scales).items()
            bins |= {i: span for i, span in spans if len(span) < _FEWEST_BINS * scales[i].run_for(SCREENING_BINS)}
            wanted[node.id] = bins or {i: range(1, scales[i].size) for i in features[:_SHORTLIST]}
        counter.count_shortlists(nodes, wanted, cutting_rows)

    def _spans(self, node: Draft, scales: Mapping[int, Scale]) -> dict[int, range]:
        """The first and the last code that the node can have, in each feature that an ancestor cut."""
        parent, spans = self._screened.get(node.parent_id, (None, {}))
        if parent and isinstance(cut := parent.route, Cut) and cut.code:
            span = spans.get(cut.feature, range(1, scales[cut.feature].size))
            left = parent.children.get(0) is node
            spans = spans | {cut.feature: range(span.start, cut.code) if left else range(cut.code + 1, span.stop)}
        self._screened[node.id] = node, spans
        return spans


def _around(lead: Lead, scale: Scale) -> range:
    """The codes in the coarse bins on both sides of a cut."""
    run = scale.run_for(SCREENING_BINS)
    return range(max((lead.position - 1) * run - 1, 1), min(lead.next_position * run + 1, scale.size))
