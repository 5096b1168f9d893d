//! The search for the code of an IR function, from the backend's code or from llc's.

use crate::limits::{Clock, Limits};
use crate::search::{Outcome, allowed, search_on};
use crate::space::Space;
use crate::spec::{Spec, Task};
use lanesmith_backend::{Backend, Compiled, Platform};
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::{Convention, Function, Problem};
use lanesmith_isa::{Cost, Line, Target};
use lanesmith_proofs::Verdict;
use std::time::Instant;

/// The share of the time limit that llc may take, and the share for proving its code for a function with accesses.
const LLC_SHARE: f64 = 0.2;

/// Gives llc's whole body for a function before the deadline, or nothing. It is called at most once.
pub type AskLlc<'a> = &'a dyn Fn(Instant) -> Option<Vec<Line>>;

/// The compiler whose code a search started from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartedFrom {
    Backend,
    Llc,
}

impl StartedFrom {
    /// The name that results give it.
    pub fn name(self) -> &'static str {
        match self {
            StartedFrom::Backend => "backend",
            StartedFrom::Llc => "llc",
        }
    }
}

pub struct Synthesized {
    pub outcome: Outcome,
    /// The outcome's program, with the descriptor and the metadata under which a kernel was proved.
    pub code: Compiled,
    pub started_from: StartedFrom,
}

/// Searches for the cheapest code for a function, starting from the backend's code. A kernel's body is right only
/// together with the descriptor that the backend gives it on the default platform.
pub fn synthesize(
    function: &Function,
    target: &Target,
    backend: &Backend,
    limits: &Limits,
) -> Result<Outcome, Problem> {
    synthesize_for(function, target, &Platform::default(), backend, limits, None).map(|found| found.outcome)
}

/// As [`synthesize`], on any platform, and from llc's code where that is cheaper and can be proved.
pub fn synthesize_for(
    function: &Function,
    target: &Target,
    platform: &Platform,
    backend: &Backend,
    limits: &Limits,
    llc: Option<AskLlc>,
) -> Result<Synthesized, Problem> {
    let (clock, allowed, model) = (Clock::new(limits), allowed(target, limits), backend.model());
    // Listing the instructions takes as long as making the spec.
    rayon::spawn(move || _ = Space::of(&allowed));
    let (deadline, llc_body) = (|share| clock.deadline(share), || llc?(clock.deadline(LLC_SHARE)));
    let pool = Pool::new(Level::Canonical);
    let task =
        Task { function, platform: *platform, llc: Some(&llc_body), target: &allowed, backend, deadline: &deadline };
    let spec = Spec::of_task(&pool, task)?;
    let (cost, rank) =
        (|program: &[Line]| Cost::of(program, target), |program: &[Line]| model.rank(Cost::of(program, target)));
    let is_good_enough = |program: &[Line]| limits.good_enough.is_some_and(|goal| rank(program)[0] <= goal);

    // Code with other accesses than the spec's cannot be searched, so it is only the code to beat. A kernel of llc's is
    // left out, since it needs llc's descriptor.
    let takes_body =
        spec.has_accesses() && function.convention != Convention::Kernel && !is_good_enough(&spec.start_program);
    let cheaper = takes_body.then(llc_body).flatten().filter(|body| rank(body) < rank(&spec.start_program));
    let to_beat = cheaper.and_then(|body| match spec.check(&body, &spec.frame.target, deadline(LLC_SHARE)) {
        Ok(verdict @ Verdict::Proved { .. }) => Some((body, verdict, clock.start.elapsed())),
        _ => None,
    });
    let mut remaining = limits.clone();
    if to_beat.as_ref().is_some_and(|(body, ..)| is_good_enough(body)) {
        remaining.good_enough = Some(u32::MAX);
    }

    let mut outcome = search_on(&clock, &spec, model, &remaining)?;
    let mut is_from_llc = spec.starts_from_llc() || outcome.start != cost(&spec.start_program);
    let is_proved = matches!(outcome.verdict, Verdict::Proved { .. });
    if let Some((body, verdict, time)) = to_beat.filter(|(body, ..)| !is_proved || rank(body) < rank(&outcome.program))
    {
        (outcome.start, is_from_llc) = (cost(&body), true);
        (outcome.program, outcome.verdict, outcome.time_to_best) = (body, verdict, time);
    }
    let code = match spec.compiled(&outcome.program) {
        Some(code) => code?,
        None => Compiled::new(function, target, platform, outcome.program.clone()),
    };
    Ok(Synthesized { outcome, code, started_from: if is_from_llc { StartedFrom::Llc } else { StartedFrom::Backend } })
}
