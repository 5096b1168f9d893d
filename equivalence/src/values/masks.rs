//! Lane masks as conditions, and the logic on them.

use super::graph::{Definition, KnownBits, ValueId, Values};
use lanesmith_bits::Binary;

/// How far below the top of a condition its logic is followed.
const MAX_LOGIC_DEPTH: u32 = 6;

impl Values {
    pub(crate) fn logic(&mut self, op: Binary, a: ValueId, b: ValueId) -> ValueId {
        let (a, b) = (a.min(b), a.max(b));
        match (op, a, self.definition(b)) {
            (Binary::Xor, ..) if a == b => ValueId::FALSE,
            _ if a == b => a,
            (Binary::And, ValueId::FALSE, _) | (Binary::Or, ValueId::TRUE, _) => a,
            (Binary::And, ValueId::TRUE, _) | (_, ValueId::FALSE, _) => b,
            (Binary::Xor, ValueId::TRUE, Definition::Logic(Binary::Xor, ValueId::TRUE, inner)) => inner,
            (Binary::And, _, Definition::Logic(Binary::And, x, y)) if x == a || y == a => b,
            _ => self.condition(Definition::Logic(op, a, b)),
        }
    }

    pub(crate) fn not(&mut self, condition: ValueId) -> ValueId {
        self.logic(Binary::Xor, ValueId::TRUE, condition)
    }

    pub fn ballot(&mut self, condition: ValueId, word: u8) -> ValueId {
        match condition {
            ValueId::FALSE => ValueId::ZERO,
            ValueId::TRUE => self.constant(u32::MAX),
            _ => self.word(Definition::Ballot(condition, word), KnownBits::default()),
        }
    }

    pub(crate) fn any_lane(&mut self, condition: ValueId) -> ValueId {
        if condition <= ValueId::TRUE { condition } else { self.condition(Definition::AnyLane(condition)) }
    }

    /// The lane's bit of a mask, which has one word in wave32 and two in wave64.
    pub(crate) fn lane_bit(&mut self, words: &[ValueId]) -> ValueId {
        let (low, high) = (words[0], words[words.len() - 1]);
        match self.definition(low) {
            Definition::Constant(0) if low == high => ValueId::FALSE,
            Definition::Constant(u32::MAX) if low == high => ValueId::TRUE,
            Definition::Ballot(condition, 0)
                if self.definition(high) == Definition::Ballot(condition, words.len() as u8 - 1) =>
            {
                condition
            }
            _ => self.condition(Definition::LaneBit([low, high])),
        }
    }

    /// A condition that is the same in every lane for which all the `given` ones hold.
    pub(crate) fn assuming(&mut self, condition: ValueId, given: &[ValueId]) -> ValueId {
        self.simplified(condition, given, MAX_LOGIC_DEPTH)
    }

    fn simplified(&mut self, condition: ValueId, given: &[ValueId], depth: u32) -> ValueId {
        match self.definition(condition) {
            _ if given.contains(&condition) => ValueId::TRUE,
            Definition::Logic(op, a, b) if depth > 0 => {
                let [a, b] = [a, b].map(|operand| self.simplified(operand, given, depth - 1));
                self.logic(op, a, b)
            }
            _ => condition,
        }
    }

    /// The last of the nested sets of lanes that is known to hold all the lanes of a condition, and whether it is known
    /// to hold no others. The first set has every lane.
    pub(crate) fn innermost_around(&self, condition: ValueId, nested: &[ValueId]) -> (usize, bool) {
        self.bounded(condition, nested, MAX_LOGIC_DEPTH)
    }

    fn bounded(&self, condition: ValueId, nested: &[ValueId], depth: u32) -> (usize, bool) {
        match (nested.iter().rposition(|&lanes| lanes == condition), self.definition(condition)) {
            (Some(level), _) => (level, true),
            (_, Definition::Truth(false)) => (nested.len() - 1, false),
            (_, Definition::Logic(op, a, b)) if depth > 0 => {
                let [a, b] = [a, b].map(|operand| self.bounded(operand, nested, depth - 1));
                let outer = a.0.min(b.0);
                match op {
                    Binary::And => (a.0.max(b.0), false),
                    Binary::Or => (outer, [a, b].contains(&(outer, true))),
                    _ => (outer, false),
                }
            }
            _ => (0, false),
        }
    }
}
