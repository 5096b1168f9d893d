//! One of several parts of a job, which other machines may do.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Part `index` of `count`. Parts may be numbered from 0 or from 1, since `0/N` and `N/N` are the same part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ShardError {
    #[error("expected I/N with I from 0 to N, such as 2/8")]
    Malformed,
    #[error("the Slurm array is not one even range; say which part this is with --shard I/N")]
    UnevenArray,
}

impl Shard {
    pub(crate) const WHOLE: Shard = Shard { index: 0, count: 1 };

    fn new(index: usize, count: usize) -> Option<Self> {
        const MAX_SHARDS: usize = 1 << 20;
        (index <= count && (1..=MAX_SHARDS).contains(&count)).then_some(Self { index, count })
    }

    /// The part that belongs to this task, if the process is a task of a Slurm array.
    pub fn of_slurm_task() -> Result<Option<Self>, ShardError> {
        let variable = |name| std::env::var(format!("SLURM_ARRAY_TASK_{name}")).ok()?.parse::<usize>().ok();
        let Some((id, count)) = variable("ID").zip(variable("COUNT")) else { return Ok(None) };
        let (first, step) = (variable("MIN").unwrap_or(0), variable("STEP").unwrap_or(1).max(1));
        let is_regular = variable("MAX").is_none_or(|last| last.saturating_sub(first) / step + 1 == count);
        let index = if first <= 1 && step == 1 { id } else { id.saturating_sub(first) / step };
        Self::new(index, count).filter(|_| is_regular).map(Some).ok_or(ShardError::UnevenArray)
    }

    pub(crate) fn owns(self, position: usize) -> bool {
        position % self.count == self.index % self.count
    }

    /// This part's items. They are dealt out in turn, so that each part gets as many of the first, which take longest.
    pub(crate) fn share<T>(self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        items.into_iter().enumerate().filter(|(position, _)| self.owns(*position)).map(|(_, item)| item).collect()
    }

    /// The usual name of this part's file.
    pub(crate) fn file_name(self) -> String {
        format!("shard-{}-of-{}.ron", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = ShardError;

    fn try_from(text: String) -> Result<Self, ShardError> {
        let shard = text.split_once('/').and_then(|(index, count)| Self::new(index.parse().ok()?, count.parse().ok()?));
        shard.ok_or(ShardError::Malformed)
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
