//! Finds the steps that give a window's goal from its divisors.
//!
//! The last step is always found the same way: tuples of operands are laid out as SIMD batches and
//! every opcode runs on them. Longer patches come from giving that step more to choose from (values
//! that one new step computes) or another goal (what an operand of the last step would have to be).

mod assembled;
mod backward;
mod batch;
mod carried;
mod constants;
mod distances;
mod forward;
mod last_step;
mod operands;
mod spliced;
pub(crate) mod throughput;
mod varied;
pub(crate) mod weights;

pub(crate) use constants::is_selector;

use crate::limits::Clock;
use crate::rewrite::Patch;
use crate::space::{Group, Space};
use crate::window::{Window, units};
use lanesmith_backend::Frame;
use lanesmith_bits::Simd;
use lanesmith_isa::CostModel;
use lanesmith_patterns::{Bank, Step};

/// How much to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Means {
    /// One step, with at most this many listed constants; one more may be solved for.
    One { constants: usize },
    /// A step whose operand is worked back from the goal and then searched for.
    Backward { constants: usize },
    /// A step on top of one of at most this many new values.
    Forward { values: usize },
    /// A step on top of one that has, from this many of the cheapest divisors, bytes that the others have.
    Assembled { sources: usize },
    /// A step with this many listed constants, on top of one of so many values with a part of another in them.
    Spliced { values: usize, constants: usize },
    /// A step on top of one of so many small changes to the window's own steps.
    Varied { values: usize },
    /// A step on top of an integer that is made of a float, of which there are at most this many.
    Decoded { values: usize },
    /// A step on top of the two words of a sum with its carry.
    Carried,
}

/// What a search needs besides its window.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub space: &'a Space,
    pub frame: &'a Frame,
    pub model: CostModel,
    pub clock: &'a Clock<'a>,
    pub simd: Simd,
    /// Bytes for the table of new values.
    pub memory: usize,
    /// The steps of the sequence, after which those of a patch are numbered.
    pub steps: &'a [Step],
    /// The most that a patch may cost, with what it keeps.
    pub allowance: u32,
}

/// A patch that gives the goal on all examples.
#[derive(Clone)]
pub(crate) struct Find {
    pub patch: Patch,
    /// Its cost with what it keeps; then the other costs, with a truth table as the less readable of equals.
    pub rank: (u32, u32),
}

impl Context<'_> {
    /// Whether the group makes an integer of a float, and the window is long enough to be doing that with integer code.
    fn may_decode(&self, group: &Group) -> bool {
        const LONG_WINDOW: u32 = 5;
        group.decodes_float && self.allowance >= LONG_WINDOW
    }

    /// `None` if it is over the allowance, or no instruction can do one of its steps.
    fn priced(&self, patch: Patch, kept: u32) -> Option<Find> {
        let (mut steps, mut rank) = (std::borrow::Cow::Borrowed(self.steps), (kept, 0));
        for (index, step) in patch.steps.iter().enumerate() {
            let cost = self.frame.estimate(step, &steps)?;
            rank = (
                rank.0 + units(cost, self.model),
                rank.1 + cost.bytes + 4 * cost.cycles + u32::from(step.form.table != 0),
            );
            if index + 1 < patch.steps.len() {
                steps.to_mut().push(*step);
            }
        }
        // A constant that must be moved into a register may turn out to be shared.
        (rank.0 <= self.allowance + 1).then_some(Find { patch, rank })
    }
}

/// Cheapest first.
pub(crate) fn find(window: &Window, means: Means, context: Context) -> Vec<Find> {
    /// A new value is stored once for each kind of source that may read it.
    const BYTES_OF_VALUE: usize = 8 << 10;
    let room = |values: usize| values.min(context.memory / BYTES_OF_VALUE);
    let on_top_of = |values: &[forward::NewValue], window: &Window, constants: usize| {
        if values.is_empty() { Vec::new() } else { last_step::find(window, constants, values, context) }
    };
    let mut finds = match means {
        Means::One { constants } => {
            let is_usable = |bank: Bank| {
                window.banks.contains(&bank) || bank == Bank::Scalar && window.banks.contains(&Bank::Vector)
            };
            let equal = window
                .divisors
                .iter()
                .filter(|divisor| is_usable(divisor.bank) && window.goal.is_met_by(&divisor.column));
            let reused = equal
                .map(|divisor| (divisor.value, divisor.keeps.count_ones()))
                .chain(constants::fixed(window).map(|value| (value, 0)));
            let mut finds: Vec<_> =
                reused.filter_map(|(value, kept)| context.priced(Patch { steps: Vec::new(), value }, kept)).collect();
            finds.extend(last_step::find(window, constants, &[], context));
            finds
        }
        Means::Assembled { sources } => {
            let values = assembled::new_values(window, sources, context);
            let narrow =
                Window { divisors: window.divisors.iter().take(2 * sources).cloned().collect(), ..window.clone() };
            on_top_of(&values, &narrow, 1)
        }
        Means::Backward { constants } => backward::find(window, constants, context),
        Means::Carried => carried::find(window, context),
        Means::Decoded { values } => on_top_of(&forward::decoded(window, room(values), context), window, 2),
        Means::Forward { values } => on_top_of(&forward::new_values(window, room(values), context), window, 1),
        Means::Varied { values } => on_top_of(&varied::new_values(window, room(values), context), window, 1),
        Means::Spliced { values, constants } => {
            on_top_of(&spliced::new_values(window, room(values), context), window, constants)
        }
    };
    finds.sort_by_key(|find| find.rank);
    finds
}
