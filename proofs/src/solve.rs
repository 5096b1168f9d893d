//! Decides whether a one-bit term can be set, by the cheapest strategy that settles it.

use crate::abstraction::{abstracted, is_bulky, is_hard, is_product_or_quotient};
use crate::answer::{evaluate, holds};
use crate::cases::{cases, normalised_variable};
use crate::integer::Integers;
use crate::limits::max_terms;
use crate::search::{InputSearch, sample_singly};
use crate::smt::{Script, is_float_arithmetic, script};
use crate::sweep::{Swept, swept};
use crate::z3::check_cached;
use crate::{Answer, Method, Model, lemma};
use lanesmith_bits::{Binary, Op, Term, Word};
use rustc_hash::FxHashMap;
use std::time::{Duration, Instant};

/// The most float operations in a query. Each is a circuit of hundreds of terms, and neither writing nor parsing a
/// query can be interrupted.
const MAX_FLOAT_OPERATIONS: usize = 128;

/// The cost of an enumeration, in operations on lanes, that takes about as long as a small query to Z3.
const QUICK_ENUMERATION: u64 = 10_000_000;
/// The cost of an enumeration that is still worth running once Z3 has not answered at once.
const LONG_ENUMERATION: u64 = 30_000_000_000;
const FIRST_TRY: Duration = Duration::from_millis(300);
/// The number of sums, on both sides together, from which sweeping is tried.
const MANY_SUMS: usize = 8;

/// Looks for values of the variables that set the one-bit `condition`.
pub fn satisfy(condition: Term, deadline: Instant) -> Answer {
    solve(condition, Context::Whole, deadline)
}

/// The part that a condition plays in a larger query, which keeps it from being split in the same way again.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Whole,
    Case,
    Premise,
}

fn solve(condition: Term, context: Context, deadline: Instant) -> Answer {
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
    if terms.len() > max_terms() {
        return sample_singly(condition, deadline).map_or(Answer::too_large(max_terms(), "terms"), Answer::When);
    }
    let mut search = InputSearch::new(condition);
    if let Some(model) = search.sample(2, deadline) {
        return Answer::When(model);
    }
    if search.enumeration_cost().is_some_and(|cost| cost <= QUICK_ENUMERATION) {
        return search.enumerate(deadline);
    }
    let is_established = |instance: &lemma::Instance| {
        matches!(solve(!instance.premise, Context::Premise, share(deadline, 2)), Answer::Never(_))
    };
    if let Some(lemma) = terms
        .iter()
        .take_while(|_| context != Context::Premise && Instant::now() < deadline)
        .filter_map(|&term| lemma::instance(term))
        .find(is_established)
    {
        let simpler = Term::substitute(&[condition], &FxHashMap::from_iter([(lemma.term, lemma.equal)]))[0];
        return match solve(simpler, context, deadline) {
            Answer::Never(_) => Answer::Never(Method::Z3),
            other => other,
        };
    }
    let multiplies = terms.iter().copied().any(is_product_or_quotient);
    let adds_wide =
        terms.iter().any(|term| matches!(term.op(), Op::Binary(Binary::Add | Binary::Sub)) && term.width() > 32);
    let has_floats = terms.iter().any(|term| matches!(term.op(), Op::Float(..)));
    let integers = (multiplies || adds_wide && !has_floats)
        .then(|| SweptIntegers::new(condition, share(deadline, 4).min(Instant::now() + FIRST_TRY)))
        .flatten();
    if integers.as_ref().is_some_and(SweptIntegers::is_never_set) {
        return Answer::Never(Method::Rewrite);
    }
    let was_cut_short = multiplies && integers.as_ref().is_none_or(|integers| integers.was_cut_short);
    let sums = terms.iter().filter(|term| matches!(term.op(), Op::Binary(Binary::Add | Binary::Sub))).count();
    let has_long_sum = !multiplies && !has_floats && sums >= MANY_SUMS;
    let late = was_cut_short.then_some(Strategy::RebuiltIntegers).or(has_long_sum.then_some(Strategy::Swept));
    let mut strategies = Vec::new();
    strategies.extend(integers.filter(|_| multiplies).map(|swept| Strategy::Integers(swept.integers.script())));
    strategies.extend(
        terms.iter().copied().any(is_bulky).then_some(Strategy::Abstraction(|term| is_hard(term) || is_bulky(term))),
    );
    strategies.extend(terms.iter().copied().any(is_hard).then_some(Strategy::Abstraction(is_hard)));
    strategies.push(Strategy::BitBlasting);
    take_turns(condition, strategies, late, search, context == Context::Whole, deadline)
}

/// A condition as integer polynomials, after equal factors were merged.
struct SweptIntegers<'p> {
    integers: Integers<'p>,
    /// Whether a merge rests on an answer from Z3.
    used_solver: bool,
    /// Whether more time might have merged more factors.
    was_cut_short: bool,
}

impl<'p> SweptIntegers<'p> {
    /// Unless the condition vanishes as it is, equal factors are first made one term, since their products would
    /// otherwise be unrelated. `None` if time ran out.
    fn new(condition: Term<'p>, deadline: Instant) -> Option<Self> {
        let (start, integers) = (Instant::now(), Integers::of(condition, deadline)?);
        if integers.is_never_set() || !Term::reachable(&[condition]).into_iter().any(is_product_or_quotient) {
            return Some(Self { integers, used_solver: false, was_cut_short: false });
        }
        let Swept { condition: merged, used_solver, was_cut_short } =
            swept(condition, deadline.checked_sub(2 * start.elapsed()));
        let simpler = (merged != condition).then(|| Integers::of(merged, deadline)).flatten();
        let (used_solver, was_cut_short) =
            (used_solver && simpler.is_some(), was_cut_short || Instant::now() > deadline);
        Some(Self { integers: simpler.unwrap_or(integers), used_solver, was_cut_short })
    }

    /// Whether normal forms show, without help from Z3, that the condition is never set.
    fn is_never_set(&self) -> bool {
        self.integers.is_never_set() && !self.used_solver
    }
}

/// The ways to put a condition to Z3. All but `BitBlasting` may give a model that does not set the condition.
enum Strategy {
    /// This script in linear integer arithmetic.
    Integers(String),
    /// The integer script, built again in a longer turn because the first build ran out of time.
    RebuiltIntegers,
    /// The condition with equal subterms merged, which Z3 does not notice below a long sum.
    Swept,
    /// The condition with these operations uninterpreted.
    Abstraction(fn(Term) -> bool),
    BitBlasting,
}

/// The end of the first of `parts` equal parts of the remaining time.
fn share(deadline: Instant, parts: usize) -> Instant {
    Instant::now() + deadline.saturating_duration_since(Instant::now()) / parts as u32
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Round {
    First,
    Longer(Duration),
    Last,
}

/// The rounds for the time `left`. Turns grow only while they are a small part of it, or else a longer time limit would
/// let a strategy that never answers delay a quick one.
fn rounds(left: Duration) -> impl Iterator<Item = Round> {
    let turns = std::iter::successors(Some(FIRST_TRY), |turn| turn.checked_mul(4)).skip(1);
    let longer = turns.take_while(move |&turn| turn <= left / 24).map(Round::Longer);
    [Round::First].into_iter().chain(longer).chain([Round::Last])
}

/// Gives each strategy a short turn, and then tries values. After that `late` joins the strategies, which get longer
/// turns and at last the rest of the time.
fn take_turns<'p>(
    condition: Term<'p>,
    mut strategies: Vec<Strategy>,
    mut late: Option<Strategy>,
    mut search: InputSearch<'p>,
    may_split: bool,
    deadline: Instant,
) -> Answer<'p> {
    let enumerable = search.enumeration_cost().is_some_and(|cost| cost <= LONG_ENUMERATION);
    let pivot = normalised_variable(condition).filter(|_| may_split);
    for round in rounds(deadline.saturating_duration_since(Instant::now())) {
        let (mut index, is_first_round) = (0, round == Round::First);
        if Instant::now() > deadline {
            break;
        }
        while let Some(next) = strategies.get(index).filter(|_| Instant::now() < deadline) {
            let fair = share(deadline, strategies.len() - index);
            let short_turn = match round {
                Round::First if strategies.len() > 1 || late.is_some() || enumerable || pivot.is_some() => {
                    Some(FIRST_TRY)
                }
                Round::Longer(turn) if strategies.len() > 1 => Some(turn),
                _ => None,
            };
            let limit = short_turn.map_or(fair, |turn| share(deadline, 8).min(Instant::now() + turn));
            let answer = match next {
                Strategy::Integers(text) => check_cached(&Script::without_model(text.clone()), limit),
                Strategy::RebuiltIntegers => {
                    SweptIntegers::new(condition, limit - limit.saturating_duration_since(Instant::now()) / 4)
                        .map_or_else(Answer::timed_out, |swept| {
                            check_cached(&Script::without_model(swept.integers.script()), limit)
                        })
                }
                Strategy::Swept => match swept(condition, Some(share(limit, 2))).condition {
                    same if same == condition => Answer::timed_out(),
                    merged => ask(merged, limit),
                },
                Strategy::Abstraction(hides) => ask(abstracted(swept(condition, None).condition, hides), limit),
                Strategy::BitBlasting => ask(condition, limit),
            };
            match answer {
                Answer::When(model) if holds(condition, &model) => return Answer::When(model),
                Answer::When(_) if matches!(next, Strategy::BitBlasting) => {
                    return Answer::Unknown("Z3's model does not satisfy the query".into());
                }
                Answer::When(_) => _ = strategies.remove(index),
                Answer::Unknown(_) if short_turn.is_some() || index + 1 < strategies.len() => index += 1,
                settled => return settled,
            }
        }
        if matches!(round, Round::Longer(_)) {
            continue;
        }
        if let Some(variable) = pivot.filter(|_| is_first_round && strategies.len() == 1) {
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
        strategies.splice(..0, late.take());
    }
    Answer::timed_out()
}

fn by_cases<'p>(condition: Term<'p>, variable: Term<'p>, deadline: Instant) -> Answer<'p> {
    let mut method = Method::Rewrite;
    for case in cases(condition, variable) {
        match solve(case.condition, Context::Case, deadline) {
            Answer::Never(needed) => method = method.max(needed),
            Answer::When(mut model) => {
                let value = evaluate(&[case.value], &model)[0];
                model.insert(case.variable, value.bits());
                return Answer::When(model);
            }
            unknown => return unknown,
        }
    }
    Answer::Never(method)
}

fn ask(condition: Term, deadline: Instant) -> Answer {
    let operations = Term::reachable(&[condition]).into_iter().filter(|term| is_float_arithmetic(term.op())).count();
    if operations > MAX_FLOAT_OPERATIONS {
        return Answer::too_large(MAX_FLOAT_OPERATIONS, "float operations");
    }
    check_cached(&script(condition), deadline)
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
