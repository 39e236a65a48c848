-- Lines up the categories of each 'subset' feature, so that every group worth trying is a prefix.
-- in:  orders_by_class, orders_exhaustive
-- out: node, feature, arrangement, bin, position
SELECT * FROM orders_exhaustive
UNION ALL
SELECT * FROM orders_by_class
