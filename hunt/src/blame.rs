//! Finds the pass of llc that brings a fault in, by `-opt-bisect-limit`.

use crate::case::Case;
use crate::judge::{Compiled, Judge};
use std::time::Duration;

/// A check that runs out of time counts as right, and would shift the blame to a later pass.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// The number and the name of the pass. `None` if the fault needs no pass that can be skipped, or llc does not say.
pub fn pass(case: &Case, compiled: &Compiled, judge: &Judge) -> Option<(usize, String)> {
    let flags =
        [judge.invocation.llc_flags(&compiled.triple), vec![format!("-opt-bisect-limit={}", i32::MAX - 1)]].concat();
    let [_, log] = judge.llc.run(&case.alone(), 1, &flags).ok()?.ok()?;
    let named = |line: &str| {
        Some(line.strip_prefix("BISECT: running pass (")?.split_once(") ")?.1.rsplit_once(" on ")?.0.to_owned())
    };
    let passes: Vec<_> = log.lines().filter_map(named).collect();
    let mut is_cut_short = false;
    let is_right = |limit: &usize| {
        let limited = judge.compile_with(std::slice::from_ref(case), Some(format!("-opt-bisect-limit={limit}")), None);
        is_cut_short |= !limited.as_ref().is_ok_and(|all| all.iter().all(Option::is_some));
        !limited.is_ok_and(|all| all.iter().flatten().any(|compiled| judge.is_wrong(&compiled.verdict(TIME_LIMIT))))
    };
    let number = (0..passes.len()).collect::<Vec<_>>().partition_point(is_right);
    Some((number, passes.get(number.checked_sub(1)?)?.clone())).filter(|_| !is_cut_short)
}
