//! B(x), the amplitude of a model with a merger over that of the leading order.

use super::{Node, polynomial};
use std::f64::consts::PI;

#[derive(Clone, Copy, Default)]
pub(crate) struct Envelope {
    /// Where the middle branch starts and ends.
    pub joins: [f64; 2],
    /// Before: a polynomial in `speed`·∛x.
    pub speed: f64,
    pub early: [f64; 10],
    /// Between: one in the share of the way from join to join; or x^(7/6) over it, if `is_reciprocal`.
    pub middle: [f64; 5],
    pub is_reciprocal: bool,
    /// After: `late[0]`·e^(−`late[3]`·y)/(1 + y²), with y = (x − `late[1]`)·`late[2]`.
    pub late: [f64; 4],
}

impl Envelope {
    /// Where the last branch is highest.
    pub(super) fn peak(ring: f64, width: f64, decay: f64) -> f64 {
        (ring + width * ((1.0 - decay * decay).max(0.0).sqrt() - 1.0) / decay).abs()
    }

    /// The middle branch meets both neighbours in value and slope. The `joins` are in u, the frequency
    /// times the total mass, which is `scale` at x = 1. Halfway between them, B is `midway`; or
    /// u^(−7/6)·B is, if `is_reciprocal`.
    pub(super) fn new(
        joins: [f64; 2],
        scale: f64,
        early: [f64; 10],
        late: [f64; 4],
        midway: f64,
        is_reciprocal: bool,
    ) -> Self {
        let (joins, speed) = (joins.map(|u| u / scale), (PI * scale).cbrt());
        let [height, centre, sharpness, decay] = late;
        let (v, y) = (speed * joins[0].cbrt(), (joins[1] - centre) * sharpness);
        let rates: [f64; 10] = std::array::from_fn(|power| power as f64 * early[power]);
        let last = height * (-decay * y).exp() / (1.0 + y * y);
        let ends = [
            [
                polynomial(&early, v),
                polynomial(&rates, v) / (3.0 * joins[0]),
            ],
            [last, -sharpness * last * (decay + 2.0 * y / (1.0 + y * y))],
        ];
        let [[start, start_slope], [end, end_slope]] = [0, 1].map(|side| {
            let ([value, slope], x, span) = (ends[side], joins[side], joins[1] - joins[0]);
            if !is_reciprocal {
                return [value, span * slope];
            }
            let own = x.powf(7.0 / 6.0) / value;
            [own, span * own * (7.0 / (6.0 * x) - slope / value)]
        });
        let midway = match is_reciprocal {
            true => scale.powf(-7.0 / 6.0) / midway,
            false => midway,
        };
        // Hermite's cubic, and as much of s²(1 − s)² as the middle lacks.
        let bump = 16.0 * (midway - 0.5 * (start + end) - (start_slope - end_slope) / 8.0);
        Self {
            joins,
            speed,
            early,
            middle: [
                start,
                start_slope,
                3.0 * (end - start) - 2.0 * start_slope - end_slope + bump,
                2.0 * (start - end) + start_slope + end_slope - 2.0 * bump,
                bump,
            ],
            is_reciprocal,
            late,
        }
    }

    pub(super) fn value(&self, node: &Node) -> f64 {
        let ([start, end], [height, centre, sharpness, decay]) = (self.joins, self.late);
        if node.x < start {
            polynomial(&self.early, self.speed * node.root)
        } else if node.x < end {
            let middle = polynomial(&self.middle, (node.x - start) / (end - start));
            match self.is_reciprocal {
                true => node.x * node.root.sqrt() / middle,
                false => middle,
            }
        } else {
            let y = (node.x - centre) * sharpness;
            height * (-decay * y).exp() / (1.0 + y * y)
        }
    }
}
