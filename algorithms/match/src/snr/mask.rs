//! Samples that are left out, and the tapers beside them.

use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

/// A gap or a gate. Samples count from the strain's first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hole {
    pub samples: Range<isize>,
    /// The samples of the taper before it, and of that after it.
    pub fades: [usize; 2],
}

impl Hole {
    pub fn new(samples: Range<isize>, fades: [usize; 2]) -> Self {
        Self { samples, fades }
    }

    /// With this share of each taper.
    pub fn reach(&self, share: f64) -> Range<isize> {
        let [before, after] = self.fades.map(|fade| (share * fade as f64) as isize);
        self.samples.start - before..self.samples.end + after
    }

    /// 0 within it, and rising to 1 as Hann's window does.
    fn weight(&self, sample: isize) -> f64 {
        let (distance, fade) = match sample {
            _ if sample < self.samples.start => (self.samples.start - 1 - sample, self.fades[0]),
            _ if sample >= self.samples.end => (sample - self.samples.end, self.fades[1]),
            _ => return 0.0,
        };
        match distance < fade as isize {
            true => (FRAC_PI_2 * distance as f64 / fade as f64).sin().powi(2),
            false => 1.0,
        }
    }

    /// Weights the `values`, which start at sample `first`.
    pub fn apply(&self, first: isize, values: &mut [f64]) {
        let reach = self.reach(1.0);
        for sample in reach.start.max(first)..reach.end.min(first + values.len() as isize) {
            let value = &mut values[(sample - first) as usize];
            let weight = self.weight(sample);
            *value = if weight == 0.0 { 0.0 } else { *value * weight };
        }
    }
}

/// The samples between some holes, less a `share` of each taper.
pub(crate) fn between(holes: &[Hole], share: f64) -> Vec<Range<usize>> {
    let (mut stretches, mut start) = (Vec::new(), 0);
    let mut reaches = Vec::from_iter(holes.iter().map(|hole| hole.reach(share)));
    reaches.sort_by_key(|reach| reach.start);
    for reach in reaches {
        if reach.start > start {
            stretches.push(start as usize..reach.start as usize);
        }
        start = start.max(reach.end);
    }
    stretches
}

/// Holes in order, none of which overlap, though their tapers may.
#[derive(Clone, Default)]
pub(crate) struct Mask {
    holes: Vec<Hole>,
    longest_fade: isize,
}

impl Mask {
    /// Holes that overlap are joined.
    pub fn new(mut all: Vec<Hole>) -> Self {
        all.sort_by_key(|hole| hole.samples.start);
        let longest_fade = all.iter().flat_map(|hole| hole.fades).max().unwrap_or(0) as isize;
        let mut holes = Vec::<Hole>::new();
        for hole in all {
            match holes
                .last_mut()
                .filter(|last| last.samples.end >= hole.samples.start)
            {
                Some(last) => last.samples.end = last.samples.end.max(hole.samples.end),
                None => holes.push(hole),
            }
        }
        Self {
            holes,
            longest_fade,
        }
    }

    pub fn holes(&self) -> &[Hole] {
        &self.holes
    }

    /// Those that may change some samples.
    pub fn near(&self, samples: Range<isize>) -> &[Hole] {
        let first = (self.holes)
            .partition_point(|hole| hole.samples.end + self.longest_fade <= samples.start);
        let end = (self.holes)
            .partition_point(|hole| hole.samples.start - self.longest_fade < samples.end);
        &self.holes[first..end.max(first)]
    }

    pub fn weight(&self, sample: isize) -> f64 {
        let near = self.near(sample..sample + 1).iter();
        near.map(|hole| hole.weight(sample)).product()
    }
}
