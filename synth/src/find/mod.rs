//! Finds the steps that give a window's goal from its divisors.
//!
//! The last step is always found the same way: tuples of operands are laid out as SIMD batches and
//! every opcode runs on them. Longer patches come from giving that step more to choose from (values
//! that one new step computes) or another goal (what an operand of the last step would have to be).

mod assembled;
mod backward;
mod batch;
mod constants;
mod forward;
mod last_step;
mod operands;
pub(crate) mod throughput;

use crate::limits::Clock;
use crate::rewrite::Patch;
use crate::space::Space;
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
}

/// What a search needs besides its window.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub space: &'a Space,
    pub frame: &'a Frame,
    pub model: CostModel,
    pub clock: &'a Clock<'a>,
    pub simd: Simd,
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
            if values.is_empty() { Vec::new() } else { last_step::find(&narrow, 1, &values, context) }
        }
        Means::Backward { constants } => backward::find(window, constants, context),
        Means::Forward { values } => last_step::find(window, 1, &forward::new_values(window, values, context), context),
    };
    finds.sort_by_key(|find| find.rank);
    finds
}
