//! Merges the parts of two sides that are equal, from the variables up.
//!
//! Two spellings of one computation share most of their intermediate values, but a solver that gets
//! them whole does not see that below a product or a long sum. Samples suggest which terms are equal.
//! Each suggestion is a small proof of its own, and only a proved one replaces a term.

use crate::Answer;
use crate::abstraction::{hidden, is_hard, is_product_or_quotient};
use crate::integer::Integers;
use crate::search::Search;
use crate::smt::{Script, script};
use crate::solve::remembering;
use lanesmith_bits::{BATCH, Binary, Bv, Op, Role, Sampler, Simd, Tape, Term, Unary, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::{Duration, Instant};

/// Samples are compared for each pair of terms.
const MOST_TERMS: usize = 1500;
const BATCHES: usize = 3;
const MOST_SUGGESTIONS: usize = 2;
/// How many layers of the terms that both sides share are looked into, before all of them are.
const MOST_LAYERS: usize = 2;
/// Operations on lanes that take about as long as the smallest query to Z3.
const QUICK_ENUMERATION: u64 = 2_000_000;
/// A query may take this long, or a third of the whole time if that is more.
const ONE_QUERY: Duration = Duration::from_millis(100);
const WITHOUT_SOLVER: Duration = Duration::from_millis(40);

pub(crate) struct Swept<'p> {
    /// Equal to the original for all values of the variables.
    pub condition: Term<'p>,
    pub used_solver: bool,
    /// Whether more time might merge more.
    pub was_cut_short: bool,
}

struct Sweep<'p> {
    /// The value of each term on the samples, if it has up to 64 bits.
    samples: FxHashMap<Term<'p>, Vec<u64>>,
    deadline: Instant,
    one_query: Duration,
    used_solver: bool,
    gave_up: bool,
}

/// Without a deadline Z3 is not asked, although what it has proved before still counts.
pub(crate) fn swept(condition: Term, deadline: Option<Instant>) -> Swept {
    let terms = Term::reachable(&[condition]);
    let [left, right] = sides(condition);
    if terms.len() > MOST_TERMS || left.is_empty() {
        return Swept { condition, used_solver: false, was_cut_short: false };
    }
    let now = Instant::now();
    let one_query = deadline.map_or(Duration::ZERO, |end| ONE_QUERY.max(end.saturating_duration_since(now) / 3));
    let (deadline, samples) = (deadline.unwrap_or(now + WITHOUT_SOLVER), sampled(condition, &terms));
    let mut sweep = Sweep { samples, deadline, one_query, used_solver: false, gave_up: false };
    let mut earlier: Vec<(Term, Term)> = Vec::new();
    let sides_of = |term: &Term| u8::from(left.contains(term)) | u8::from(right.contains(term)) << 1;
    let condition = Term::fold(&[condition], |term, operands: &[Term]| {
        let mut own = if operands.is_empty() { term } else { Term::apply(term.op(), term.width(), operands) };
        own = sweep.without_division(own).unwrap_or(own);
        let side = sides_of(&term);
        if side == 0 || Instant::now() > deadline || !sweep.samples.contains_key(&term) {
            return own;
        }
        if side != 3 && !operands.is_empty() && own.value().is_none() {
            let others = earlier.iter().filter(|(other, _)| sides_of(other) != side);
            own = sweep.replacement(term, own, others).unwrap_or(own);
        }
        earlier.push((term, own));
        own
    })[0];
    Swept { condition, used_solver: sweep.used_solver, was_cut_short: sweep.gave_up || Instant::now() > deadline }
}

/// The terms under the first and under the second operands of the equations that `condition` joins by logic.
fn sides(condition: Term) -> [FxHashSet<Term>; 2] {
    let (mut pending, mut seen, mut roots) = (vec![condition], FxHashSet::default(), [Vec::new(), Vec::new()]);
    while let Some(term) = pending.pop() {
        match term.as_binary(Binary::Eq) {
            _ if !seen.insert(term) => {}
            Some((a, b)) if b.value().is_none() => roots.iter_mut().zip([a, b]).for_each(|(side, own)| side.push(own)),
            _ => pending.extend(term.operands().into_iter().filter(|operand| operand.width() == 1)),
        }
    }
    roots.map(|roots| Term::reachable(&roots).into_iter().collect())
}

fn sampled<'p>(condition: Term<'p>, terms: &[Term<'p>]) -> FxHashMap<Term<'p>, Vec<u64>> {
    let narrow: Vec<_> = terms.iter().copied().filter(|term| term.width() <= 64 && term.value().is_none()).collect();
    let (variables, mut sampler) = (Term::variables(&[condition]), Sampler::new(4).near(&[condition]));
    let (mut tape, mut values) = (Tape::new(&variables, &narrow, Simd::detect()), vec![Vec::new(); narrow.len()]);
    for _ in 0..BATCHES {
        for (index, variable) in variables.iter().enumerate() {
            tape.fill(index, |_| sampler.value(variable.width()));
        }
        tape.run();
        values.iter_mut().enumerate().for_each(|(index, own)| own.extend(&tape.outputs(index)[..BATCH]));
    }
    // A term that the samples never move would seem equal to every other such term.
    narrow.into_iter().zip(values).filter(|(_, own)| own.iter().any(|&value| value != own[0])).collect()
}

fn is_wiring(term: Term) -> bool {
    matches!(term.op(), Op::Extract(_) | Op::Concat | Op::SignExtend)
}

/// How a term may stand for one of another width.
#[derive(Clone, Copy)]
enum Fit {
    Unsigned,
    Signed,
    /// The machine computes the upper half of a wide value by itself.
    UpperHalf,
}

impl Fit {
    fn of<W: Word>(self, value: W, width: u32) -> W {
        match self {
            Fit::UpperHalf if value.width() == 2 * width => value.high(width),
            _ if value.width() < width => value.extend(width, matches!(self, Fit::Signed)),
            _ => value.low(width),
        }
    }
}

impl<'p> Sweep<'p> {
    /// An earlier term that is proved to equal `own`, which is what `term` has become. Each of `others`
    /// is likewise a term and what it has become.
    fn replacement<'o>(
        &mut self,
        term: Term<'p>,
        own: Term<'p>,
        others: impl Iterator<Item = &'o (Term<'p>, Term<'p>)>,
    ) -> Option<Term<'p>>
    where
        'p: 'o,
    {
        let (width, values) = (term.width(), &self.samples[&term]);
        let mut suggestions = Vec::new();
        // A few low bits of unrelated terms are often the same.
        for &(other, merged) in others.filter(|(other, _)| other.width() <= width || width >= 8) {
            let agrees = |fit: &Fit| {
                let fitted = |bits: u64| fit.of(Bv::new(other.width(), bits.into()), width).bits() as u64;
                self.samples[&other].iter().zip(values).all(|(&bits, &value)| fitted(bits) == value)
            };
            if let Some(fit) = [Fit::Unsigned, Fit::Signed, Fit::UpperHalf].into_iter().find(agrees) {
                suggestions.push((other.width().abs_diff(width), fit.of(merged, width)));
            }
        }
        if suggestions.iter().any(|&(_, suggestion)| suggestion == own) {
            return None;
        }
        suggestions.sort();
        suggestions.dedup_by_key(|(_, suggestion)| *suggestion);
        let mut suggestions = suggestions.into_iter().map(|(_, suggestion)| suggestion).take(MOST_SUGGESTIONS);
        suggestions.find(|&suggestion| self.are_equal(own, suggestion))
    }

    /// A quotient or remainder as a shift or mask, if its divisor never has two bits set.
    fn without_division(&mut self, term: Term<'p>) -> Option<Term<'p>> {
        let (simpler, premise) = by_power_of_two(term)?;
        (self.can_be_set(!premise) == Some(false)).then_some(simpler)
    }

    /// What holds for any value of the shared terms holds for theirs, and is much easier to prove.
    fn are_equal(&mut self, a: Term<'p>, b: Term<'p>) -> bool {
        let (differ, under_a) = (!a.equals(b), Term::reachable(&[a]));
        let is_shared = |term: &Term| under_a.binary_search(term).is_ok() && !term.operands().is_empty();
        let mut shared: FxHashSet<_> = Term::reachable(&[b]).into_iter().filter(is_shared).collect();
        shared.retain(|&term| !is_wiring(term));
        for layer in 0..=MOST_LAYERS + 1 {
            let nearest = if layer > MOST_LAYERS { Vec::new() } else { frontier(differ, &shared) };
            let freed = nearest.iter().map(|&term| (term, any_value_like(term))).collect();
            match self.can_be_set(Term::substitute(&[differ], &freed)[0]) {
                Some(true) if !nearest.is_empty() => shared.retain(|term| !nearest.contains(term)),
                answer => return answer == Some(false),
            }
        }
        false
    }

    fn can_be_set(&mut self, condition: Term<'p>) -> Option<bool> {
        if let Some(value) = condition.value() {
            return Some(value.is_set());
        }
        if Instant::now() > self.deadline {
            return None;
        }
        let mut search = Search::new(condition);
        if search.sample(2, self.deadline).is_some() {
            return Some(true);
        }
        if search.enumeration_cost().is_some_and(|cost| cost <= QUICK_ENUMERATION) {
            return decided(&search.enumerate(self.deadline));
        }
        let terms = Term::reachable(&[condition]);
        let multiplies = terms.iter().copied().any(is_product_or_quotient);
        let integers = Integers::of(condition, self.deadline);
        if integers.as_ref().is_some_and(Integers::is_never_set) {
            return Some(false);
        }
        if terms.iter().copied().any(is_hard) {
            let linear = integers.filter(|_| multiplies).map(|integers| Script::without_model(integers.script()));
            let mut relaxed = [script(hidden(condition, is_hard))].into_iter().chain(linear);
            if relaxed.any(|script| self.ask(&script) == Some(false)) {
                return Some(false);
            }
        }
        self.ask(&script(condition))
    }

    fn ask(&mut self, script: &Script) -> Option<bool> {
        let answer = decided(&remembering(script, self.deadline.min(Instant::now() + self.one_query)));
        self.gave_up |= answer.is_none();
        self.used_solver |= answer == Some(false);
        answer
    }
}

/// An unsigned quotient or remainder by a variable in terms without one, and the condition under which
/// that is the same: at most one bit of the divisor is set.
pub fn by_power_of_two(term: Term) -> Option<(Term, Term)> {
    let (dividend, divisor) = term.as_binary(Binary::UDiv).or(term.as_binary(Binary::URem))?;
    let below = divisor.value().is_none().then(|| divisor - divisor.of(1))?;
    let simpler = match term.op() {
        Op::Binary(Binary::URem) => dividend & below,
        _ => divisor.is_zero().select(term.of(-1), dividend.lshr(divisor.unary(Unary::TrailingZeros))),
    };
    Some((simpler, (divisor & below).is_zero()))
}

fn decided(answer: &Answer) -> Option<bool> {
    (!matches!(answer, Answer::Unknown(_))).then_some(matches!(answer, Answer::When(_)))
}

/// The terms of `stops` that are reached from `root` without passing another.
fn frontier<'p>(root: Term<'p>, stops: &FxHashSet<Term<'p>>) -> Vec<Term<'p>> {
    let (mut pending, mut seen, mut reached) = (vec![root], FxHashSet::default(), Vec::new());
    while let Some(term) = pending.pop() {
        match stops.contains(&term) {
            _ if !seen.insert(term) => {}
            true => reached.push(term),
            false => pending.extend(term.operands()),
        }
    }
    reached
}

/// A new variable, extended as `term` is known to be.
fn any_value_like(term: Term) -> Term {
    let (zeros, signs) = (term.known().leading_zeros(), term.sign_bits() - 1);
    let width = (term.width() - zeros.max(signs)).max(1);
    term.pool().variable("", width, Role::Input).extend(term.width(), signs > zeros)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::integer::tests::random_terms::random_term;
    use crate::satisfy_by_z3_alone;
    use lanesmith_bits::{Level, Pool};

    fn patience() -> Instant {
        Instant::now() + Duration::from_secs(600)
    }

    /// One side is the other with all its rewrites, and sometimes with one rare input changed.
    #[test]
    fn sweeping_keeps_the_value_on_every_input() {
        let mut merged = 0;
        for seed in 0..300 {
            let (mut sampler, plain, pool) = (Sampler::new(seed), Pool::new(Level::Verbatim), Pool::new(Level::Folded));
            let left = pool.copy(random_term(&plain, &mut sampler, 10, &[4, 6]));
            let variables = Term::variables(&[left]);
            let Some(&first) = variables.first() else { continue };
            let rare = pool.variable("rare", 20, Role::Input).is(sampler.uniform(20) as i128);
            let other = variables[variables.len() - 1].resize(first.width());
            let same = (first & other) + (first & !other);
            let stand_in = if seed % 2 == 0 { same } else { rare.select(!same, same) };
            let right = Term::substitute(&[left], &FxHashMap::from_iter([(first, stand_in)]))[0];
            let condition = !left.equals(right);
            let after = swept(condition, Some(patience())).condition;
            let answer = satisfy_by_z3_alone(condition ^ after, patience());
            assert!(matches!(answer, Answer::Never(_)), "seed {seed}: {condition:.9?}");
            merged += u32::from(after != condition);
        }
        assert!(merged > 50, "only {merged} conditions changed");
    }

    #[test]
    fn a_sweep_says_whether_it_lacked_time() {
        let pool = Pool::new(Level::Constant);
        let [a, b, c] = ["a", "b", "c"].map(|name| pool.variable(name, 32, Role::Input));
        let condition = !((a + b) * c).equals(((a | b) + (a & b)) * c);
        assert!(swept(condition, Instant::now().checked_sub(Duration::from_secs(1))).was_cut_short);
        assert!(!swept(condition, Some(patience())).was_cut_short);
    }

    #[test]
    fn a_division_by_a_power_of_two_or_zero_is_a_shift_or_mask() {
        for (op, width) in [Binary::UDiv, Binary::URem].into_iter().flat_map(|op| [3, 8, 11].map(|width| (op, width))) {
            let pool = Pool::new(Level::Constant);
            let term = pool.variable("a", width, Role::Input).binary(op, pool.variable("b", width, Role::Input));
            let (simpler, premise) = by_power_of_two(term).unwrap();
            assert!(matches!(satisfy_by_z3_alone(premise & !term.equals(simpler), patience()), Answer::Never(_)));
        }
    }
}
