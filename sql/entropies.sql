-- The entropies, in bits, of the classes (T), the branches (A) and both together.
-- in:  splits
-- out: all of `splits`, and h_class = H(T), h_branch = H(A), h_joint = H(A,T), h_given = H(T|A),
--      split_information (H(A) with the unknown values as one more branch),
--      known_share, information (the gain, scaled by the share of known values)
SELECT
    *,
    class_bits / n AS h_class,
    log2(n) - branch_xlogx / n AS h_branch,
    log2(n) - cell_xlogx / n AS h_joint,
    (branch_xlogx - cell_xlogx) / n AS h_given,
    log2(weight) - (branch_xlogx + xlogx(unknown)) / weight AS split_information,
    n / weight AS known_share,
    (class_bits - branch_xlogx + cell_xlogx) / weight AS information,
FROM splits
