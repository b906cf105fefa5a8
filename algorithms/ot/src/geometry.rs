//! Coordinates: degrees as metres, storeys, and the nearest of many points.

use rstar::RTree;
use rstar::primitives::GeomWithData;

/// x, y and z.
pub(crate) type Point = [f64; 3];

/// WGS 84's equatorial radius in metres, and its eccentricity squared.
const RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQ: f64 = 6.694_379_990_14e-3;
/// More distinct heights than this are altitudes, not storeys.
const MOST_STOREYS: usize = 24;

/// From a map's own coordinates to those in which distances are measured.
#[derive(Clone, Copy)]
pub(crate) struct Projection {
    /// For degrees: the centre, and the unit vectors east and north of it, from the Earth's centre.
    tangent_plane: Option<[Point; 3]>,
}

fn geocentric([longitude, latitude, _]: Point) -> Point {
    let (sin, cos) = latitude.to_radians().sin_cos();
    let normal = RADIUS / (1.0 - ECCENTRICITY_SQ * sin * sin).sqrt();
    let (east, greenwich) = longitude.to_radians().sin_cos();
    [
        normal * cos * greenwich,
        normal * cos * east,
        normal * (1.0 - ECCENTRICITY_SQ) * sin,
    ]
}

pub(crate) fn centre(points: &[Point]) -> Point {
    [0, 1, 2].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64)
}

impl Projection {
    /// Longitudes and latitudes go to metres east and north of the centre of `points`.
    pub fn new(points: &[Point], in_degrees: bool) -> Self {
        let plane = || {
            let centre @ [x, y, z] =
                centre(&Vec::from_iter(points.iter().copied().map(geocentric)));
            let (sin_lon, cos_lon) = y.atan2(x).sin_cos();
            let (sin_lat, cos_lat) = z.atan2((1.0 - ECCENTRICITY_SQ) * x.hypot(y)).sin_cos();
            [
                centre,
                [-sin_lon, cos_lon, 0.0],
                [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
            ]
        };
        Self {
            tangent_plane: in_degrees.then(plane),
        }
    }

    pub fn point(&self, point: Point) -> Point {
        let Some([centre, east, north]) = self.tangent_plane else {
            return point;
        };
        let own = geocentric(point);
        let along = |unit: Point| {
            (0..3)
                .map(|axis| unit[axis] * (own[axis] - centre[axis]))
                .sum()
        };
        [along(east), along(north), point[2]]
    }

    pub fn points(&self, points: &[Point]) -> Vec<Point> {
        points.iter().map(|&point| self.point(point)).collect()
    }
}

/// `point` − `origin`; longitudes go the short way round.
pub(crate) fn offset(point: Point, origin: Point, in_degrees: bool) -> Point {
    let [x, y, z] = [0, 1, 2].map(|axis| point[axis] - origin[axis]);
    let turns = if in_degrees { (x / 360.0).round() } else { 0.0 };
    [x - 360.0 * turns, y, z]
}

/// Whether a point can be used. Beyond 10¹⁰⁰, squared distances would overflow.
pub(crate) fn is_point(point: &Point, in_degrees: bool) -> bool {
    point.iter().all(|value| value.abs() < 1e100)
        && (!in_degrees || (point[0].abs() <= 360.0 && point[1].abs() <= 90.0))
}

/// Whether there is any distance between them.
pub(crate) fn are_apart(points: &[Point]) -> bool {
    points.iter().any(|point| *point != points[0])
}

/// The distinct heights, lowest first; none if they are too many to be storeys.
pub(crate) fn storeys(points: &[Point]) -> Option<Vec<f64>> {
    let mut heights = Vec::from_iter(points.iter().map(|point| point[2] + 0.0));
    heights.sort_by(f64::total_cmp);
    heights.dedup();
    (heights.len() <= MOST_STOREYS).then_some(heights)
}

/// Numbered points, indexed by place.
pub(crate) struct Neighbours(RTree<GeomWithData<Point, usize>>);

impl Neighbours {
    pub fn new(points: impl IntoIterator<Item = (usize, Point)>) -> Self {
        let entry = |(number, point)| GeomWithData::new(point, number);
        Self(RTree::bulk_load(points.into_iter().map(entry).collect()))
    }

    /// Their numbers and places, nearest first.
    pub fn of(&self, point: Point) -> impl Iterator<Item = (usize, Point)> {
        self.0
            .nearest_neighbor_iter(point)
            .map(|entry| (entry.data, *entry.geom()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numbers::distance;

    /// The lengths of 0.01° at 60° north, from the ellipsoid's two radii of curvature.
    #[test]
    fn degrees_become_metres_across_the_date_line() {
        let points = [
            [179.995, 60.0, 0.0],
            [-179.995, 60.0, 0.0],
            [179.995, 60.01, 0.0],
        ];
        let metres = Projection::new(&points, true).points(&points);
        assert!((metres[1][0] - metres[0][0] - 558.00).abs() < 0.01);
        assert!((distance(&metres[2], &metres[0]) - 1114.12).abs() < 0.01);
    }
}
