//! The tables in `data/`, whose README gives their credits.

fn rows(text: &str) -> Vec<Vec<f64>> {
    text.lines()
        .skip(1)
        .map(|line| {
            line.split(',')
                .filter_map(|cell| cell.parse().ok())
                .collect()
        })
        .collect()
}

/// ρ₁₋₃, v₂, γ₁₋₃, σ₁₋₄, β₁₋₃ and α₁₋₅.
pub(crate) fn phenomd_fits() -> Vec<Vec<f64>> {
    rows(include_str!("../data/phenomd_fits.csv"))
}

pub(crate) fn phenomd_ringdown() -> Vec<Vec<f64>> {
    rows(include_str!("../data/phenomd_ringdown.csv"))
}

/// Each term of each fit: the fit, its polynomial, the powers of η and of the spin, and the coefficient.
pub(crate) fn phenomx_fits() -> Vec<Vec<f64>> {
    rows(include_str!("../data/phenomx_fits.csv"))
}

pub(crate) fn aligo_o4_asd() -> Vec<Vec<f64>> {
    rows(include_str!("../data/aligo_o4_asd.csv"))
}
