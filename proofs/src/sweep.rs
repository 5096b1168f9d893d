//! SAT sweeping: merges the equal subterms of two sides, from the variables up.
//!
//! Two forms of one computation share most of their intermediate values, but a solver that gets them whole does not see
//! that below a product or a long sum. Samples suggest candidates for equal terms. Each candidate needs a small proof
//! before it replaces a term.

use crate::Answer;
use crate::abstraction::{abstracted, is_hard, is_product_or_quotient};
use crate::integer::Integers;
use crate::search::InputSearch;
use crate::smt::{Script, script};
use crate::z3::check_cached;
use lanesmith_bits::{BATCH, Binary, Bv, Op, Role, Sampler, Simd, Tape, Term, Unary, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::{Duration, Instant};

/// Larger conditions are not swept, since samples are compared for each pair of terms.
const MAX_TERMS: usize = 1500;
const BATCHES: usize = 3;
const MAX_CANDIDATES: usize = 2;
/// How many layers of cut points are tried before the shared terms are expanded in full.
const MAX_LAYERS: usize = 2;
/// The cost of an enumeration, in operations on lanes, that takes about as long as the smallest query to Z3.
const QUICK_ENUMERATION: u64 = 2_000_000;
/// A query may take this long, or a third of the whole time if that is more.
const ONE_QUERY: Duration = Duration::from_millis(100);
/// The time for a sweep that has no deadline.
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

/// Sweeps a condition. Without a deadline Z3 is not asked, although its cached answers still count.
pub(crate) fn swept(condition: Term, deadline: Option<Instant>) -> Swept {
    let terms = Term::reachable(&[condition]);
    let [left, right] = sides(condition);
    if terms.len() > MAX_TERMS || left.is_empty() {
        return Swept { condition, used_solver: false, was_cut_short: false };
    }
    let now = Instant::now();
    let one_query = deadline.map_or(Duration::ZERO, |end| ONE_QUERY.max(end.saturating_duration_since(now) / 3));
    let (deadline, samples) = (deadline.unwrap_or(now + WITHOUT_SOLVER), sampled(condition, &terms));
    let mut sweep = Sweep { samples, deadline, one_query, used_solver: false, gave_up: false };
    let mut earlier: Vec<(Term, Term)> = Vec::new();
    let sides_of = |term: &Term| u8::from(left.contains(term)) | u8::from(right.contains(term)) << 1;
    let condition = Term::fold(&[condition], |term, operands: &[Term]| {
        let mut rebuilt = if operands.is_empty() { term } else { Term::apply(term.op(), term.width(), operands) };
        rebuilt = sweep.without_division(rebuilt).unwrap_or(rebuilt);
        let side = sides_of(&term);
        if side == 0 || Instant::now() > deadline || !sweep.samples.contains_key(&term) {
            return rebuilt;
        }
        if side != 3 && !operands.is_empty() && rebuilt.value().is_none() {
            let others = earlier.iter().filter(|(other, _)| sides_of(other) != side);
            rebuilt = sweep.replacement(term, rebuilt, others).unwrap_or(rebuilt);
        }
        earlier.push((term, rebuilt));
        rebuilt
    })[0];
    Swept { condition, used_solver: sweep.used_solver, was_cut_short: sweep.gave_up || Instant::now() > deadline }
}

/// The terms under the first and under the second operands of the equations that `condition` joins by logic.
fn sides(condition: Term) -> [FxHashSet<Term>; 2] {
    let (mut pending, mut seen, mut roots) = (vec![condition], FxHashSet::default(), [Vec::new(), Vec::new()]);
    while let Some(term) = pending.pop() {
        match term.as_binary(Binary::Eq) {
            _ if !seen.insert(term) => {}
            Some((a, b)) if b.value().is_none() => {
                roots.iter_mut().zip([a, b]).for_each(|(side, operand)| side.push(operand))
            }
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
        values.iter_mut().enumerate().for_each(|(index, column)| column.extend(&tape.outputs(index)[..BATCH]));
    }
    // A term that is constant on the samples would seem equal to every other such term.
    narrow.into_iter().zip(values).filter(|(_, column)| column.iter().any(|&value| value != column[0])).collect()
}

fn is_wiring(term: Term) -> bool {
    matches!(term.op(), Op::Extract(_) | Op::Concat | Op::SignExtend)
}

/// How a term may stand for one of another width.
#[derive(Clone, Copy)]
enum Resize {
    Unsigned,
    Signed,
    /// The machine computes the upper half of a wide value by itself.
    UpperHalf,
}

impl Resize {
    fn of<W: Word>(self, value: W, width: u32) -> W {
        match self {
            Resize::UpperHalf if value.width() == 2 * width => value.high(width),
            _ if value.width() < width => value.extend(width, matches!(self, Resize::Signed)),
            _ => value.low(width),
        }
    }
}

impl<'p> Sweep<'p> {
    /// An earlier term that is proved to equal `rebuilt`, which is what `term` has become. Each of `others`
    /// is likewise a term and what it has become.
    fn replacement<'o>(
        &mut self,
        term: Term<'p>,
        rebuilt: Term<'p>,
        others: impl Iterator<Item = &'o (Term<'p>, Term<'p>)>,
    ) -> Option<Term<'p>>
    where
        'p: 'o,
    {
        let (width, values) = (term.width(), &self.samples[&term]);
        let mut candidates = Vec::new();
        // A few low bits of unrelated terms are often the same.
        for &(other, merged) in others.filter(|(other, _)| other.width() <= width || width >= 8) {
            let agrees = |resize: &Resize| {
                let resized = |bits: u64| resize.of(Bv::new(other.width(), bits.into()), width).bits() as u64;
                self.samples[&other].iter().zip(values).all(|(&bits, &value)| resized(bits) == value)
            };
            if let Some(resize) = [Resize::Unsigned, Resize::Signed, Resize::UpperHalf].into_iter().find(agrees) {
                candidates.push((other.width().abs_diff(width), resize.of(merged, width)));
            }
        }
        if candidates.iter().any(|&(_, candidate)| candidate == rebuilt) {
            return None;
        }
        candidates.sort();
        candidates.dedup_by_key(|(_, candidate)| *candidate);
        let mut candidates = candidates.into_iter().map(|(_, candidate)| candidate).take(MAX_CANDIDATES);
        candidates.find(|&candidate| self.are_equal(rebuilt, candidate))
    }

    /// A quotient or remainder as a shift or mask, if its divisor never has two bits set.
    fn without_division(&mut self, term: Term<'p>) -> Option<Term<'p>> {
        let (simpler, premise) = by_power_of_two(term)?;
        (self.can_be_set(!premise) == Some(false)).then_some(simpler)
    }

    /// Whether two terms are proved equal. Their shared subterms are first cut points: an equality for arbitrary values
    /// of those is much easier to prove.
    fn are_equal(&mut self, a: Term<'p>, b: Term<'p>) -> bool {
        let (differ, under_a) = (!a.equals(b), Term::reachable(&[a]));
        let is_shared = |term: &Term| under_a.binary_search(term).is_ok() && !term.operands().is_empty();
        let mut shared: FxHashSet<_> = Term::reachable(&[b]).into_iter().filter(is_shared).collect();
        shared.retain(|&term| !is_wiring(term));
        for layer in 0..=MAX_LAYERS + 1 {
            let nearest = if layer > MAX_LAYERS { Vec::new() } else { frontier(differ, &shared) };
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
        let mut search = InputSearch::new(condition);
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
            let mut relaxed = [script(abstracted(condition, is_hard))].into_iter().chain(linear);
            if relaxed.any(|script| self.ask(&script) == Some(false)) {
                return Some(false);
            }
        }
        self.ask(&script(condition))
    }

    fn ask(&mut self, script: &Script) -> Option<bool> {
        let answer = decided(&check_cached(script, self.deadline.min(Instant::now() + self.one_query)));
        self.gave_up |= answer.is_none();
        self.used_solver |= answer == Some(false);
        answer
    }
}

/// An unsigned quotient or remainder by a variable as a shift or mask, and the premise under which the two are equal:
/// at most one bit of the divisor is set.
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

    fn far_deadline() -> Instant {
        Instant::now() + Duration::from_secs(600)
    }

    /// One side is the other with an input replaced by an equal expression, which for odd seeds differs on one rare
    /// input.
    #[test]
    fn sweeping_keeps_the_value_on_every_input() {
        let mut merged = 0;
        for seed in 0..300 {
            let (mut sampler, verbatim, pool) =
                (Sampler::new(seed), Pool::new(Level::Verbatim), Pool::new(Level::Folded));
            let left = pool.copy(random_term(&verbatim, &mut sampler, 10, &[4, 6]));
            let variables = Term::variables(&[left]);
            let Some(&first) = variables.first() else { continue };
            let rare = pool.variable("rare", 20, Role::Input).is(sampler.uniform(20) as i128);
            let other = variables[variables.len() - 1].resize(first.width());
            let same = (first & other) + (first & !other);
            let stand_in = if seed % 2 == 0 { same } else { rare.select(!same, same) };
            let right = Term::substitute(&[left], &FxHashMap::from_iter([(first, stand_in)]))[0];
            let condition = !left.equals(right);
            let after = swept(condition, Some(far_deadline())).condition;
            let answer = satisfy_by_z3_alone(condition ^ after, far_deadline());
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
        assert!(!swept(condition, Some(far_deadline())).was_cut_short);
    }

    #[test]
    fn a_division_by_a_power_of_two_or_zero_is_a_shift_or_mask() {
        for (op, width) in [Binary::UDiv, Binary::URem].into_iter().flat_map(|op| [3, 8, 11].map(|width| (op, width))) {
            let pool = Pool::new(Level::Constant);
            let term = pool.variable("a", width, Role::Input).binary(op, pool.variable("b", width, Role::Input));
            let (simpler, premise) = by_power_of_two(term).unwrap();
            assert!(matches!(satisfy_by_z3_alone(premise & !term.equals(simpler), far_deadline()), Answer::Never(_)));
        }
    }
}
