//! The registers and the frame of a wave, as one lane sees them.

use crate::condition::Condition;
use lanesmith_bits::{Term, Word};
use lanesmith_isa::Register;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

/// A word that each lane has for itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Slot {
    Register(Register),
    /// At this offset of the frame.
    Frame(i64),
}

/// A word that all lanes share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Scalar {
    /// SCC counts as one, and has one bit.
    Register(Register),
    /// A scalar that was spilled to this lane.
    Lane(Slot, u8),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shared<'p> {
    Bits(Term<'p>),
    /// This word of a lane mask: the lane's bit, if the lane lies in the word.
    Mask(u8, Condition<'p>),
}

/// The values that a slot may have, each with where it has it. The conditions exclude each other.
pub(super) type Cases<'p> = Rc<[(Condition<'p>, Term<'p>)]>;

/// What is not listed has its content on entry.
#[derive(Clone)]
pub(super) struct State<'p> {
    /// Where the wave is here. All lanes agree on its atoms.
    pub wave: Condition<'p>,
    /// The same, knowing that what holds in this lane holds in some lane.
    pub here: Condition<'p>,
    pub scalars: BTreeMap<Scalar, Shared<'p>>,
    pub vectors: BTreeMap<Slot, Cases<'p>>,
}

/// The value wherever `care` holds.
pub(super) fn value_given<'p>(cases: &[(Condition<'p>, Term<'p>)], mut care: Condition<'p>) -> Term<'p> {
    let live: Vec<_> = cases.iter().filter(|(guard, _)| guard.meets(care)).collect();
    let Some((&&(_, last), others)) = live.split_last() else { return cases[0].1 };
    let arm = |&&(guard, value): &&(Condition<'p>, Term<'p>)| {
        let condition = guard.canonical_given(care).term();
        care = care & !guard;
        (condition, value)
    };
    others
        .iter()
        .map(arm)
        .collect::<Vec<_>>()
        .into_iter()
        .rfold(last, |rest, (condition, value)| condition.select(value, rest))
}

/// The cases that are possible, with one for each value.
pub(super) fn gathered<'p>(cases: impl IntoIterator<Item = (Condition<'p>, Term<'p>)>) -> Cases<'p> {
    let mut found = Vec::<(Condition, Term)>::new();
    for (guard, value) in cases {
        match found.iter().position(|(_, known)| *known == value) {
            Some(at) => found[at].0 = found[at].0 | guard,
            None if guard.is_false() && !found.is_empty() => {}
            None => found.push((guard, value)),
        }
    }
    found.into()
}

impl<'p> State<'p> {
    /// Makes one value of the active lanes' cases where they are many. A register that a long row of branches updates
    /// would otherwise gain a case with each.
    pub fn bound_cases(&mut self, exec: Condition<'p>) {
        const MAX_CASES: usize = 8;
        let active = exec & self.here;
        for cases in self.vectors.values_mut().filter(|cases| cases.len() > MAX_CASES) {
            if cases.iter().filter(|(guard, _)| guard.meets(active)).count() > MAX_CASES {
                *cases = gathered([(exec, value_given(cases, active))].into_iter().chain(within(cases, !exec)));
            }
        }
    }
}

/// The cases within a guard.
pub(super) fn within<'p>(
    cases: &[(Condition<'p>, Term<'p>)],
    guard: Condition<'p>,
) -> impl Iterator<Item = (Condition<'p>, Term<'p>)> {
    cases.iter().map(move |&(case, value)| (case & guard, value))
}

impl fmt::Display for Slot {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Slot::Register(register) => register.fmt(out),
            Slot::Frame(offset) => write!(out, "byte {offset} of the frame"),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Scalar::Register(register) => register.fmt(out),
            Scalar::Lane(slot, lane) => write!(out, "lane {lane} of {slot}"),
        }
    }
}
