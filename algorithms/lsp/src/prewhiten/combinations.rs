//! Harmonics, and sums and differences of stronger modes.

use super::Mode;

const MOST_HARMONIC: i32 = 20;
/// |m| + |n| in m·f₁ + n·f₂.
const MOST_ORDER: i32 = 4;
/// With more parents, a frequency would too often match by chance.
const MOST_PARENTS: usize = 8;
/// A match is within this many errors, but the tolerance stays between these cycles over the span.
const ERRORS: f64 = 3.0;
const TOLERANCES: [f64; 2] = [0.02, 0.5];

/// Each mode is tried against the earlier ones that are independent, and takes the lowest order that fits.
pub(super) fn mark(modes: &mut [Mode], span: f64) {
    let mut parents = Vec::new();
    for place in 0..modes.len() {
        let fits = |terms: &Vec<(i32, usize)>| {
            let (mut gap, mut variance) = (0.0, 0.0);
            for &(factor, mode) in terms.iter().chain(&[(-1, place)]) {
                let own = &modes[mode].sinusoid;
                gap += f64::from(factor) * own.frequency;
                variance += (f64::from(factor) * own.frequency_error).powi(2);
            }
            gap.abs() * span
                <= (ERRORS * variance.sqrt() * span).clamp(TOLERANCES[0], TOLERANCES[1])
        };
        let order = |terms: &Vec<(i32, usize)>| terms.iter().map(|term| term.0.abs()).sum::<i32>();
        match sums_of(&parents).filter(fits).min_by_key(order) {
            Some(terms) => modes[place].combination = Some(name(terms)),
            None if parents.len() < MOST_PARENTS => parents.push(place),
            None => {}
        }
    }
}

/// Each as its factors, with their modes.
fn sums_of(parents: &[usize]) -> impl Iterator<Item = Vec<(i32, usize)>> {
    let mut sums = Vec::new();
    for (place, &first) in parents.iter().enumerate() {
        sums.extend((2..=MOST_HARMONIC).map(|factor| vec![(factor, first)]));
        for &second in &parents[place + 1..] {
            for m in (1 - MOST_ORDER..MOST_ORDER).filter(|&m| m != 0) {
                let factors = (m.abs() - MOST_ORDER..=MOST_ORDER - m.abs()).filter(|&n| n != 0);
                sums.extend(factors.map(|n| vec![(m, first), (n, second)]));
            }
        }
    }
    sums.into_iter()
}

fn name(mut terms: Vec<(i32, usize)>) -> String {
    terms.sort_by_key(|term| term.0 < 0);
    let term = |(factor, mode): (i32, usize)| match factor {
        1 => format!("+f{}", mode + 1),
        -1 => format!("-f{}", mode + 1),
        _ => format!("{factor:+}f{}", mode + 1),
    };
    String::from_iter(terms.into_iter().map(term))
        .trim_start_matches('+')
        .to_owned()
}
