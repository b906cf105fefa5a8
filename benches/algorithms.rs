//! Each algorithm's workloads, in criterion.

scicube::benchmarks!(in scicube::registry());
