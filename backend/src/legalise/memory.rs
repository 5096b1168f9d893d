//! Splits each group of accesses into instructions.

use super::address::Address;
use super::error::LegaliseError;
use super::{Legaliser, Source, Transfer};
use crate::code::Shape;
use crate::record::{FLAT, Group, SHARED};
use lanesmith_bits::{Role, Term, Variable, Word};
use lanesmith_isa::{Features, Unit};
use std::ops::Range;

/// The bytes of a group that one instruction moves.
pub(super) struct Piece {
    unit: Unit,
    span: Range<i64>,
}

/// The pieces of a group, each with the index of its transfer. Addresses are filled in later, once every loaded word
/// that they may read has a home.
pub(super) type Planned = Vec<(Piece, usize)>;

impl<'s, 'w> Legaliser<'_, 's, 'w> {
    fn vector_unit(&self, group: &Group) -> Unit {
        match group.space {
            SHARED => Unit::Shared,
            _ if group.space == FLAT || self.target.has(Features::GFX8) => Unit::Flat,
            _ => Unit::Global,
        }
    }

    fn pieces(&self, group: &Group<'s>) -> Vec<Piece> {
        let is_whole = group.store || group.volatile;
        let wanted = group.bytes.iter().filter(|(_, byte)| is_whole || self.demand.reads(**byte)).map(|(at, _)| *at);
        let (wanted, mut pieces) = (wanted.collect::<Vec<_>>(), Vec::<Piece>::new());
        let is_scalar = group.is_unwritten
            && !matches!(group.space, FLAT | SHARED)
            && self.uniformity.is_uniform(group.base.per_lane);
        let mut rest = &wanted[..];
        while !rest.is_empty() {
            let done = pieces.last().map_or(i64::MIN, |last| last.span.end);
            let scalar = is_scalar.then(|| self.scalar_span(group, rest)).flatten();
            let piece = scalar.map_or_else(
                || Piece { unit: self.vector_unit(group), span: self.vector_span(group, rest, done) },
                |span| Piece { unit: Unit::Scalar, span },
            );
            rest = &rest[rest.partition_point(|at| *at < piece.span.end)..];
            pieces.push(piece);
        }
        pieces
    }

    /// The bytes of the next scalar load.
    fn scalar_span(&self, group: &Group, wanted: &[i64]) -> Option<Range<i64>> {
        let start = (wanted[0] - 3..=wanted[0]).find(|&at| group.alignment(at) >= 4)?;
        let used = |words: i64| {
            let inside = wanted.iter().take_while(|&&at| at < start + 4 * words);
            inside.fold(0u32, |used, at| used | 1 << ((at - start) / 4))
        };
        let is_worthwhile = |&words: &i64| {
            let exists = words != 3 || self.target.has(Features::GFX12);
            let smaller = if words == 4 && self.target.has(Features::GFX12) { 3 } else { (words + 1) / 2 };
            let is_dense = 2 * i64::from(used(words).count_ones()) >= words && used(words) >> smaller != 0;
            exists && is_dense && (0..words).all(|word| group.is_readable(start + 4 * word))
        };
        Some(start..start + 4 * [16, 8, 4, 3, 2].into_iter().find(is_worthwhile).unwrap_or(1))
    }

    /// The bytes of the next vector access. It starts at `done` or later, and has only bytes that the IR accesses, or
    /// the rest of an aligned block that the IR loads from.
    fn vector_span(&self, group: &Group, wanted: &[i64], done: i64) -> Range<i64> {
        let fits = |span: &Range<i64>| {
            let size = (span.end - span.start) as u64;
            let needed = self.target.needed_alignment(self.vector_unit(group), size as u32, group.inside.is_some());
            let may_read_more = size >= 4 && !group.store && !group.volatile && group.alignment(span.start) >= 4;
            span.start >= done
                && group.alignment(span.start) >= needed.into()
                && (group.bytes.range(span.clone()).count() as u64 == size
                    || may_read_more && span.clone().step_by(4).all(|at| group.is_readable(at)))
        };
        // Starting at a word's first byte keeps the elements in their registers.
        let word = (wanted[0] - 3..=wanted[0]).find(|&at| group.alignment(at) >= 4).unwrap_or(wanted[0]);
        let spans = [1, 2, 4, 8, 12, 16]
            .into_iter()
            .flat_map(|size| [if size >= 4 { word } else { wanted[0] }, wanted[0]].map(|start| start..start + size));
        let reach = |span: &Range<i64>| wanted.iter().take_while(|at| span.contains(at)).count();
        let best = spans.filter(fits).min_by_key(|span| std::cmp::Reverse(reach(span)));
        best.unwrap_or(wanted[0]..wanted[0] + 1)
    }

    /// Adds the transfers of a group, and gives the words that it loads their homes.
    pub(super) fn plan(&mut self, number: usize, group: &Group<'s>) -> Planned {
        let mut planned = Vec::new();
        for piece in self.pieces(group) {
            let (index, size) = (self.graph.transfers.len(), (piece.span.end - piece.span.start) as u32);
            let last = group.bytes.get(&(piece.span.end - 1)).filter(|_| size < 4 && !group.store);
            let signed = last.is_some_and(|last| self.demand.signs.contains(&last.sign()));
            let Group { store, volatile, .. } = *group;
            let (unit, start) = (piece.unit, piece.span.start);
            let (half, is_anywhere) = (None, false);
            let shape =
                Shape { unit, store, volatile, size, signed, half, is_anywhere, offset: 0, group: number, start };
            for word in (0..shape.words()).filter(|_| !store) {
                let content = loaded_word(group, &shape, word.into());
                // The stand-in keeps only the known bits of the word. Its divergence follows from the register file.
                let (pool, name) = (content.pool(), "a loaded word");
                let like = pool.declare(
                    Variable { name: name.into(), role: Role::Input, per_lane: piece.unit != Unit::Scalar },
                    8 * size.min(4),
                );
                let bounded = self.bounded(content);
                let register = self.pool.stand_in(name, with_spare_bits_of(bounded, like.extend(32, signed)));
                self.graph.sources.insert(register, Source::Loaded(index, word));
                self.add_homes(content, register);
            }
            self.graph.transfers.push(Transfer {
                shape,
                base: None,
                index: None,
                data: Vec::new(),
                follows: Vec::new(),
            });
            planned.push((piece, index));
        }
        planned
    }

    pub(super) fn complete(
        &mut self,
        group: &Group<'s>,
        pieces: &Planned,
        all: &[Planned],
    ) -> Result<(), LegaliseError> {
        let mut follows: Vec<_> =
            group.follows.iter().flat_map(|&loads| &all[loads]).map(|(_, index)| *index).collect();
        let same_base = group.overwrites.map_or(&[][..], |loads| &all[loads]);
        for (Piece { unit, span }, transfer) in pieces {
            let (base, index, offset) = self.address(group, *unit, span.start)?;
            let is_anywhere =
                group.is_anywhere && *unit != Unit::Scalar && index.is_some_and(|index| index.is_constant(0));
            let starts = span.clone().step_by(4).filter(|_| group.store);
            let words: Vec<_> = starts.map(|start| bytes_of(group, start..span.end.min(start + 4))).collect();
            let (mut data, mut from_high) = (Vec::new(), false);
            for &bits in &words {
                let word = self.value(bits)?;
                let (source, low) = word.as_field();
                from_high = word.width() < 32 && low % 32 == 16 && self.target.has(Features::GFX9_UP);
                data.push(if from_high { source.field(low - 16, source.width().min(32)) } else { word });
            }
            self.pair_words(&data);
            self.shift_pairs(&words)?;
            let overlapping = same_base[same_base.partition_point(|(load, _)| load.span.end <= span.start)..].iter();
            follows.extend(overlapping.take_while(|(load, _)| load.span.start < span.end).map(|(_, index)| *index));
            let transfer = &mut self.graph.transfers[*transfer];
            let shape = Shape { offset, half: from_high.then_some(1), is_anywhere, ..transfer.shape };
            let index = index.filter(|_| !is_anywhere);
            *transfer = Transfer { shape, base, index, data, follows: std::mem::take(&mut follows) };
        }
        Ok(())
    }

    /// The base, the index and the immediate offset of an access.
    fn address(
        &mut self,
        group: &Group<'s>,
        unit: Unit,
        offset: i64,
    ) -> Result<(Option<Term<'w>>, Option<Term<'w>>, i64), LegaliseError> {
        let Address { base, index, addend, immediate } = Address::of(group, unit, offset, &self.target);
        let mut word_of = |part: Option<Term<'s>>| part.map(|part| self.value(part)).transpose();
        let (index, base, addend) = (word_of(index)?, word_of(base)?, word_of(addend)?);
        let [base, index] = [base, index].map(|part| part.map(|part| addend.map_or(part, |addend| part + addend)));
        Ok((base, index, immediate))
    }
}

/// A word with the leading zeros or the sign bits of `model`.
fn with_spare_bits_of<'s>(model: Term<'s>, word: Term<'s>) -> Term<'s> {
    match model.known().leading_zeros().min(31) {
        0 => word.low(33 - model.sign_bits()).sext(32),
        zeros => word.low(32 - zeros).zext(32),
    }
}

/// The contents of one register after a load.
pub(crate) fn loaded_word<'s>(group: &Group<'s>, shape: &Shape, word: usize) -> Term<'s> {
    bytes_of(group, shape.bytes_of_word(word)).extend(32, shape.signed)
}

/// The bytes of a span as one term. A byte that the IR does not access is undefined.
fn bytes_of<'s>(group: &Group<'s>, span: Range<i64>) -> Term<'s> {
    let spare = || group.base.uniform.pool().variable("a spare byte", 8, Role::UndefinedContents);
    let bytes = span.map(|at| group.bytes.get(&at).copied().unwrap_or_else(spare));
    bytes.reduce(|low, high| high.concat(low)).expect("a piece is not empty")
}
