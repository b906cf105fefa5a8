//! One job's part of a batch that an array of jobs shares.

use serde::Serialize;
use std::ops::Range;
use std::str::FromStr;

/// The flag `--shard`.
#[derive(clap::Args)]
pub struct Sharding {
    /// Do only part I of N, from 0. The parts' results, in order, are those of the whole
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

/// One of several equal parts; by default the whole.
#[derive(Clone, Copy, Serialize)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .map(|(index, count)| (index.trim().parse(), count.trim().parse()));
        match numbers {
            Some((Ok(index), Ok(count))) if index < count => Ok(Self { index, count }),
            _ => Err("give I/N, with I from 0 to N − 1"),
        }
    }
}

impl Shard {
    /// The `--shard` of any subcommand.
    pub(crate) fn in_command(matches: &clap::ArgMatches) -> Option<Self> {
        match matches.subcommand() {
            Some((_, inner)) => Self::in_command(inner),
            None => matches.try_get_one("shard").ok()?.copied(),
        }
    }

    pub(crate) fn index(self) -> usize {
        self.index as usize
    }

    /// Where its share of `len` starts and ends, times the number of shards.
    fn ends(self, len: u128) -> [u128; 2] {
        [0, 1].map(|end| (u128::from(self.index) + end) * len)
    }

    /// The files that may hold some of its members. Each file counts as an equal share of the
    /// whole, so that a shard need not open the others.
    pub fn files(self, files: usize) -> Range<usize> {
        let ([start, end], count) = (self.ends(files as u128), u128::from(self.count));
        (start / count) as usize..end.div_ceil(count) as usize
    }

    /// Its part of the `members` of one of the files.
    pub fn members(self, file: usize, files: usize, members: usize) -> Range<usize> {
        let members = members as u128;
        let [start, end] = self.ends(files as u128 * members).map(|end| {
            end.div_ceil(self.count.into())
                .saturating_sub(file as u128 * members)
                .min(members) as usize
        });
        start..end
    }
}
