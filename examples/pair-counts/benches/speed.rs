scicube_core::benchmarks!(pair_counts::PairCounts);
