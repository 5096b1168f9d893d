//! Turns a window's goal into goals for an opcode's bare result, one for each way to write that result.

use super::tile::PROBES;
use crate::column::{EXAMPLES, Goal};
use crate::simulate::written;
use crate::space::{Group, Shape};
use crate::window::{Charges, Leaf, Support, Window};
use itertools::Itertools;
use lanesmith_isa::{Destination, Form, Part, Rest};
use lanesmith_patterns::{Bank, Value};
use lanesmith_simd::Wanted;

/// The goal for the bare result of an opcode, given one way to write that result into the register.
pub(super) struct Aim {
    pub goal: Goal,
    /// How the result is written, or `None` if the goal is a flag.
    pub destination: Option<Destination>,
    /// The value into which a part is written.
    pub old: Value,
    /// The inputs that the sources must supply, since `old` does not.
    pub support: Support,
    /// The cost that `old` needs.
    pub kept: Charges,
    /// The examples that are tried first.
    pub probes: [usize; PROBES],
    /// How many times fewer tuples the aim gets.
    pub weight: u64,
}

/// An example rules out the most if its target equals no operand and is unlike the targets of earlier probes.
fn probes(goal: &Goal, window: &Window) -> [usize; PROBES] {
    const NEAR: usize = 16;
    let mut merits: [i32; EXAMPLES] = std::array::from_fn(|index| {
        let (target, care) = (goal.target[index] & goal.care[index], goal.care[index]);
        let echoes = window.leaves.iter().take(NEAR).filter(|leaf| leaf.column[index] & care == target).count();
        let variety = target.count_ones().min((care & !target).count_ones()).min(6);
        if care == 0 { -1000 } else { (variety + care.count_ones()) as i32 - 4 * echoes.min(2) as i32 }
    });
    [(); PROBES].map(|()| {
        let probe = (0..EXAMPLES).rev().max_by_key(|&index| merits[index]).unwrap_or(0);
        let alike = (0..EXAMPLES).filter(|&index| (goal.target[index] ^ goal.target[probe]) & goal.care[index] == 0);
        alike.for_each(|index| merits[index] -= 8);
        merits[probe] -= 500;
        probe
    })
}

/// An aim for each way of writing a result that can meet the window's goal.
pub(super) fn aims(window: &Window) -> Vec<Aim> {
    const MAX_OLD: usize = 3;
    let whole = &window.goal;
    let aim = |goal: Goal, destination: Option<Destination>, old, (support, kept): (Support, Charges)| Aim {
        probes: probes(&goal, window),
        weight: if destination.is_some_and(|destination| destination.part.span().1 == 8) { 4 } else { 1 },
        goal,
        destination,
        old,
        support: window.support & !support,
        kept,
    };
    let no_old = Value::Undefined;
    if window.is_condition() {
        return vec![aim(whole.clone(), None, no_old, (0, 0))];
    }
    let mut aims = vec![aim(whole.clone(), Some(Destination::default()), no_old, (0, 0))];
    for part in &Part::ALL[1..] {
        let (part, (low, width)) = (*part, part.span());
        let field = (1 << width) - 1;
        let inner = whole.field(low, width);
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
        let olds = window.leaves.iter().filter(|leaf| leaf.bank == Bank::Vector && outer.is_met_by(&leaf.column));
        let olds = olds.k_smallest_by_key(MAX_OLD, |old| (old.keeps.count_ones(), old.value));
        let written_into = |(rank, old): (u64, &Leaf)| {
            let aim =
                aim(inner.clone(), Some(Destination { part, rest: Rest::Keep }), old.value, (old.support, old.keeps));
            Aim { weight: aim.weight << (2 * rank), ..aim }
        };
        aims.extend((0..).zip(olds).map(written_into));
    }
    aims
}

impl Aim {
    /// The forms of a group that can write their result in the aim's way.
    pub fn forms<'g>(&self, group: &'g Group, window: &Window) -> Vec<(Form, &'g Shape)> {
        let writes_flag = |form: &Form| form.opcode.row.writes.is_some_and(|flag| window.banks[0] == flag.into());
        let in_bank = window.banks.contains(if group.is_scalar { &Bank::Scalar } else { &Bank::Vector });
        let is_alone = self.is_alone(window);
        let adapted = |shape: &Shape| match self.destination {
            None => Some(shape.form).filter(|form| writes_flag(form) && !form.clamp),
            // With nothing to keep, only a 16-bit opcode gains from writing just the low half.
            Some(destination)
                if destination.part == Part::Half(0) && is_alone && destination != shape.form.destination =>
            {
                None
            }
            Some(destination) => {
                (in_bank && shape.destinations.contains(&destination)).then_some(Form { destination, ..shape.form })
            }
        };
        group.shapes.iter().filter_map(|shape| Some((adapted(shape)?, shape))).collect()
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
