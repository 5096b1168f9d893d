//! Where the accesses of a function point, as far as the known bits of their registers show.

use crate::subject::Subject;
use crate::unwritten::is_private;
use crate::values::{Mark, Values};
use lanesmith_asm::{Addresses, Dataflow, FlatReach, Node, coarse_hull, hull, reads_lds, solve};
use lanesmith_isa::{AccessKind, Action, Features, MemoryAccess, Operand, Register, Statement, Unit};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The changes of a block's range of LDS after which it grows in large steps, so that deep loops settle.
const MAX_EXACT_JOINS: u8 = 8;

/// The addresses that an access may have.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub line: u32,
    /// The least and the greatest address of its last byte, plus one.
    pub ends: [u32; 2],
}

pub(crate) struct Survey<'a> {
    subject: &'a Subject<'a>,
    addresses: Addresses,
    pub lds: Vec<Extent>,
    pub scratch: Vec<Extent>,
    /// The first instruction that goes to LDS, and the first `scratch_` instruction.
    pub first_uses: [Option<u32>; 2],
    reads_aperture: bool,
}

/// The bytes that an access may touch, and the least end of them. `None` if its address may wrap.
fn bytes_of(access: &MemoryAccess, values: &Values, line: u32, lanes: u32) -> Option<(Range<u32>, u32)> {
    let (mut addends, mut size) = (access.addends.clone(), access.size);
    let mut offsets: Vec<_> = access.parts.iter().map(|&(_, offset)| offset).collect();
    match access.kind {
        AccessKind::ToLds { offset } => {
            (addends, offsets, size) =
                (vec![Operand::Register(Register::M0)], vec![offset], lanes * if size > 4 { 16 } else { 4 });
        }
        AccessKind::Plain | AccessKind::Atomic(_) | AccessKind::Transposed(_) if access.index.is_none() => {}
        _ => return None,
    }
    let addends = addends.into_iter().map(|addend| values.operand(addend, line)[0]);
    let (least, most) =
        addends.fold((0, 0), |(least, most), value| (least + i64::from(value.ones), most + i64::from(value.most())));
    let (first, last) = (*offsets.iter().min()?, *offsets.iter().max()?);
    // Only the first lane of a load to LDS is sure to run.
    let [start, end, least_end] =
        [least + first, most + last + i64::from(size), least + last + i64::from(access.size)].map(u32::try_from);
    Some((start.ok()?..end.ok()?, least_end.ok()?))
}

/// A line of a subroutine is met once for each call.
fn add_bytes(by_line: &mut FxHashMap<u32, Range<u32>>, line: u32, bytes: Range<u32>) {
    by_line.entry(line).and_modify(|known| *known = hull(known, &bytes)).or_insert(bytes);
}

impl<'a> Survey<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let (addresses, lds, scratch) = Default::default();
        Self { subject, addresses, lds, scratch, first_uses: [None; 2], reads_aperture: false }
    }

    /// `values` are those before the instruction.
    pub fn visit(&mut self, node: Node, values: &Values) {
        let (Some(statement), line) = (node.statement(), node.line) else { return };
        let names_aperture = |read: Register| read.overlaps(Register::SHARED_BASE.spanning(2));
        self.reads_aperture |= match statement.action() {
            Some(action) => action.reads().into_iter().any(names_aperture),
            None => statement.instructions().iter().any(|instruction| instruction.reads().any(names_aperture)),
        };
        let Some(access) = statement.access() else { return };
        let bytes = || bytes_of(access, values, line, self.subject.target.wave_size());
        if access.unit == Unit::Shared || matches!(access.kind, AccessKind::ToLds { .. }) {
            self.first_uses[0].get_or_insert(line);
            let known = bytes();
            self.lds.extend(known.iter().map(|(bytes, least_end)| Extent { line, ends: [*least_end, bytes.end] }));
            add_bytes(&mut self.addresses.lds, line, known.map_or(0..u32::MAX, |(bytes, _)| bytes));
        } else if access.unit == Unit::Flat {
            let is_shared = access.addends.iter().any(|&addend| values.operand(addend, line)[1].mark == Mark::Aperture);
            let reach = self.addresses.flat.entry(line).or_insert(FlatReach::Unknown);
            *reach = if is_shared { FlatReach::Shared } else { *reach };
        } else if is_private(access, values, line) {
            // The scalar offset of a buffer counts the bytes of the whole wave.
            let is_zero = |&addend: &Operand| addend.is_vector() || values.operand(addend, line)[0].most() == 0;
            if access.unit == Unit::Scratch {
                self.first_uses[1].get_or_insert(line);
            } else if !access.addends.iter().all(is_zero) {
                return;
            }
            self.scratch.extend(bytes().map(|(bytes, least_end)| Extent { line, ends: [least_end, bytes.end] }));
        }
    }

    pub fn finish(mut self) -> Addresses {
        let subject = self.subject;
        // A kernel cannot make a flat address of LDS without the aperture, and on gfx8 global memory has no other kind.
        let is_global = subject.target.has(Features::GFX8)
            || subject.descriptor.is_some() && !subject.calls && !self.reads_aperture;
        // From gfx9 on, a compiler has other instructions for an address whose space it knows.
        let untraced = match () {
            _ if is_global => FlatReach::NotShared,
            _ if subject.comments.is_compiled => FlatReach::Shared,
            _ => FlatReach::Unknown,
        };
        for reach in self.addresses.flat.values_mut().filter(|reach| **reach == FlatReach::Unknown) {
            *reach = untraced;
        }
        if subject.largest_group() > subject.target.wave_size()
            && subject.graph.nodes.iter().any(|node| barrier(node).is_some())
        {
            for (line, bytes) in self.reads_after_barriers() {
                add_bytes(&mut self.addresses.read_after, line, bytes);
            }
        }
        self.addresses
    }

    fn reads_after_barriers(&self) -> Vec<(u32, Range<u32>)> {
        let (graph, mut found) = (self.subject.graph.reversed(), Vec::new());
        let entry = LaterReads { addresses: &self.addresses, now: None, once_open: None, joins: 0 };
        for (block, state) in graph.blocks.iter().zip(solve(&graph, entry)) {
            let Some(mut state) = state else { continue };
            for &node in graph.nodes_of(block) {
                if let Some((true, waits)) = barrier(&node) {
                    found.extend(
                        if waits { &state.now } else { &state.once_open }.clone().map(|bytes| (node.line, bytes)),
                    );
                }
                state.advance(node);
            }
        }
        found
    }
}

/// Whether a barrier signals, and whether it waits.
fn barrier(node: &Node) -> Option<(bool, bool)> {
    let &Action::Barrier { signals, waits, .. } = node.statement()?.action()? else { return None };
    Some((signals, waits))
}

/// A backward analysis of the bytes of LDS that may be read.
#[derive(Clone)]
struct LaterReads<'a> {
    addresses: &'a Addresses,
    /// From here until the next barrier opens.
    now: Option<Range<u32>>,
    /// From then until the one after it opens.
    once_open: Option<Range<u32>>,
    joins: u8,
}

fn widen(bytes: &mut Option<Range<u32>>, more: &Option<Range<u32>>, is_coarse: bool) -> bool {
    let both = match (&*bytes, more) {
        (_, None) => return false,
        (Some(bytes), Some(more)) if hull(bytes, more) == *bytes => return false,
        (Some(bytes), Some(more)) if is_coarse => coarse_hull(bytes, more),
        (bytes, Some(more)) => hull(bytes.as_ref().unwrap_or(more), more),
    };
    *bytes = Some(both);
    true
}

impl Dataflow for LaterReads<'_> {
    fn join(&mut self, other: &Self) -> bool {
        let is_coarse = self.joins >= MAX_EXACT_JOINS;
        let has_changed =
            widen(&mut self.now, &other.now, is_coarse) | widen(&mut self.once_open, &other.once_open, is_coarse);
        self.joins = self.joins.saturating_add(has_changed.into());
        has_changed
    }

    fn advance(&mut self, node: Node) {
        if barrier(&node).is_some_and(|(_, waits)| waits) {
            self.once_open = self.now.take();
        } else if node.statement().and_then(Statement::access).is_some_and(reads_lds) {
            widen(&mut self.now, &Some(self.addresses.lds_of(node.line)), false);
        }
    }
}
