-- The whole table of branches against classes for every split, empty cells included. It is for a
-- criterion that the sums in `splits` cannot express, and costs more.
-- in:  arranged, counts, class_margins, margins
-- out: node, feature, arrangement, position, class, n, branch_n, prior (the class's share of the node)
WITH placed AS (
    SELECT node, feature, arrangement, position, class, sum(n) AS n FROM arranged GROUP BY ALL
    UNION ALL
    SELECT node, feature, -1, bin, class, n FROM counts WHERE shape = 'fan' AND takes_part(bin)
), places AS (
    SELECT
        node, feature, arrangement, position, sum(n) AS place_n,
        sum(sum(n)) OVER (PARTITION BY node, feature, arrangement ORDER BY position) AS left_n
    FROM placed GROUP BY node, feature, arrangement, position
), grid AS (
    SELECT
        places.*, class, coalesce(placed.n, 0) AS here, class_margins.n AS class_n, margins.n AS node_n,
        sum(here) OVER (PARTITION BY node, feature, arrangement, class ORDER BY position) AS so_far
    FROM places
    JOIN class_margins USING (node, feature)
    JOIN margins USING (node, feature)
    LEFT JOIN placed USING (node, feature, arrangement, position, class)
    WHERE class_margins.n > 0
)
SELECT node, feature, 0 AS arrangement, 0 AS position, class, here AS n, place_n AS branch_n, class_n / node_n AS prior
FROM grid WHERE arrangement < 0
UNION ALL
SELECT
    node, feature, arrangement, position, class,
    unnest([so_far, greatest(class_n - so_far, 0)]), unnest([left_n, node_n - left_n]), class_n / node_n
FROM grid WHERE arrangement >= 0
