//! Joins a rewrite with the earlier ones whose code it replaced, so that a reader is shown only lines of the input.

use lanesmith_isa::{Cost, SourceLine, Statement};
use lanesmith_peephole::{FunctionOutcome, Rewrite};
use std::collections::{HashMap, HashSet};

/// `original` has the function's lines in the input, with their numbers.
pub(crate) fn joined<'l>(
    function: &FunctionOutcome,
    original: impl Iterator<Item = (&'l SourceLine, u32)>,
) -> Vec<Rewrite> {
    let kept: HashSet<_> = function.origins.iter().flatten().collect();
    let mut removed = HashMap::<_, Vec<_>>::new();
    for (line, number) in original.filter(|(_, number)| !kept.contains(number)) {
        removed.entry(line.code()).or_default().push(number);
    }
    // For each new instruction, the rewrites that have put it in, with the nearest last.
    let (mut all, mut makers) = (Vec::<Option<Rewrite>>::new(), HashMap::<String, Vec<usize>>::new());
    for rewrite in &function.rewrites {
        let mut whole = rewrite.clone();
        for code in rewrite.before.iter().rev().filter(|code| !removed.contains_key(code.as_str())) {
            let mut candidates = std::iter::from_fn(|| makers.get_mut(code)?.pop());
            let is_pending = whole.before.contains(code);
            let Some(earlier) = is_pending.then(|| candidates.find_map(|index| all[index].take())).flatten() else {
                continue;
            };
            whole = composed(earlier, whole, function);
            // The two may have been interleaved.
            whole.before.sort_by_key(|code| {
                let numbers = removed.get(code.as_str()).map_or(&[][..], Vec::as_slice);
                numbers[..numbers.partition_point(|&number| number <= rewrite.line)]
                    .last()
                    .map_or(u32::MAX, |&number| number)
            });
        }
        whole.after.iter().for_each(|code| makers.entry(code.clone()).or_default().push(all.len()));
        all.push(Some(whole));
    }
    all.into_iter().flatten().collect()
}

/// The instructions that the first rewrite puts in and the second takes out cancel.
fn composed(first: Rewrite, mut second: Rewrite, function: &FunctionOutcome) -> Rewrite {
    let (mut after, mut passing) = (Vec::new(), Cost::default());
    for code in first.after {
        let Some(place) = second.before.iter().position(|taken| *taken == code) else {
            after.push(code);
            continue;
        };
        let statement = Statement::read(&second.before.remove(place), &function.target);
        passing = passing + statement.map_or(Cost::default(), |statement| statement.cost(&function.target));
    }
    let cost = |side: usize| {
        let Cost { instructions, cycles, bytes } = first.costs[side] + second.costs[side];
        Cost {
            instructions: instructions.saturating_sub(passing.instructions),
            cycles: cycles.saturating_sub(passing.cycles),
            bytes: bytes.saturating_sub(passing.bytes),
        }
    };
    // The table alone would not have got further than the search did.
    let (kind, rule) = match first.kind == "search" || second.find.is_none() {
        true => (first.kind, first.rule),
        false => (second.kind, second.rule),
    };
    let (costs, before) = ([0, 1].map(cost), [first.before, second.before].concat());
    Rewrite {
        before,
        after: [after, second.after].concat(),
        costs,
        kind,
        rule,
        find: second.find.or(first.find),
        ..second
    }
}
