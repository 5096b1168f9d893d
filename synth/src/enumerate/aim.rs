//! Turns a window's goal into goals for an opcode's bare result, one for each way to write that result.

use super::operands::{NewValue, Origin};
use super::tuples::PROBES;
use crate::examples::{EXAMPLES, Goal};
use crate::simulate::written;
use crate::space::Group;
use crate::window::{Charges, Support, Window};
use lanesmith_isa::{Destination, Form, Part, Rest};
use lanesmith_patterns::{Bank, Value};
use lanesmith_simd::Wanted;

/// The goal for the bare result of an opcode, given one way to write that result into the register.
pub(super) struct Aim {
    pub goal: Goal,
    /// How the result is written, or `None` if the goal is a flag.
    pub destination: Option<Destination>,
    /// The value into which a part is written.
    pub old: Origin,
    /// The inputs that the sources must supply, since `old` does not.
    pub support: Support,
    /// The cost that `old` keeps alive.
    pub kept: Charges,
    /// The examples that are tried first.
    pub probes: Vec<usize>,
}

fn probes(goal: &Goal, window: &Window) -> Vec<usize> {
    // An example rules out the most if its target equals no operand and is unlike the targets of earlier probes.
    let mut probes: Vec<usize> = Vec::new();
    for _ in 0..PROBES {
        let merit = |&index: &usize| {
            let (target, care) = (goal.target[index] & goal.care[index], goal.care[index]);
            let echoes = window.leaves.iter().filter(|leaf| leaf.column[index] & care == target).count();
            let repeats = probes.iter().filter(|&&probe| goal.target[probe] & care == target).count();
            let variety = target.count_ones().min((care & !target).count_ones()).min(6) as i32;
            (
                !probes.contains(&index) && care != 0,
                variety + care.count_ones().min(16) as i32 - 4 * (echoes.min(2) + 2 * repeats) as i32,
                std::cmp::Reverse(index),
            )
        };
        probes.extend((0..EXAMPLES).max_by_key(merit));
    }
    probes
}

/// An aim for each way of writing a result that can meet the window's goal.
pub(super) fn aims(window: &Window, new: &[NewValue]) -> Vec<Aim> {
    let whole = &window.goal;
    let aim = |goal: Goal, destination, old, (support, kept): (Support, Charges)| Aim {
        probes: probes(&goal, window),
        goal,
        destination,
        old,
        support: window.support & !support,
        kept,
    };
    let no_old = Origin::Existing(Value::Undefined);
    if matches!(window.banks[0], Bank::Mask | Bank::Scc) {
        return vec![aim(whole.clone(), None, no_old, (0, 0))];
    }
    let mut aims = vec![aim(whole.clone(), Some(Destination::default()), no_old, (0, 0))];
    for part in &Part::ALL[1..] {
        let (part, (low, width)) = (*part, part.span());
        let field = (1 << width) - 1;
        let inner = Goal {
            target: whole.target.map(|bits| bits >> low & field),
            care: whole.care.map(|bits| bits >> low & field),
        };
        let outer = Goal { target: whole.target, care: whole.care.map(|bits| bits & !(field << low)) };
        if inner.demanded_bits() == 0 {
            continue;
        }
        if outer.demanded_bits() == 0 {
            let rests = [Rest::Zero, Rest::Keep, Rest::Unknown]
                .into_iter()
                .filter(|&rest| width == 16 || rest == Rest::Zero && low > 0);
            aims.extend(rests.map(|rest| aim(inner.clone(), Some(Destination { part, rest }), no_old, (0, 0))));
            continue;
        }
        for destination in [Rest::Zero, Rest::Sign].map(|rest| Destination { part, rest }) {
            if outer.is_met_by(&written(&inner.target, destination, &inner.target)) {
                aims.push(aim(inner.clone(), Some(destination), no_old, (0, 0)));
            }
        }
        let existing = window.leaves.iter().filter(|leaf| leaf.bank == Bank::Vector && outer.is_met_by(&leaf.column));
        let fresh =
            new.iter().enumerate().filter(|(_, value)| value.bank == Bank::Vector && outer.is_met_by(&value.column));
        let olds = existing.map(|old| (Origin::Existing(old.value), (old.support, old.keeps))).take(2);
        let olds = olds.chain(
            fresh
                .map(|(index, old)| (Origin::New(index), (old.support, old.keeps)))
                .min_by_key(|(_, (_, keeps))| keeps.count_ones()),
        );
        aims.extend(
            olds.map(|(old, needs)| aim(inner.clone(), Some(Destination { part, rest: Rest::Keep }), old, needs)),
        );
    }
    aims
}

impl Aim {
    /// The forms of a group that can write their result in the aim's way.
    pub fn forms(&self, group: &Group, window: &Window) -> Vec<Form> {
        let writes_flag = |form: &Form| form.opcode.row.writes.is_some_and(|flag| window.banks[0] == flag.into());
        let in_bank = window.banks.contains(if group.is_scalar { &Bank::Scalar } else { &Bank::Vector });
        let adapted = group.shapes.iter().filter_map(|shape| match self.destination {
            None => Some(shape.form).filter(|form| writes_flag(form) && !form.clamp),
            // With nothing to keep, only a 16-bit opcode gains from writing just the low half.
            Some(destination)
                if destination.part == Part::Half(0)
                    && self.is_alone(window)
                    && destination != shape.form.destination =>
            {
                None
            }
            Some(destination) => {
                (in_bank && shape.destinations.contains(&destination)).then_some(Form { destination, ..shape.form })
            }
        });
        adapted.collect()
    }

    /// Whether no bit outside the written part is demanded.
    fn is_alone(&self, window: &Window) -> bool {
        self.destination.is_some_and(|destination| {
            window.goal.demanded_bits() >> destination.part.span().0 == self.goal.demanded_bits()
        })
    }

    pub fn wanted(&self) -> Wanted {
        if self.destination.is_some() { Wanted::Low } else { Wanted::Flag }
    }
}
