-- Each class's total for a feature at a node.
-- in:  counts
-- out: node, feature, shape, class, rows, n, total (of the bins that take part), missing (the weight in the NULL bin),
--      first_bin, last_bin
SELECT
    node, feature, shape, class,
    sum(part(rows, bin)) AS rows,
    sum(part(n, bin)) AS n,
    sum(part(total, bin)) AS total,
    sum(n * (bin = 0)::DOUBLE) AS missing,
    min(bin) AS first_bin, max(bin) AS last_bin
FROM counts
GROUP BY node, feature, shape, class
