//! What a value's flags and attributes promise. A condition that makes the value poison may be taken to be false while
//! that value is computed, but not while any other is.

use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Term, Ternary, Unary, Word};
use lanesmith_ir::Element;
use rustc_hash::FxHashMap;

/// The most conditions that are read from one value's poison, and the depth to which a value is simplified. Both keep the
/// time linear in a long function.
const MAX_CAUSES: usize = 64;
const MAX_DEPTH: u32 = 40;

/// The conditions of which `condition` is the disjunction, nearest first.
pub(crate) fn disjuncts(condition: Term) -> Vec<Term> {
    let (mut found, mut next) = (vec![condition], 0);
    while let Some(&term) = found.get(next).filter(|_| found.len() < 2 * MAX_CAUSES) {
        let negated = (term.op() == Op::Unary(Unary::Not)).then(|| term.operand(0).as_binary(Binary::And)).flatten();
        for part in term.as_binary(Binary::Or).or(negated.map(|(a, b)| (!a, !b))).into_iter().flat_map(<[_; 2]>::from) {
            if !found.contains(&part) {
                found.push(part);
            }
        }
        next += 1;
    }
    found.retain(|term| term.as_binary(Binary::Or).is_none() && term.value().is_none());
    found
}

/// Whether `term` is a minimum or maximum that may give a NaN for a signalling operand, which is then `term.operand(2)`.
pub(crate) fn is_lenient_extremum(term: Term) -> bool {
    let is_signal = |term: Term| is_choice(term, "signal");
    term.op() == Op::Ternary(Ternary::Select)
        && term.operand(0).as_binary(Binary::And).is_some_and(|(a, b)| is_signal(a) || is_signal(b))
        && matches!(term.operand(2).op(), Op::Float(FloatOp::Min | FloatOp::Max, _))
}

pub(crate) fn is_choice(term: Term, name: &str) -> bool {
    term.has_role(Role::Choice) && term.variable().is_some_and(|variable| variable.name == name)
}

/// Simplifies values under their promises.
#[derive(Default)]
pub(crate) struct Simplifier<'s> {
    /// The choice that marks an extremum as lenient. All share it, so that equal extrema stay one term.
    signal: Option<Term<'s>>,
    poison: Option<Term<'s>>,
    causes: Vec<Term<'s>>,
    simplified: FxHashMap<Term<'s>, Term<'s>>,
}

impl<'s> Simplifier<'s> {
    /// A simplifier whose terms agree with this one's.
    pub fn resumed(&self) -> Self {
        Self { signal: self.signal, ..Self::default() }
    }

    /// Bits that agree with the value's wherever it is not poison.
    pub fn bits(&mut self, value: Element<Term<'s>>) -> Term<'s> {
        if value.poison.is_constant(1) {
            return value.bits.pool().variable("undef", value.bits.width(), Role::Choice);
        }
        if let Some(arm) = defined_arm(value) {
            return self.bits(arm);
        }
        if self.poison.replace(value.poison) != Some(value.poison) {
            self.causes = disjuncts(value.poison);
            self.causes.retain(|&cause| matches!(cause.op(), Op::Float(FloatOp::IsNan, _)) || is_inexactness(cause));
            self.simplified.clear();
        }
        if self.causes.is_empty() { value.bits } else { self.simplify(self.unextended(value.bits), MAX_DEPTH) }
    }

    /// An extension of a truncation that loses nothing, without the two. Inside a computation they stay, for their known
    /// bits.
    fn unextended(&self, term: Term<'s>) -> Term<'s> {
        let (whole, 0) = term.pieces()[0].as_field() else { return term };
        let spare = term.width().checked_sub(whole.width());
        let fills = spare.is_some_and(|spare| spare == 0 || term.high(spare).is_constant(0));
        if fills && self.is_false(!term.low(whole.width()).equals(whole)) { term.with_field(0, whole) } else { term }
    }

    fn is_false(&self, condition: Term<'s>) -> bool {
        condition.is_constant(0) || self.causes.contains(&condition)
    }

    fn simplify(&mut self, term: Term<'s>, depth: u32) -> Term<'s> {
        if depth == 0 || term.operands().is_empty() {
            return term;
        }
        if let Some(&known) = self.simplified.get(&term) {
            return known;
        }
        let simpler = if self.is_false(term) { term.truth(false) } else { self.rebuilt(term, depth) };
        *self.simplified.entry(term).or_insert(simpler)
    }

    fn rebuilt(&mut self, term: Term<'s>, depth: u32) -> Term<'s> {
        let (is_lenient, mut operands) = (is_lenient_extremum(term), term.operands());
        let operation = if is_lenient { operands[2] } else { term };
        match operation.op() {
            // The NaN that is chosen here needs no code, so its terms stay as they are.
            Op::Float(FloatOp::WithNan, _) => operands[0] = self.simplify(operands[0], depth - 1),
            op @ Op::Float(FloatOp::Min | FloatOp::Max, format) => {
                let given = [0, 1].map(|index| operation.operand(index));
                let has_numbers = given.iter().all(|&operand| self.is_false(format.of(operand).is_nan()));
                let extremum = Term::apply(op, term.width(), &given.map(|operand| self.simplify(operand, depth - 1)));
                return if is_lenient || has_numbers { self.lenient(extremum, format) } else { extremum };
            }
            _ => operands.iter_mut().for_each(|operand| *operand = self.simplify(*operand, depth - 1)),
        }
        self.exact_quotient(term, operands[0]).unwrap_or_else(|| Term::apply(term.op(), term.width(), &operands))
    }

    fn lenient(&mut self, extremum: Term<'s>, format: Format) -> Term<'s> {
        let choice = || extremum.pool().variable("signal", 1, Role::Choice);
        let signal = *self.signal.get_or_insert_with(|| choice() & choice());
        let is_extremum = matches!(extremum.op(), Op::Float(FloatOp::Min | FloatOp::Max, _));
        if is_extremum { signal.select(extremum.constant(extremum.width(), format.nan()), extremum) } else { extremum }
    }

    /// A division by a constant that leaves no remainder, as a shift and a product.
    fn exact_quotient(&self, term: Term<'s>, dividend: Term<'s>) -> Option<Term<'s>> {
        let (remainder, shift) = match term.op() {
            Op::Binary(Binary::UDiv) => (Binary::URem, Binary::Lshr),
            Op::Binary(Binary::SDiv) => (Binary::SRem, Binary::Ashr),
            _ => return None,
        };
        let divisor = term.operand(1).value().filter(|divisor| divisor.bits() != 0)?;
        self.is_false(!term.operand(0).binary(remainder, term.operand(1)).is_zero()).then_some(())?;
        let zeros = divisor.unary(Unary::TrailingZeros);
        let constant = |value: lanesmith_bits::Bv| term.constant(term.width(), value.bits());
        Some(dividend.binary(shift, constant(zeros)) * constant(odd_inverse(divisor.binary(shift, zeros))))
    }
}

/// The one arm of a select whose other arm is poison.
fn defined_arm(Element { bits, poison }: Element<Term>) -> Option<Element<Term>> {
    let condition = (bits.op() == Op::Ternary(Ternary::Select)).then(|| bits.operand(0))?;
    let arm = [!condition, condition].into_iter().position(|taken| taken == poison)?;
    Some(Element::defined(bits.operand(1 + arm)))
}

/// Whether a condition says that a division leaves a remainder, or that a truncation loses bits.
fn is_inexactness(condition: Term) -> bool {
    condition.op() == Op::Unary(Unary::Not) && condition.operand(0).as_binary(Binary::Eq).is_some()
}

/// The inverse of an odd number modulo its width. Each step of Newton's method doubles the digits that are right.
pub(crate) fn odd_inverse<W: Word>(odd: W) -> W {
    (0..7).fold(odd, |inverse, _| inverse * (odd.of(2) - odd * inverse))
}
