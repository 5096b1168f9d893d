//! The memory of a run of the IR. An access that is undefined, or that races, ends the run.

use super::draw::Draw;
use crate::terms::split;
use lanesmith_bits::{Bv, Format, Term, Word};
use lanesmith_ir::{Element, Scalar, Type};
use lanesmith_isa::AtomicOperation;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Region {
    Global,
    /// The LDS that a caller's pointers reach.
    Shared,
    /// An [`Object`] by its position, with the group or the work-item that has this copy of it.
    Object(usize, usize),
}

/// One byte.
pub(super) type Cell = (Region, u64);

/// A variable or an `alloca`, whose address the code may choose.
pub(super) struct Object {
    pub address_space: u32,
    pub address: u64,
    pub size: u64,
    pub bytes: Option<Vec<u8>>,
}

/// The bytes that all runs of a round start with. Each is drawn when it is first read.
pub(super) struct Initial {
    pub draw: Draw,
    pub bytes: FxHashMap<Cell, u8>,
    /// The addresses of global memory that may be drawn and written.
    pub buffers: Vec<Range<u64>>,
    /// The values that were drawn, in their order.
    pub drawn: Vec<(Cell, Bv)>,
    /// The bytes that the atomics of several work-items change, and whether their order leaves the same value.
    pub contended: FxHashMap<Cell, bool>,
    /// The bytes that some run has accessed.
    pub touched: FxHashSet<Cell>,
}

/// Who accesses memory, and between which barriers.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Accessor {
    pub item: usize,
    pub group: usize,
    pub epoch: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Stored<'p> {
    pub byte: Element<Term<'p>>,
    pub item: usize,
    /// The instruction, and how many had run before it.
    pub step: usize,
    pub time: usize,
    /// For the first byte of a float.
    pub format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    Write,
    /// An atomic load has no operation.
    Atomic(Option<AtomicOperation>),
}

#[derive(Default)]
pub(super) struct Memory<'p> {
    pub stored: FxHashMap<Cell, Stored<'p>>,
    /// For each use of a byte, the latest accessor and the latest before that of another work-item.
    history: FxHashMap<Cell, Vec<(Use, Accessor)>>,
}

impl Initial {
    pub fn new(draw: Draw, buffers: Vec<Range<u64>>) -> Self {
        let (bytes, drawn, contended, touched) = Default::default();
        Self { draw, bytes, buffers, drawn, contended, touched }
    }

    pub fn set(&mut self, address: u64, bytes: &[u8]) {
        self.bytes.extend((address..).zip(bytes).map(|(address, &byte)| ((Region::Global, address), byte)));
    }

    pub fn is_writable(&self, (region, address): Cell) -> bool {
        region != Region::Global || self.buffers.iter().any(|buffer| buffer.contains(&address))
    }

    /// Gives the bytes of a value their contents, unless they have some.
    pub fn fill(&mut self, (region, start): Cell, ty: &Type) {
        for (offset, member) in ty.members() {
            let scalar = member.scalar().filter(|scalar| scalar.width() % 8 == 0).unwrap_or(Scalar::Int(8));
            for at in (start + offset..start + offset + member.store_size()).step_by(scalar.width() as usize / 8) {
                let cells = (at..at + u64::from(scalar.width() / 8)).map(|at| (region, at));
                if cells.clone().any(|cell| self.is_writable(cell) && !self.bytes.contains_key(&cell)) {
                    let value = self.draw.scalar(scalar, false);
                    let mut byte = |(cell, byte): (Cell, Bv)| {
                        Bv::new(8, (*self.bytes.entry(cell).or_insert(byte.bits() as u8)).into())
                    };
                    let value = cells.zip(split(value, 8)).map(&mut byte).reduce(|low, high| high.concat(low));
                    self.drawn.extend(value.map(|value| ((region, at), value)));
                }
            }
        }
    }
}

impl Memory<'_> {
    /// `None` for a race. Atomics that meet are noted, and the run must then start again.
    pub fn note(&mut self, cell: Cell, kind: Use, accessor: Accessor, initial: &mut Initial) -> Option<()> {
        use AtomicOperation::*;
        initial.touched.insert(cell);
        let history = self.history.entry(cell).or_default();
        let is_concurrent = |other: &Accessor| {
            other.item != accessor.item && (other.group != accessor.group || other.epoch == accessor.epoch)
        };
        for (earlier, _) in history.iter().filter(|(_, other)| is_concurrent(other)) {
            match (*earlier, kind) {
                (Use::Read | Use::Atomic(None), Use::Read | Use::Atomic(None)) => {}
                (Use::Atomic(_), Use::Atomic(operation)) => {
                    let commutes = matches!(
                        operation,
                        Some(Add | Subtract | And | Or | Xor | SignedMin | SignedMax | UnsignedMin | UnsignedMax)
                    );
                    let is_fixed = commutes
                        && history.iter().all(|(other, _)| *other == kind || matches!(other, Use::Read | Use::Write));
                    *initial.contended.entry(cell).or_insert(is_fixed) &= is_fixed;
                }
                _ => return None,
            }
        }
        // Two accessors of each group are enough to show any later conflict.
        history.retain(|(other, by)| {
            *other != kind || by.group != accessor.group || by.epoch == accessor.epoch && by.item != accessor.item
        });
        if history.iter().filter(|(other, by)| *other == kind && by.group == accessor.group).count() < 2 {
            history.push((kind, accessor));
        }
        Some(())
    }
}
