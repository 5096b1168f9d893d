//! The wave around the one lane that the machine follows.

use crate::Target;
use lanesmith_bits::{Op, Pool, Role, Term, Variable, Word};
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct Wave<'p> {
    /// The number of the lane, in six bits.
    pub lane: Term<'p>,
    /// The active lanes, which include this one.
    pub exec: Term<'p>,
    /// For each per-lane variable that was asked about, its value in the first active lane.
    first_lane: FxHashMap<Term<'p>, Term<'p>>,
}

impl<'p> Wave<'p> {
    /// Any lane of a wave with any others active.
    pub fn any(pool: &'p Pool, target: &Target) -> Self {
        let size = target.wave_size();
        let lane = pool.lane_variable("lane", size.ilog2(), Role::UndefinedContents).zext(6);
        let exec = pool.variable("exec", size, Role::UndefinedContents);
        Self { lane, exec: exec | exec.of(1).shl(lane.zext(size)), first_lane: FxHashMap::default() }
    }

    /// Lane 0 of a full wave.
    pub fn full(pool: &'p Pool, target: &Target) -> Self {
        Self {
            lane: pool.constant(6, 0),
            exec: pool.constant(target.wave_size(), u128::MAX),
            first_lane: FxHashMap::default(),
        }
    }

    /// The value that `term` has in the first active lane.
    pub fn in_first_lane(&mut self, term: Term<'p>) -> Term<'p> {
        Term::translate(&[term], term, |inner| match inner.op() {
            _ if !inner.is_per_lane() => Some(inner),
            Op::Variable(_) => Some(*self.first_lane.entry(inner).or_insert_with(|| {
                let variable = inner.variable().expect("it is a variable");
                let twin = Variable {
                    name: format!("{} in the first lane", variable.name),
                    per_lane: false,
                    role: variable.role,
                };
                term.pool().declare(twin, inner.width())
            })),
            _ => None,
        })[0]
    }

    /// Whether this variable has been read from the first lane.
    pub fn is_read_in_first_lane(&self, variable: Term<'p>) -> bool {
        self.first_lane.contains_key(&variable)
    }

    /// Whether anything has been read from the first lane.
    pub fn involves_first_lane(&self) -> bool {
        !self.first_lane.is_empty()
    }

    /// The lane mask in which this lane has `bit`. `others` fills the bits that are not known from it.
    pub(super) fn ballot(&self, bit: Term<'p>, others: Term<'p>) -> Term<'p> {
        let size = self.exec.width();
        let known = if bit.is_per_lane() { self.exec.of(1).shl(self.lane.zext(size)) } else { self.exec };
        known & bit.sext(size) | !known & others
    }

    /// The bits of the lanes below this one.
    pub(super) fn lanes_below(&self) -> Term<'p> {
        !self.lane.constant(64, u128::MAX).shl(self.lane.zext(64))
    }
}
