//! Byte permutations, and the lookup of a vector element by a variable index.

use super::Legaliser;
use super::error::LegaliseError;
use super::wiring::{Run, Trace};
use itertools::Itertools;
use lanesmith_bits::{Op, Term, Ternary, Word};

const ZEROS: u128 = 12;
const ONES: u128 = 13;

/// A byte's provider, if it is not a constant, and its `v_perm_b32` selector with the provider as the low word.
type ByteSource<'w> = (Option<Term<'w>>, u128);

fn byte_source<'w>(trace: &Trace<'w>, at: u32) -> Option<ByteSource<'w>> {
    let overlaps = |run: &&Run| run.at < at + 8 && at < run.at + run.width + run.copies;
    let (demanded, constant) = (trace.demanded >> at & 0xff, trace.constant >> at & 0xff);
    let Some(run) = trace.runs.iter().filter(overlaps).at_most_one().ok()? else {
        return [(0, ZEROS), (demanded, ONES)]
            .into_iter()
            .find(|(bits, _)| *bits == constant)
            .map(|(_, selector)| (None, selector));
    };
    let (end, top) = (run.at + run.width, run.from + run.width);
    let reaches = |end: u32| run.at <= at && demanded >> (end - at).min(8) == 0 && run.provider.width() > 1;
    match () {
        _ if at < end && reaches(end) && (run.from + at - run.at).is_multiple_of(8) => {
            Some((Some(run.provider), ((run.from + at - run.at) / 8).into()))
        }
        // `v_perm_b32` can replicate only the sign of a 16-bit half.
        _ if at + 1 >= end && reaches(end + run.copies) && top % 16 == 0 => {
            Some((Some(run.provider), (7 + top / 16).into()))
        }
        _ => None,
    }
}

impl<'s, 'w> Legaliser<'_, 's, 'w> {
    /// The word as one permutation, or as two that are merged.
    pub(super) fn permuted(&self, trace: &Trace<'w>) -> Option<Term<'w>> {
        let sources =
            [byte_source(trace, 0)?, byte_source(trace, 8)?, byte_source(trace, 16)?, byte_source(trace, 24)?];
        let providers = sources.iter().filter_map(|(provider, _)| *provider).unique().collect_vec();
        let permutation = |pair: &[Term<'w>]| {
            let selector = sources.iter().rev().fold(0, |upper, &(provider, byte_selector)| {
                upper << 8
                    | match provider.map(|provider| pair.iter().position(|&known| known == provider)) {
                        None | Some(Some(0)) => byte_selector,
                        Some(Some(_)) => byte_selector + if byte_selector < 8 { 4 } else { 2 },
                        Some(None) => ZEROS,
                    }
            });
            let [low, high] = [pair[0], pair[pair.len() - 1]].map(|provider| self.graph.any_extended(provider));
            high.ternary(Ternary::Permute, low, low.constant(32, selector))
        };
        providers.chunks(2).map(permutation).reduce(|low, high| low | high)
    }

    /// A tree of selects on neighbouring bits of an index, as a lookup in up to eight packed bytes.
    pub(super) fn looked_up(&mut self, select: Term<'s>) -> Result<Option<Term<'w>>, LegaliseError> {
        let ((index, top), size) = (select.operand(0).as_field(), select.width());
        let (mut elements, mut bits) = (vec![select], 0);
        let tests =
            |term: &Term<'s>, bit: u32| term.op() == Op::Ternary(Ternary::Select) && term.operand(0) == index.bit(bit);
        while bits <= top && size << bits < 64 && elements.iter().all(|element| tests(element, top - bits)) {
            elements = elements.iter().flat_map(|element| [element.operand(2), element.operand(1)]).collect();
            bits += 1;
        }
        let packed = elements.iter().copied().reduce(|low, high| high.concat(low)).expect("there is an element");
        // Packing pays only for elements that are not selects themselves.
        let is_leaf = |element: &Term| element.op() != Op::Ternary(Ternary::Select);
        if !matches!(size, 8 | 16) || index.width() == 1 || packed.width() < 32 || !elements.iter().all(is_leaf) {
            return Ok(None);
        }
        let (table, position) = (self.value(packed)?, index.field(top + 1 - bits, bits));
        if size == 8 && table.width() == 64 {
            let selector = self.wired(position.zext(8), 32)?;
            return Ok(Some(table.high(32).ternary(Ternary::Permute, table.low(32), selector).low(8)));
        }
        let amount = self.wired(position.concat(position.constant(size.ilog2(), 0)), table.width())?;
        Ok(Some(table.lshr(amount).low(size)))
    }
}
