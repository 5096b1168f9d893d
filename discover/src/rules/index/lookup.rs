//! Patterns filed by their values on the samples, and the instructions that give those values.

use super::forms::{Choice, Output};
use super::operands::Operand;
use super::samples::{Column, PROBES, ROWS, Samples, comparable};
use crate::rules::cuts::Pattern;
use itertools::Itertools;
use lanesmith_bits::{Bv, Word};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::LazyCell;

/// On how many rows a pattern must have another value than its commonest.
const MIN_TELLING: usize = 3;

/// An instruction on operands that gives a pattern's value on all samples.
#[derive(Clone)]
pub(super) struct Match<'a> {
    pub choice: &'a Choice,
    pub operands: SmallVec<[&'a Operand; 4]>,
    pub output: Output,
}

type PartialColumn = [Option<u64>; ROWS];

/// The patterns of one signature, filed by their values.
#[derive(Default)]
pub(super) struct Lookup {
    pub widths: Vec<u32>,
    /// The widths and first values of the patterns without conditions, and then all their values.
    pub plain: FxHashMap<(u32, [u64; PROBES]), FxHashMap<Column, Vec<usize>>>,
    /// By its width and by a probe on which its conditions hold, each other pattern with its values on such rows.
    conditional: FxHashMap<(u32, usize, u64), Vec<(usize, PartialColumn)>>,
}

impl Lookup {
    pub fn new<'p>(patterns: impl Iterator<Item = (usize, &'p Pattern)>, samples: &Samples) -> Self {
        let mut lookup = Self::default();
        for (index, pattern) in patterns {
            let values = samples.rows.each_ref().map(|row| pattern.source.value(row));
            let (width, column) = (values[0].width(), values.map(comparable));
            let holds =
                |row: usize| pattern.conditions.iter().all(|condition| condition.value(&samples.rows[row]).is_set());
            // Almost anything would match a value that hardly varies.
            let telling = (0..ROWS).filter(|&row| holds(row)).map(|row| column[row]).counts();
            if telling.values().sum::<usize>() < telling.values().max().unwrap_or(&0) + MIN_TELLING {
                continue;
            }
            lookup.widths.extend((!lookup.widths.contains(&width)).then_some(width));
            if pattern.conditions.is_empty() {
                let probes = std::array::from_fn(|row| column[row]);
                lookup.plain.entry((width, probes)).or_default().entry(column).or_default().push(index);
            } else if let Some(probe) = (0..PROBES).find(|&row| holds(row)) {
                let wanted = std::array::from_fn(|row| holds(row).then_some(column[row]));
                lookup.conditional.entry((width, probe, column[probe])).or_default().push((index, wanted));
            }
        }
        lookup
    }

    /// The patterns that a choice gives on any of these operands, which must read every placeholder.
    pub fn matches<'a>(
        &self,
        choice: &'a Choice,
        lists: &[&'a [Operand]],
        samples: &Samples,
    ) -> Vec<(usize, Match<'a>)> {
        let (mut found, all_leaves) = (Vec::new(), (1 << samples.rows[0].len()) - 1);
        let outputs = self
            .widths
            .iter()
            .flat_map(|&width| choice.outputs(width).map(move |output| (output, width)))
            .collect_vec();
        for_each_tuple(lists, &mut SmallVec::new(), all_leaves * u8::from(!outputs.is_empty()), &mut |operands| {
            let run = |row: usize| choice.run(operands.iter().map(|operand| operand.column[row]), samples.noise[row]);
            let (probes, results) =
                (std::array::from_fn::<_, PROBES, _>(run), LazyCell::new(|| std::array::from_fn::<_, ROWS, _>(run)));
            for &(output, width) in &outputs {
                let read = |(value, flag): (Bv, Bv)| {
                    comparable(match output {
                        Output::Low => value.low(width),
                        Output::High => value.high(width),
                        Output::Flag => flag,
                    })
                };
                let (probes, column) = (probes.map(read), LazyCell::new(|| results.map(read)));
                let plain =
                    self.plain.get(&(width, probes)).and_then(|columns| columns.get(&*column)).into_iter().flatten();
                let conditional =
                    (0..PROBES).filter_map(|row| self.conditional.get(&(width, row, probes[row]))).flatten();
                let agrees = |wanted: &[Option<u64>]| {
                    wanted.iter().zip(&*column).all(|(wanted, given)| wanted.is_none_or(|wanted| wanted == *given))
                };
                let conditional = conditional.filter(|(_, wanted)| agrees(wanted)).map(|(index, _)| index);
                found.extend(
                    plain.chain(conditional).map(|&index| (index, Match { choice, operands: operands.into(), output })),
                );
            }
        });
        found
    }
}

/// Visits the tuples that read the `missing` placeholders, and have at most one operand that takes an instruction in
/// every context.
fn for_each_tuple<'a>(
    lists: &[&'a [Operand]],
    chosen: &mut SmallVec<[&'a Operand; 4]>,
    missing: u8,
    visit: &mut impl FnMut(&[&'a Operand]),
) {
    let Some((list, rest)) = lists.split_first().filter(|_| missing != 0 || !chosen.is_empty()) else {
        return if missing == 0 && lists.is_empty() {
            visit(chosen)
        };
    };
    let has_computed = chosen.iter().any(|operand| operand.is_computed);
    for operand in list.iter().filter(|operand| !(has_computed && operand.is_computed)) {
        chosen.push(operand);
        for_each_tuple(rest, chosen, missing & !operand.leaves, visit);
        chosen.pop();
    }
}
