//! Decides whether a one-bit term can be set, by the cheapest means that settles it.

use crate::abstraction::{abstracted, is_bulky, is_hard, is_product_or_quotient};
use crate::cases::{cases, normalised_variable};
use crate::integer::Integers;
use crate::memory::most_terms;
use crate::search::{Search, sample_singly};
use crate::smt::{Script, is_float_arithmetic, script};
use crate::sweep::swept;
use crate::{Method, lemma, z3};
use lanesmith_bits::{Binary, Op, Term, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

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
        Answer::Unknown(TIMED_OUT.into())
    }

    fn too_large(most: usize, what: &str) -> Self {
        Answer::Unknown(format!("the query has more than {most} {what}"))
    }
}

pub(crate) const TIMED_OUT: &str = "the time limit was reached";
/// Each is a circuit of hundreds of terms, and neither writing nor reading a query can be interrupted.
const MOST_FLOAT_OPERATIONS: usize = 128;

/// Operations on lanes that take about as long as a small query to Z3.
const QUICK_ENUMERATION: u64 = 10_000_000;
/// Those that are worth spending once Z3 has not answered at once.
const PATIENT_ENUMERATION: u64 = 30_000_000_000;
const FIRST_TRY: Duration = Duration::from_millis(300);
/// Counted over both sides.
const MANY_SUMS: usize = 8;
const MOST_REMEMBERED_BYTES: usize = 64 << 20;

/// The queries found unsatisfiable so far, and their total size: lanes and functions repeat them.
static REMEMBERED: LazyLock<Mutex<(FxHashSet<String>, usize)>> = LazyLock::new(Mutex::default);

pub(crate) fn holds(condition: Term, model: &Model) -> bool {
    Term::evaluate(&[condition], |variable| model.get(&variable).copied().unwrap_or(0))[0].is_set()
}

pub fn satisfy(condition: Term, deadline: Instant) -> Answer {
    solve(condition, Depth::Whole, deadline)
}

/// What a condition is part of, which keeps it from being taken apart in the same way again.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Whole,
    Case,
    Premise,
}

fn solve(condition: Term, depth: Depth, deadline: Instant) -> Answer {
    if let Some(value) = condition.value() {
        return if value.is_set() { Answer::When(Model::default()) } else { Answer::Never(Method::Rewrite) };
    }
    if holds(condition, &Model::default()) {
        return Answer::When(Model::default());
    }
    if Instant::now() > deadline {
        return Answer::timed_out();
    }
    let terms = Term::reachable(&[condition]);
    if terms.len() > most_terms() {
        return sample_singly(condition, deadline).map_or(Answer::too_large(most_terms(), "terms"), Answer::When);
    }
    let mut search = Search::new(condition);
    if let Some(model) = search.sample(2, deadline) {
        return Answer::When(model);
    }
    if search.enumeration_cost().is_some_and(|cost| cost <= QUICK_ENUMERATION) {
        return search.enumerate(deadline);
    }
    let is_established =
        |own: &lemma::Instance| matches!(solve(!own.premise, Depth::Premise, share(deadline, 2)), Answer::Never(_));
    if let Some(lemma) = terms
        .iter()
        .take_while(|_| depth != Depth::Premise && Instant::now() < deadline)
        .filter_map(|&term| lemma::instance(term))
        .find(is_established)
    {
        let simpler = Term::substitute(&[condition], &FxHashMap::from_iter([(lemma.term, lemma.equal)]))[0];
        return match solve(simpler, depth, deadline) {
            Answer::Never(_) => Answer::Never(Method::Z3),
            other => other,
        };
    }
    let multiplies = terms.iter().copied().any(is_product_or_quotient);
    let adds_wide =
        terms.iter().any(|term| matches!(term.op(), Op::Binary(Binary::Add | Binary::Sub)) && term.width() > 32);
    let has_floats = terms.iter().any(|term| matches!(term.op(), Op::Float(..)));
    let integers = (multiplies || adds_wide && !has_floats)
        .then(|| Integers::new(condition, share(deadline, 4).min(Instant::now() + FIRST_TRY)))
        .flatten();
    if integers.as_ref().is_some_and(Integers::is_never_set) {
        return Answer::Never(Method::Rewrite);
    }
    let was_hurried = multiplies && integers.as_ref().is_none_or(|integers| integers.was_cut_short);
    let sums = terms.iter().filter(|term| matches!(term.op(), Op::Binary(Binary::Add | Binary::Sub))).count();
    let has_long_sum = !multiplies && !has_floats && sums >= MANY_SUMS;
    let late = was_hurried.then_some(Means::PatientIntegers).or(has_long_sum.then_some(Means::Merged));
    let mut means = Vec::new();
    means.extend(integers.filter(|_| multiplies).map(|integers| Means::Integers(integers.script())));
    means.extend(
        terms.iter().copied().any(is_bulky).then_some(Means::Abstraction(|term| is_hard(term) || is_bulky(term))),
    );
    means.extend(terms.iter().copied().any(is_hard).then_some(Means::Abstraction(is_hard)));
    means.push(Means::Bits);
    take_turns(condition, means, late, search, depth == Depth::Whole, deadline)
}

/// The ways to put a condition to Z3. All but the last may find values that do not set it.
enum Means {
    Integers(String),
    /// Built anew with the time of its turn, where the first build had too little.
    PatientIntegers,
    /// With the parts that are equal made one, which Z3 does not see below a long sum.
    Merged,
    Abstraction(fn(Term) -> bool),
    Bits,
}

/// When one of `parts` equal parts of the remaining time is over.
fn share(deadline: Instant, parts: usize) -> Instant {
    Instant::now() + deadline.saturating_duration_since(Instant::now()) / parts as u32
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Round {
    First,
    Longer(Duration),
    Last,
}

/// Turns grow while they are a small part of the time `left`. Otherwise a means that never answers would keep a
/// quick one waiting the longer, the more time there is.
fn rounds(left: Duration) -> impl Iterator<Item = Round> {
    let turns = std::iter::successors(Some(FIRST_TRY), |turn| turn.checked_mul(4)).skip(1);
    let longer = turns.take_while(move |&turn| turn <= left / 24).map(Round::Longer);
    [Round::First].into_iter().chain(longer).chain([Round::Last])
}

/// Gives each means a short try, then tries values, then gives them and `late` longer turns and the rest of the time.
fn take_turns<'p>(
    condition: Term<'p>,
    mut means: Vec<Means>,
    mut late: Option<Means>,
    mut search: Search<'p>,
    may_split: bool,
    deadline: Instant,
) -> Answer<'p> {
    let enumerable = search.enumeration_cost().is_some_and(|cost| cost <= PATIENT_ENUMERATION);
    let pivot = normalised_variable(condition).filter(|_| may_split);
    for round in rounds(deadline.saturating_duration_since(Instant::now())) {
        let (mut index, is_first_round) = (0, round == Round::First);
        if Instant::now() > deadline {
            break;
        }
        while let Some(next) = means.get(index).filter(|_| Instant::now() < deadline) {
            let fair = share(deadline, means.len() - index);
            let brief = match round {
                Round::First if means.len() > 1 || late.is_some() || enumerable || pivot.is_some() => Some(FIRST_TRY),
                Round::Longer(turn) if means.len() > 1 => Some(turn),
                _ => None,
            };
            let limit = brief.map_or(fair, |turn| share(deadline, 8).min(Instant::now() + turn));
            let answer = match next {
                Means::Integers(text) => remembering(&Script::without_model(text.clone()), limit),
                Means::PatientIntegers => {
                    Integers::new(condition, limit - limit.saturating_duration_since(Instant::now()) / 4)
                        .map_or_else(Answer::timed_out, |integers| {
                            remembering(&Script::without_model(integers.script()), limit)
                        })
                }
                Means::Merged => match swept(condition, Some(share(limit, 2))).condition {
                    same if same == condition => Answer::timed_out(),
                    merged => ask(merged, limit),
                },
                Means::Abstraction(hides) => ask(abstracted(condition, hides), limit),
                Means::Bits => ask(condition, limit),
            };
            match answer {
                Answer::When(model) if holds(condition, &model) => return Answer::When(model),
                Answer::When(_) if matches!(next, Means::Bits) => {
                    return Answer::Unknown("Z3's model does not satisfy the query".into());
                }
                Answer::When(_) => _ = means.remove(index),
                Answer::Unknown(_) if brief.is_some() || index + 1 < means.len() => index += 1,
                settled => return settled,
            }
        }
        if matches!(round, Round::Longer(_)) {
            continue;
        }
        if let Some(variable) = pivot.filter(|_| is_first_round && means.len() == 1) {
            match by_cases(condition, variable, deadline - deadline.saturating_duration_since(Instant::now()) / 4) {
                Answer::Unknown(_) => {}
                settled => return settled,
            }
        }
        let answer = match enumerable {
            true => search.enumerate(share(deadline, 2)),
            false => search
                .sample(10 * QUICK_ENUMERATION / search.batch_cost(), share(deadline, 8))
                .map_or_else(Answer::timed_out, Answer::When),
        };
        if !matches!(answer, Answer::Unknown(_)) {
            return answer;
        }
        means.splice(..0, late.take());
    }
    Answer::timed_out()
}

fn by_cases<'p>(condition: Term<'p>, variable: Term<'p>, deadline: Instant) -> Answer<'p> {
    let mut method = Method::Rewrite;
    for case in cases(condition, variable) {
        match solve(case.condition, Depth::Case, deadline) {
            Answer::Never(own) => method = method.max(own),
            Answer::When(mut model) => {
                let value = Term::evaluate(&[case.value], |variable| model.get(&variable).copied().unwrap_or(0))[0];
                model.insert(case.variable, value.bits());
                return Answer::When(model);
            }
            unknown => return unknown,
        }
    }
    Answer::Never(method)
}

pub(crate) fn ask(condition: Term, deadline: Instant) -> Answer {
    let operations = Term::reachable(&[condition]).into_iter().filter(|term| is_float_arithmetic(term.op())).count();
    if operations > MOST_FLOAT_OPERATIONS {
        return Answer::too_large(MOST_FLOAT_OPERATIONS, "float operations");
    }
    remembering(&script(condition), deadline)
}

pub(crate) fn remembering<'p>(script: &Script<'p>, deadline: Instant) -> Answer<'p> {
    if REMEMBERED.lock().is_ok_and(|remembered| remembered.0.contains(&script.text)) {
        return Answer::Never(Method::Z3);
    }
    let answer = z3::check(script, deadline);
    if let (Answer::Never(_), Ok(mut remembered)) = (&answer, REMEMBERED.lock())
        && remembered.1 < MOST_REMEMBERED_BYTES
    {
        remembered.1 += script.text.len();
        remembered.0.insert(script.text.clone());
    }
    answer
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_time_adds_rounds_and_does_not_lengthen_the_early_ones() {
        let within = |seconds| rounds(Duration::from_secs(seconds)).collect::<Vec<_>>();
        let longer = |milliseconds| Round::Longer(Duration::from_millis(milliseconds));
        assert_eq!(within(10), [Round::First, Round::Last]);
        assert_eq!(within(60), [Round::First, longer(1_200), Round::Last]);
        assert_eq!(within(600), [Round::First, longer(1_200), longer(4_800), longer(19_200), Round::Last]);
        assert_eq!(rounds(Duration::MAX).last(), Some(Round::Last));
    }
}
