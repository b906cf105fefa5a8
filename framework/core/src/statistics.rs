//! Robust statistics of values on the host.

/// The median of values in any order, which it rearranges; NaN if there are none.
pub fn median(values: &mut [f64]) -> f64 {
    let count = values.len();
    if count == 0 {
        return f64::NAN;
    }
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 {
        upper
    } else {
        0.5 * (below.iter().copied().fold(f64::MIN, f64::max) + upper)
    }
}

/// The standard deviation that the median absolute deviation implies for Gaussian noise.
pub fn robust_scatter(mut values: Vec<f64>) -> f64 {
    let centre = median(&mut values);
    values
        .iter_mut()
        .for_each(|value| *value = (*value - centre).abs());
    1.4826 * median(&mut values)
}
