//! The tuples of operands that an effort pays for: those whose ranks have a product of at most that effort.
//!
//! So one operand may lie far down its list if the others are at the top. The set is cut into cuboids.

use super::operands::{Catalogue, Operand, Origin};
use crate::constants::method::Holes;
use crate::space::Group;
use itertools::Itertools;
use lanesmith_isa::{Form, Modifiers, Part, Traits};
use smallvec::SmallVec;
use std::ops::{Range, RangeInclusive};

/// About this many tuples make one task for a thread.
const TASK: usize = 1 << 16;

/// With more leaves than this, a step gets to read one of the later ones twice.
const FEW_LEAVES: usize = 24;

const PLAIN: Modifiers =
    Modifiers { part: Part::Whole, sext: false, abs: false, neg: false, high_from_low: false, neg_high: false };
const HOLE: &[Operand] = &[Operand { origin: Origin::Hole, view: PLAIN }];

/// All tuples with one position on each axis. Sources on the same axis move together.
#[derive(Clone, Copy)]
pub(crate) struct Cuboid<'c> {
    /// For each source, its axis and its operand at each position.
    pub sources: [(usize, &'c [Operand]); 3],
}

/// Which kind of operand each source of a group takes.
pub(crate) struct Pattern<'c> {
    pub whole: Cuboid<'c>,
    pub holes: Holes,
    /// Whether another pattern has the same tuples with the first two sources swapped.
    is_mirrored: bool,
    /// How many times fewer tuples the pattern gets, since it seldom succeeds.
    weight: u64,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Kind {
    Leaf,
    /// The leaf of the first source of this kind.
    Repeated,
    Constant,
    Hole,
}

/// The patterns of a group with at least `fewest_leaves` leaves and this many holes.
pub(crate) fn patterns<'c>(
    catalogue: &'c Catalogue,
    group: usize,
    fewest_leaves: usize,
    hole_counts: RangeInclusive<usize>,
) -> Vec<Pattern<'c>> {
    const KINDS: [Kind; 4] = [Kind::Leaf, Kind::Repeated, Kind::Constant, Kind::Hole];
    let (space, has_many) = (catalogue.context.space, catalogue.window.leaves.len() > FEW_LEAVES);
    let Group { slots, .. } = &space.groups[group];
    let pattern = |code: usize| {
        let kinds = &[0, 2, 4].map(|low| KINDS[code >> low & 3])[..slots.len()];
        let of_kind =
            |kind: Kind| kinds.iter().positions(|&other| other == kind).fold(0usize, |set, source| set | 1 << source);
        let (repeated, holes) = (of_kind(Kind::Repeated), of_kind(Kind::Hole));
        let is_wanted = (repeated == 0 || repeated.count_ones() > 1 && has_many)
            && (of_kind(Kind::Leaf) | repeated).count_ones() as usize >= fewest_leaves
            && hole_counts.contains(&(holes.count_ones() as usize));
        is_wanted.then_some(())?;
        let source = |source: usize| match kinds[source] {
            Kind::Leaf => (source, catalogue.leaves(slots[source])),
            Kind::Repeated => {
                let earlier = (repeated & ((1 << source) - 1)).count_ones() as usize;
                (repeated.trailing_zeros() as usize, &catalogue.repeated(group, repeated)[earlier][..])
            }
            Kind::Constant => (source, catalogue.constants(slots[source])),
            Kind::Hole => (source, if space.slots[slots[source]].is_flag() { &[] } else { HOLE }),
        };
        let whole = Cuboid { sources: [0, 1, 2].map(|index: usize| source(index.min(slots.len() - 1))) };
        let is_mirrored = slots.len() > 1 && slots[0] == slots[1] && kinds[0] > kinds[1];
        let weight =
            if (of_kind(Kind::Constant) | holes).count_ones() > 1 && of_kind(Kind::Constant) != 0 { 4 } else { 1 };
        (whole.size() > 0).then_some(Pattern { whole, holes: holes as Holes, is_mirrored, weight })
    };
    (0..1 << (2 * slots.len())).filter_map(pattern).collect()
}

/// Ranges of ranks that each hold four times as many as all before.
fn tiers(length: usize) -> impl Iterator<Item = Range<usize>> {
    let ends = std::iter::successors(Some(0), move |&end: &usize| (end < length).then(|| (4 * end).max(4).min(length)));
    ends.tuple_windows().map(|(start, end)| start..end)
}

/// Joins neighbouring ranges that go with the same thing.
fn joined<T: PartialEq>(parts: impl Iterator<Item = (Range<usize>, T)>) -> impl Iterator<Item = (Range<usize>, T)> {
    parts.coalesce(|a, b| if a.1 == b.1 { Ok((a.0.start..b.0.end, a.1)) } else { Err((a, b)) })
}

impl<'c> Pattern<'c> {
    /// Whether the form has tuples here that it has in no other pattern.
    pub fn is_new_for(&self, form: &Form) -> bool {
        !(self.is_mirrored && form.opcode.row.is(Traits::COMMUTES | Traits::TRUTH_TABLE))
    }

    /// The tuples within an effort, in pieces of about one task.
    pub fn cuboids(&self, effort: u64) -> Vec<Cuboid<'c>> {
        let (lengths, mut cuboids) = (self.whole.lengths(), Vec::new());
        let [short, middle, long] = shortest_first(lengths);
        let row = |first: &Range<usize>| {
            let reach =
                |second: &Range<usize>| ((effort / self.weight) as usize / (first.end * second.end)).min(lengths[long]);
            let reaches = tiers(lengths[middle]).map(|second| (second.clone(), reach(&second)));
            joined(reaches.filter(|(_, reach)| *reach > 0)).collect::<SmallVec<[_; 4]>>()
        };
        for (first, row) in joined(tiers(lengths[short]).map(|first| (first.clone(), row(&first)))) {
            for (second, reach) in row {
                self.whole
                    .part(short, first.clone())
                    .part(middle, second)
                    .part(long, 0..reach)
                    .split_into(&mut cuboids);
            }
        }
        cuboids
    }
}

pub(crate) fn shortest_first(lengths: [usize; 3]) -> [usize; 3] {
    let mut axes = [0, 1, 2];
    axes.sort_by_key(|&axis| lengths[axis]);
    axes
}

impl<'c> Cuboid<'c> {
    /// An axis without a source has one position.
    pub fn lengths(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.sources.iter().find(|(on, _)| *on == axis).map_or(1, |(_, list)| list.len()))
    }

    pub fn size(&self) -> usize {
        self.lengths().iter().product()
    }

    fn part(self, axis: usize, range: Range<usize>) -> Self {
        Self { sources: self.sources.map(|(on, list)| (on, if on == axis { &list[range.clone()] } else { list })) }
    }

    /// Halves the longest axis only while it stays long, since its lanes are the cheapest to lay out.
    fn split_into(self, cuboids: &mut Vec<Self>) {
        const LONG: usize = 1024;
        let lengths = self.lengths();
        if self.size() <= TASK {
            return cuboids.push(self);
        }
        let [_, middle, long] = shortest_first(lengths);
        let axis = if lengths[long] > LONG { long } else { middle };
        self.part(axis, 0..lengths[axis] / 2).split_into(cuboids);
        self.part(axis, lengths[axis] / 2..lengths[axis]).split_into(cuboids);
    }
}
