//! One of several parts of a job, for other machines to do.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Parts may be numbered from 0 or from 1, since `0/N` and `N/N` are the same part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Shard = Shard { index: 0, count: 1 };

    pub fn owns(self, position: usize) -> bool {
        position % self.count == self.index % self.count
    }

    /// Its items, which are spread so that each part gets as many of the first and dearest.
    pub fn share<T>(self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        items.into_iter().enumerate().filter(|(position, _)| self.owns(*position)).map(|(_, item)| item).collect()
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const MOST: usize = 1 << 20;
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let fitting = numbers.filter(|&(index, count)| index <= count && (1..=MOST).contains(&count));
        fitting.map(|(index, count)| Self { index, count }).ok_or("expected I/N with I from 0 to N, such as 2/8".into())
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

#[derive(clap::Args)]
pub struct ShardOption {
    /// Do only part I of N, for `table merge` to join [default: the task of a Slurm array]
    #[arg(long, value_name = "I/N", value_parser = |text: &str| Shard::try_from(text.to_owned()))]
    shard: Option<Shard>,
}

impl ShardOption {
    pub fn get(&self) -> Result<Option<Shard>> {
        let variable = |name| std::env::var(format!("SLURM_ARRAY_TASK_{name}")).ok()?.parse::<usize>().ok();
        let Some((id, count)) = variable("ID").zip(variable("COUNT")).filter(|_| self.shard.is_none()) else {
            return Ok(self.shard);
        };
        let (first, step) = (variable("MIN").unwrap_or(0), variable("STEP").unwrap_or(1).max(1));
        let is_regular = variable("MAX").is_none_or(|last| last.saturating_sub(first) / step + 1 == count);
        let index = if first <= 1 && step == 1 { id } else { id.saturating_sub(first) / step };
        let shard = Shard::try_from(format!("{index}/{count}")).ok().filter(|_| is_regular);
        shard
            .map(Some)
            .ok_or_else(|| anyhow!("the Slurm array is not one even range; say which part this is with --shard I/N"))
    }
}
