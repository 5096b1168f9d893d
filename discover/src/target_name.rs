//! Targets as shards and recipes spell them.

use crate::error::DiscoverError;
use lanesmith_isa::{Assumption, Assumptions, Target};

/// The processor, then its features if it has any, then its assumptions if they are not the usual ones.
pub(crate) fn target_name(target: &Target) -> String {
    let usual = target.assuming(Assumptions::sourced());
    if usual != *target {
        return format!("{}; assuming {}", target_name(&usual), target.assumptions());
    }
    let is_plain = Target::new(target.name(), "").is_ok_and(|plain| plain == *target);
    if is_plain { target.name().into() } else { format!("{} {}", target.name(), target.attributes()) }
}

pub(crate) fn named_target(name: &str) -> Result<Target, DiscoverError> {
    if let Some((usual, names)) = name.split_once("; assuming ") {
        let read = |name: &str| name.parse::<Assumption>().map_err(|error| DiscoverError::Assumption(error.into()));
        return Ok(named_target(usual)?.assuming(names.split_terminator(", ").map(read).collect::<Result<_, _>>()?));
    }
    let (mcpu, mattr) = name.split_once(' ').unwrap_or((name, ""));
    Ok(Target::new(mcpu, mattr)?)
}
