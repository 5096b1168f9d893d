//! Joins a rewrite with the earlier ones whose code it replaced, so that a reader is shown only lines of the input.

use lanesmith_isa::{Cost, SourceLine, Statement};
use lanesmith_peephole::{FunctionOutcome, Rewrite};
use std::collections::{HashMap, HashSet};

/// `original` has the function's lines in the input, with their numbers, and `new_lines` all lines of the output.
pub(crate) fn joined<'l>(
    function: &FunctionOutcome,
    original: impl Iterator<Item = (&'l SourceLine, u32)>,
    new_lines: &[&str],
) -> Vec<Rewrite> {
    let kept: HashSet<_> = function.origins.iter().flatten().collect();
    let mut removed = HashMap::<_, Vec<_>>::new();
    for (line, number) in original.filter(|(_, number)| !kept.contains(number)) {
        removed.entry(line.code()).or_default().push(number);
    }
    let places = Places::of(function, new_lines);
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
            places.put_in_order(&mut whole.after, rewrite.line);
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

/// Where each new instruction stands in the output: the last line of the input before it, and its own index.
struct Places<'t>(HashMap<&'t str, Vec<(u32, usize)>>);

impl<'t> Places<'t> {
    fn of(function: &FunctionOutcome, new_lines: &[&'t str]) -> Self {
        let (mut places, mut last_kept) = (HashMap::<_, Vec<_>>::new(), 0);
        for (index, (origin, line)) in
            function.origins.iter().zip(&new_lines[function.first_line as usize - 1..]).enumerate()
        {
            match origin {
                Some(number) => last_kept = *number,
                None => {
                    places.entry(line.split(';').next().unwrap_or(line).trim()).or_default().push((last_kept, index))
                }
            }
        }
        Self(places)
    }

    /// Sorts instructions as they stand near a line of the input. One that a later rewrite has changed follows its
    /// predecessor.
    fn put_in_order(&self, codes: &mut Vec<String>, line: u32) {
        let mut place = 0;
        let mut placed = Vec::from_iter(codes.drain(..).map(|code| {
            let all = self.0.get(code.as_str()).map_or(&[][..], Vec::as_slice);
            let next = all.partition_point(|&(after, _)| after < line);
            let near = all[next.saturating_sub(1)..].iter().take(2).min_by_key(|(after, _)| after.abs_diff(line));
            place = near.map_or(place, |&(_, index)| index);
            (place, code)
        }));
        placed.sort_by_key(|(place, _)| *place);
        codes.extend(placed.into_iter().map(|(_, code)| code));
    }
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
