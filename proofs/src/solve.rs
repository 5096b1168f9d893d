//! Decides whether a one-bit term can be set, by the cheapest means that settles it.

use crate::smt::{is_hard, script};
use crate::{Method, z3};
use lanesmith_bits::{BATCH, Sampler, Simd, Tape, Term, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

/// Values of variables. One that is missing is zero.
pub type Model<'p> = FxHashMap<Term<'p>, u128>;

#[derive(Debug)]
pub enum Answer<'p> {
    Never(Method),
    When(Model<'p>),
    Unknown(String),
}

impl Answer<'_> {
    pub(crate) fn timed_out() -> Self {
        Answer::Unknown("the time limit was reached".into())
    }
}

/// Operations on lanes that take about as long as a small query to Z3.
const QUICK_ENUMERATION: u128 = 30_000_000;
const SAMPLE_BATCHES: usize = 2;
const MOST_REMEMBERED_BYTES: usize = 64 << 20;

/// The queries found unsatisfiable so far, and their total size: lanes and functions repeat them.
static REMEMBERED: LazyLock<Mutex<(FxHashSet<String>, usize)>> = LazyLock::new(Mutex::default);

pub(crate) fn holds(condition: Term, model: &Model) -> bool {
    Term::evaluate(&[condition], |variable| model.get(&variable).copied().unwrap_or(0))[0].is_set()
}

pub fn satisfy(condition: Term, deadline: Instant) -> Answer {
    if let Some(value) = condition.value() {
        return if value.is_set() { Answer::When(Model::default()) } else { Answer::Never(Method::Rewrite) };
    }
    if holds(condition, &Model::default()) {
        return Answer::When(Model::default());
    }
    let variables = Term::variables(&[condition]);
    let mut tape = Tape::new(&variables, &[condition], Simd::detect());
    let mut sampler = Sampler::new(0).near(&[condition]);
    for _ in 0..SAMPLE_BATCHES {
        variables.iter().enumerate().for_each(|(index, variable)| {
            let width = variable.width();
            tape.fill(index, |_| sampler.value(width));
        });
        if let Some(model) = first_hit(&mut tape, &variables) {
            return Answer::When(model);
        }
    }
    let free_bits: u32 = variables.iter().map(|variable| variable.width()).sum();
    if free_bits <= 32 && (tape.cost() as u128) << free_bits <= QUICK_ENUMERATION {
        return enumerate(&mut tape, &variables, free_bits, deadline);
    }
    match ask_z3(condition, deadline) {
        Answer::When(model) if !holds(condition, &model) => {
            Answer::Unknown("Z3's model does not satisfy the query".into())
        }
        answer => answer,
    }
}

fn first_hit<'p>(tape: &mut Tape, variables: &[Term<'p>]) -> Option<Model<'p>> {
    tape.run();
    let lane = tape.outputs(0).iter().position(|&bit| bit != 0)?;
    Some(variables.iter().enumerate().map(|(index, &variable)| (variable, tape.input(index, lane).bits())).collect())
}

fn enumerate<'p>(tape: &mut Tape, variables: &[Term<'p>], free_bits: u32, deadline: Instant) -> Answer<'p> {
    for first in (0..1u64 << free_bits).step_by(BATCH) {
        let mut low = 0;
        for (index, variable) in variables.iter().enumerate() {
            tape.fill(index, |lane| ((first + lane as u64) >> low).into());
            low += variable.width();
        }
        if let Some(model) = first_hit(tape, variables) {
            return Answer::When(model);
        }
        if first % (1 << 16) == 0 && Instant::now() > deadline {
            return Answer::timed_out();
        }
    }
    Answer::Never(Method::Exhaustive)
}

fn ask_z3(condition: Term, deadline: Instant) -> Answer {
    let exact = script(condition, false);
    if REMEMBERED.lock().is_ok_and(|remembered| remembered.0.contains(&exact.text)) {
        return Answer::Never(Method::Z3);
    }
    let halfway = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
    let has_hard_part = Term::reachable(&[condition]).into_iter().any(is_hard);
    let answer = match has_hard_part.then(|| z3::check(&script(condition, true), halfway)) {
        Some(Answer::Never(method)) => Answer::Never(method),
        Some(Answer::When(model)) if holds(condition, &model) => Answer::When(model),
        _ => z3::check(&exact, deadline),
    };
    if let (Answer::Never(_), Ok(mut remembered)) = (&answer, REMEMBERED.lock())
        && remembered.1 < MOST_REMEMBERED_BYTES
    {
        remembered.1 += exact.text.len();
        remembered.0.insert(exact.text);
    }
    answer
}
