//! The runs of an MSTM input. `new_run` keeps all that came before it, and each `loop_variable` steps one keyword.

use super::super::{Spheres, spheres};
use super::keywords::{Keywords, numbers};
use num_complex::Complex64;
use scicube_formats::{Result, excerpt, refuse};
use std::sync::Arc;

const MOST_RUNS: usize = 100_000;
/// MSTM lets a loop pass its end by this much.
const LOOP_SLACK: f64 = 1e-10;

/// The numbered lines that hold anything but a comment.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let end = if text.contains('\n') { '\n' } else { '\r' };
    let lines = (1..)
        .zip(text.split(end))
        .map(|(number, line)| (number, line.split('!').next().unwrap_or("").trim()));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(['%', '#']))
}

/// Whether the text starts with a bare keyword, which no JSON or YAML config does.
pub fn is_input(text: &str) -> bool {
    lines(text)
        .next()
        .is_some_and(|(_, line)| line.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// A row of `sphere_data`. Where it leaves out the radius or the index, that is 1.
fn sphere(line: usize, row: &str) -> Result<([f64; 3], f64, Complex64)> {
    let (centre, radius, index) = match numbers(row).as_deref() {
        Some(&[x, y, z]) => ([x, y, z], 1.0, Complex64::ONE),
        Some(&[x, y, z, r]) => ([x, y, z], r, Complex64::ONE),
        Some(&[x, y, z, r, n, k]) => ([x, y, z], r, Complex64::new(n, k)),
        Some([_, _, _, _, _, _, _, _]) => {
            refuse!(
                at line, "line {line}: a sphere with two indices is optically active, which is not supported"
            )
        }
        _ => refuse!(
            at line, "line {line}: a sphere needs x, y and z, then perhaps r and (n,k), not `{}`",
            excerpt(row)
        ),
    };
    if radius <= 0.0 {
        refuse!(at line, "line {line}: the radius is {radius}, but must be positive");
    }
    Ok((centre, radius, index))
}

/// Spheres from their numbered rows.
pub fn spheres<'a>(rows: impl Iterator<Item = (usize, &'a str)> + Clone) -> Result<Spheres> {
    let (centres, radii, indices): (_, _, Vec<_>) = rows
        .clone()
        .map(|(line, row)| sphere(line, row))
        .collect::<Result<_>>()?;
    let (materials, indices) = spheres::distinct(indices.into_iter());
    let mut bare = rows
        .filter(|(_, row)| !row.contains('(') && numbers(row).is_some_and(|own| own.len() == 6));
    Ok(Spheres {
        centres,
        radii,
        materials,
        indices,
        has_materials: true,
        notes: bare
            .next()
            .map(|(line, _)| format!("line {line}: {BARE_INDEX}"))
            .into_iter()
            .collect(),
    })
}

pub const BARE_INDEX: &str = "an index without brackets is used here, but MSTM ignores it and takes 1; write (n,k) for both to agree";

/// The rows up to `end_of_sphere_data`, of a list that begins on the line `start`.
fn list<'a>(start: usize, lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Spheres> {
    let mut rows = Vec::new();
    for (line, row) in lines {
        if !row.eq_ignore_ascii_case("end_of_sphere_data") {
            rows.push((line, row));
        } else if rows.is_empty() {
            refuse!(at start, "line {start}: `sphere_data` lists no spheres");
        } else {
            return spheres(rows.into_iter());
        }
    }
    refuse!(at start, "line {start}: `sphere_data` has no `end_of_sphere_data`; the file may be cut short")
}

struct Loop {
    keyword: String,
    line: usize,
    /// Of the real part, and of any imaginary one.
    starts: Vec<f64>,
    steps: Vec<f64>,
    count: usize,
}

impl Loop {
    /// From the lines after `loop_variable`: the keyword, and then its start, stop and step.
    fn read<'a>(start: usize, lines: &mut impl Iterator<Item = (usize, &'a str)>) -> Result<Self> {
        let mut name = lines.next();
        // MSTM 4 reads a sphere's number here, and has no keyword that it applies to.
        if name.is_some_and(|(_, name)| name.eq_ignore_ascii_case("sphere_number")) {
            name = lines.nth(1);
        }
        let (Some((_, keyword)), Some((line, range))) = (name, lines.next()) else {
            refuse!(at start, "line {start}: `loop_variable` needs a keyword, and then its start, stop and step");
        };
        let Some(values) = numbers(range).filter(|own| [3, 6].contains(&own.len())) else {
            refuse!(at line, "line {line}: a loop needs a start, a stop and a step, not `{}`", excerpt(range));
        };
        let [starts, stops, steps] =
            [0, 1, 2].map(|part| values[part * values.len() / 3..][..values.len() / 3].to_vec());
        let spans = Vec::from_iter(stops.iter().zip(&starts).map(|(stop, start)| stop - start));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let count =
            ((dot(&spans, &spans).sqrt() + LOOP_SLACK) / dot(&steps, &steps).sqrt()).floor() + 1.0;
        if !(1.0..=MOST_RUNS as f64).contains(&count) || dot(&spans, &steps) < 0.0 {
            refuse!(at line, "line {line}: the loop's step must lead from its start to its stop, in {MOST_RUNS} runs at most");
        }
        Ok(Self {
            keyword: keyword.to_lowercase(),
            line,
            starts,
            steps,
            count: count as usize,
        })
    }

    /// Gives the keyword its value after so many steps, and returns the parts of that.
    fn set(&self, keywords: &mut Keywords, steps: usize) -> Vec<f64> {
        let parts = self.starts.iter().zip(&self.steps);
        let parts = Vec::from_iter(
            parts.map(|(start, step)| super::super::unit::tidy(start + step * steps as f64)),
        );
        keywords.set(
            &self.keyword,
            self.line,
            Vec::from_iter(parts.iter().map(f64::to_string)).join(","),
        );
        parts
    }
}

/// What lies between two `new_run`s, with all that came before.
struct Stage {
    keywords: Keywords,
    listed: Option<Arc<Spheres>>,
    /// From the outer one.
    loops: Vec<Loop>,
    /// The runs up to its end.
    end: usize,
}

pub struct Run {
    pub keywords: Keywords,
    pub listed: Option<Arc<Spheres>>,
    /// The keywords of its loops, and their values.
    pub varied: Vec<(String, f64)>,
}

pub struct Runs(Vec<Stage>);

impl Runs {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut stages, mut lines) = (Self(Vec::new()), lines(text));
        let (mut keywords, mut listed, mut loops) = (Keywords::default(), None, Vec::<Loop>::new());
        loop {
            let (number, line) = lines.next().unwrap_or((0, "end_of_options"));
            match line.to_lowercase().as_str() {
                end @ ("end_of_options" | "new_run") => {
                    let count = loops
                        .iter()
                        .fold(1, |count, own| own.count.saturating_mul(count));
                    if stages.len().saturating_add(count) > MOST_RUNS {
                        refuse!("has more runs than the limit of {MOST_RUNS}");
                    }
                    let stage = Stage {
                        keywords: keywords.clone(),
                        listed: listed.clone(),
                        loops: std::mem::take(&mut loops),
                        end: stages.len() + count,
                    };
                    // MSTM leaves a loop's keyword one step past its end.
                    stage
                        .loops
                        .iter()
                        .for_each(|own| drop(own.set(&mut keywords, own.count)));
                    stages.0.push(stage);
                    if end == "end_of_options" {
                        return Ok(stages);
                    }
                }
                "loop_variable" => loops.push(Loop::read(number, &mut lines)?),
                "sphere_data" => listed = Some(Arc::new(list(number, &mut lines)?)),
                keyword => match lines.next() {
                    Some((line, value)) => {
                        listed.take_if(|_| keyword == "sphere_data_input_file");
                        keywords.set(keyword, line, value.to_owned());
                    }
                    None => refuse!(at number, "line {number}: `{}` has no value", excerpt(line)),
                },
            }
        }
    }

    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |stage| stage.end)
    }

    pub fn get(&self, number: usize) -> Run {
        let stage = &self.0[self.0.partition_point(|stage| stage.end <= number)];
        let mut run = Run {
            keywords: stage.keywords.clone(),
            listed: stage.listed.clone(),
            varied: Vec::new(),
        };
        let mut within: usize = stage.loops.iter().map(|own| own.count).product();
        let place = number + within - stage.end;
        for own in &stage.loops {
            within /= own.count;
            let parts = own.set(&mut run.keywords, place / within % own.count);
            let suffixes: &[&str] = if parts.len() == 1 {
                &[""]
            } else {
                &["_re", "_im"]
            };
            run.varied.extend(
                suffixes
                    .iter()
                    .map(|suffix| format!("{}{suffix}", own.keyword))
                    .zip(parts),
            );
        }
        run
    }
}
