//! The events of the IR, and what may be assumed of its values.

use crate::condition::Condition;
use crate::event::{CacheStep, Drained, Location, Operation, Piece, Space};
use crate::terms::base_and_offset;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Aliasing, Element};
use lanesmith_isa::Policy;
use std::ops::Range;

pub(crate) struct Trace<'p, 'f> {
    pub events: Vec<Event<'p, 'f>>,
    pub facts: Vec<Fact<'p>>,
    /// The value of each instruction.
    pub values: Vec<Term<'p>>,
    /// Pairs of a term that the code may compute, and the value that it equals.
    pub spellings: Vec<[Term<'p>; 2]>,
    /// For each loop, in the order in which they end, where it is entered.
    pub loops: Vec<Condition<'p>>,
    /// Whether some path needs more rounds than were run.
    pub is_cut_short: bool,
    /// Whether the float atomics of several lanes were taken as one product.
    pub multiplies_floats: bool,
    /// Whether a divisor may be so large that a reciprocal within its error bound could give a wrong quotient.
    pub has_large_divisor: bool,
}

/// A condition that holds in each run that is defined.
#[derive(Clone, Copy)]
pub(crate) struct Fact<'p> {
    /// Where it holds.
    pub guard: Condition<'p>,
    pub holds: Condition<'p>,
    /// How many loops have ended before it. It speaks of their last rounds.
    pub loops: usize,
}

pub(crate) struct Event<'p, 'f> {
    pub line: u32,
    pub block: &'f str,
    /// Where the work-item comes to it.
    pub guard: Condition<'p>,
    pub kind: Kind<'p, 'f>,
}

pub(crate) enum Kind<'p, 'f> {
    Access(Access<'p, 'f>),
    /// A point at which these accesses are complete, and across which none moves.
    Wait(Drained),
    Cache(CacheStep),
    Opaque(Opaque<'p>),
    Loop(Loop<'p, 'f>),
}

pub(crate) struct Access<'p, 'f> {
    pub location: Location<'p>,
    pub operation: Operation,
    /// The stored bytes. Those of an atomic are followed by the value that it compares.
    pub data: Vec<Piece<'p>>,
    /// The bytes that a load or an atomic gives.
    pub loaded: Vec<Term<'p>>,
    /// The bytes of a store that a later one overwrites unread.
    pub dead: Vec<bool>,
    pub alignment: u64,
    /// The bits that take it far enough past the caches.
    pub policy: Policy,
    /// Whether it is volatile or atomic, and so is made exactly once.
    pub is_ordered: bool,
    /// Whether it must be one instruction.
    pub is_indivisible: bool,
    pub is_invariant: bool,
    /// Whether the IR says that nothing reads the bytes again.
    pub is_last_use: bool,
    /// For a flat pointer that may point into LDS or scratch, the pointers that lie in the same object.
    pub generic: Option<Vec<Term<'p>>>,
    /// The value that the address is an offset from, and whether no other value's offsets reach that object.
    pub object: Option<(usize, bool)>,
    pub aliasing: Option<&'f Aliasing>,
}

/// A barrier, a call, inline assembly or the return: the code must have the same one, on the same words.
pub(crate) struct Opaque<'p> {
    pub name: String,
    pub operands: Vec<Piece<'p>>,
    /// A variable for each word of the result.
    pub results: Vec<Term<'p>>,
    /// Whether it may do more than give its results.
    pub has_effects: bool,
}

/// One arbitrary round of a loop. After the loop, its variables stand for the last round.
pub(crate) struct Loop<'p, 'f> {
    /// The position of its first block.
    pub header: usize,
    /// Its position in [`Trace::loops`].
    pub number: usize,
    /// Counts the rounds from zero.
    pub round: Term<'p>,
    /// The indices of the terms that were made in it.
    pub made: Range<usize>,
    pub carried: Vec<Carried<'p>>,
    pub events: Vec<Event<'p, 'f>>,
    /// Where another round follows.
    pub back: Condition<'p>,
}

/// A value that passes from round to round.
#[derive(Clone)]
pub(crate) struct Carried<'p> {
    pub name: String,
    /// A variable, or for an induction variable a term over the round.
    pub current: Term<'p>,
    pub first: Element<Term<'p>>,
    pub next: Element<Term<'p>>,
}

impl<'p> Access<'p, '_> {
    pub fn writes(&self) -> bool {
        self.operation != Operation::Load
    }

    /// The distance from this access to another, if their addresses differ by a constant alone.
    pub fn distance_to(&self, other: &Self) -> Option<i64> {
        let (here, there) = (&self.location, &other.location);
        let [(base, offset), (other_base, other_offset)] = [here.address, there.address].map(base_and_offset);
        let is_alike =
            (here.space, &here.resource, here.format, base) == (there.space, &there.resource, there.format, other_base);
        is_alike.then(|| (here.address.of(other_offset) - here.address.of(offset)).value())??.signed().try_into().ok()
    }

    /// Whether the function's text shows that the two do not overlap, or promises that, given that one of them writes.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let memory = |access: &Self| match access.location.space {
            Space::Flat if access.generic.is_some() => None,
            Space::Shared | Space::Private => Some(access.location.space),
            _ => Some(Space::Global),
        };
        let (size, other_size) = (i64::from(self.location.size), i64::from(other.location.size));
        match self.distance_to(other) {
            _ if self.is_invariant || other.is_invariant => true,
            Some(distance) => distance >= size || distance <= -other_size,
            None => {
                memory(self).zip(memory(other)).is_some_and(|(a, b)| a != b)
                    || self.object.zip(other.object).is_some_and(|((a, x), (b, y))| a != b && (x || y))
                    || self.aliasing.zip(other.aliasing).is_some_and(|(a, b)| a.excludes(b))
            }
        }
    }
}

impl<'p, 'f> Event<'p, 'f> {
    /// Whether the event may read or write what the access does, with one of the two writing, or may order it.
    pub fn may_interfere_with(&self, access: &Access<'p, 'f>) -> bool {
        match &self.kind {
            Kind::Access(other) if other.is_ordered && access.is_ordered => true,
            Kind::Access(other) => (other.writes() || access.writes()) && !other.is_apart_from(access),
            Kind::Opaque(opaque) => opaque.has_effects && !access.is_invariant,
            Kind::Wait(_) | Kind::Cache(_) => !access.is_invariant,
            Kind::Loop(inner) => inner.events.iter().any(|event| event.may_interfere_with(access)),
        }
    }

    /// As a message names it.
    pub fn describe(&self) -> String {
        let what = match &self.kind {
            Kind::Access(access) => match access.operation {
                Operation::Load => "the load",
                Operation::Store => "the store",
                Operation::Update(_) => "the atomic",
            },
            Kind::Wait(_) => "the wait for the ordering",
            Kind::Cache(_) => "the cache control for the ordering",
            Kind::Opaque(opaque) => opaque.name.lines().next().unwrap_or_default(),
            Kind::Loop(_) => "the loop",
        };
        format!("{what} on line {} of the IR, in block %{}", self.line, self.block)
    }
}

/// Adds the values and the guards of these events and of their loops.
pub(crate) fn gather<'p>(events: &[Event<'p, '_>], values: &mut Vec<Term<'p>>, guards: &mut Vec<Condition<'p>>) {
    for event in events {
        guards.push(event.guard);
        match &event.kind {
            Kind::Access(access) => {
                values.extend(access.location.resource.iter().chain([&access.location.address]).chain(&access.loaded));
                values.extend(access.data.iter().map(|piece| piece.value.bits));
            }
            Kind::Opaque(opaque) => {
                values.extend(opaque.operands.iter().map(|piece| piece.value.bits).chain(opaque.results.clone()))
            }
            Kind::Loop(inner) => {
                guards.push(inner.back);
                values.extend(
                    inner.carried.iter().flat_map(|carried| [carried.current, carried.first.bits, carried.next.bits]),
                );
                values.push(inner.round);
                gather(&inner.events, values, guards);
            }
            Kind::Wait(_) | Kind::Cache(_) => {}
        }
    }
}
