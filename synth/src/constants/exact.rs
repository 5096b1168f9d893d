//! Decides whether some constants make a template pass all examples. Partly known bits settle most
//! cases in a few steps, and Z3 is asked for the rest.

use super::bit_search::{BitSearch, Constants, PerConstant, Telling, doubt};
use crate::limits::Clock;
use lanesmith_bits::{Known, Level, Pool, Role, Word};
use lanesmith_isa::{Domain, Form};
use lanesmith_proofs::{Answer, satisfy};

/// A program with unknown constants, and the numbered examples that it must pass.
pub(crate) trait Template {
    fn examples(&self) -> usize;
    /// The bits in which the result on an example is wrong. `like` is any value of the domain.
    fn error<W: Domain>(&self, like: W, constants: &[W], example: usize) -> W;
    /// How many candidates one evaluation counts as.
    fn work(&self) -> u64;
    fn spend(&self, work: u64);

    fn doubt(&self, constants: &[Known], example: usize) -> Option<u32> {
        self.spend(self.work());
        doubt(self.error(Known::anything(1), constants, example))
    }
}

/// How many candidates a call of the solver counts as.
const SOLVER_CALL: u64 = 1 << 24;

/// How many candidates one evaluation of a form counts as. On partly known bits, floats are computed by slow circuits.
pub(crate) fn work_of(form: &Form) -> u64 {
    if form.opcode.row.involves_floats() { 1024 } else { 96 }
}

/// Solves for the unknown bits of `unknown`. `telling` carries useful examples from one template to the next. A call of
/// Z3 may take `share` of the time limit.
pub(crate) fn solve(
    template: &impl Template,
    unknown: &[Known],
    telling: &mut Telling,
    clock: &Clock,
    share: f64,
) -> Constants {
    const MAX_CARRIED: usize = 6;
    let mut search =
        BitSearch::new(unknown, template.examples(), |constants, example| template.doubt(constants, example));
    if !telling.is_empty() {
        search.telling = std::mem::take(telling);
    }
    let constants = match search.decide(true) {
        Constants::Undecided => by_solver(template, unknown, &mut search, clock, share),
        decided => decided,
    };
    *telling = search.telling[search.telling.len().saturating_sub(MAX_CARRIED)..].into();
    constants
}

fn by_solver(
    template: &impl Template,
    unknown: &[Known],
    search: &mut BitSearch<impl Fn(&[Known], usize) -> Option<u32>>,
    clock: &Clock,
    share: f64,
) -> Constants {
    let pool = Pool::new(Level::Algebraic);
    let variables: Vec<_> =
        unknown.iter().map(|constant| pool.variable("constant", constant.width(), Role::Input)).collect();
    let constants = variables.iter().zip(unknown).map(|(&free, constant)| free & free.of(constant.unknown as i128));
    let (constants, like) = (constants.collect::<Vec<_>>(), pool.truth(true));
    while clock.must_abandon().is_none() {
        let fits = search.telling.iter().map(|&example| template.error(like, &constants, example).is_zero());
        template.spend(SOLVER_CALL);
        let model = match satisfy(fits.fold(like, |all, fits| all & fits), clock.deadline(share)) {
            Answer::When(model) => model,
            Answer::Never(_) => return Constants::None,
            Answer::Unknown(_) => break,
        };
        let value = |(free, constant): (_, &Known)| {
            constant.constant(constant.width(), model.get(free).map_or(0, |bits| bits & constant.unknown))
        };
        let values: PerConstant<_> = variables.iter().zip(unknown).map(value).collect();
        if search.passes_all(&values) {
            return Constants::Are(values.iter().map(|value| value.ones as u64).collect());
        }
    }
    Constants::Undecided
}
