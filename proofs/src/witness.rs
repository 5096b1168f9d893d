//! Guesses how the IR's choices must fall for it to match the machine. Any guess is sound: a proof
//! needs only that some choice matches.

use crate::solve::holds;
use crate::{Claim, Model};
use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Term, Ternary, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::Instant;

pub(crate) type Witness<'p> = FxHashMap<Term<'p>, Term<'p>>;

pub(crate) fn choices<'p>(terms: &[Term<'p>]) -> Vec<Term<'p>> {
    Term::variables(terms).into_iter().filter(|variable| variable.has_role(Role::Choice)).collect()
}

fn is_named(choice: Term, name: &str) -> bool {
    choice.variable().is_some_and(|variable| variable.name == name)
}

fn nan_format(term: Term) -> Option<Format> {
    if let Op::Float(FloatOp::WithNan, format) = term.op() { Some(format) } else { None }
}

/// The pattern that a NaN-producing term asks for.
fn wanted_nan(term: Term) -> Term {
    let pattern = term.operand(1);
    if pattern.op() == Op::Ternary(Ternary::Select) { pattern.operand(1) } else { pattern }
}

#[derive(Clone, Copy)]
pub(crate) struct Strategy {
    /// How a yes-or-no choice falls, unless the machine shows it.
    decided: bool,
    /// Whether a NaN is spelled as the machine spells the same result, where it has one.
    by_origin: bool,
    /// Whether any other NaN has the opposite sign of the machine's result, as before an `fneg`.
    negated: bool,
}

impl Strategy {
    /// The likeliest first.
    pub const ALL: [Self; 5] = {
        const fn of(decided: bool, by_origin: bool, negated: bool) -> Strategy {
            Strategy { decided, by_origin, negated }
        }
        [
            of(true, true, false),
            of(false, true, false),
            of(true, false, false),
            of(false, false, false),
            of(true, true, true),
        ]
    };
}

/// A choice that the strategy does not settle is taken from the machine's result, or past the deadline is zero.
pub(crate) fn guess<'p>(
    claims: &[&Claim<'p>],
    all: &[Term<'p>],
    Strategy { decided, by_origin, negated }: Strategy,
    deadline: Instant,
) -> Witness<'p> {
    let falls = |choice: Term<'p>| choice.truth(decided && !is_named(choice, "zero sign"));
    let mut witness: Witness =
        all.iter().filter(|choice| choice.width() == 1).map(|&choice| (choice, falls(choice))).collect();
    let machine = Term::reachable(&claims.iter().map(|claim| claim.actual).collect::<Vec<_>>());
    if by_origin && witness.keys().any(|&choice| is_named(choice, "fuse")) {
        follow_machine(claims, &machine.iter().copied().collect(), &mut witness);
    }
    let machine_nans: FxHashMap<_, _> =
        machine.into_iter().filter(|&term| nan_format(term).is_some()).map(|term| (term.operand(0), term)).collect();
    for claim in claims.iter().take_while(|_| Instant::now() < deadline) {
        let (terms, result) = (Term::reachable(&[claim.expected]), whole_result(claims, claim));
        let own = terms.iter().rev().filter_map(|&term| nan_format(term)).find(|own| own.width() == result.width());
        let result = if negated { result ^ result.signed_min() } else { result };
        for term in terms.into_iter().filter(|&term| nan_format(term).is_some() && Instant::now() < deadline) {
            let Some((format, choice)) =
                nan_format(term).and_then(|format| Some((format, *choices(&[wanted_nan(term)]).last()?)))
            else {
                continue;
            };
            let twin = machine_nans.get(&Term::substitute(&[term.operand(0)], &witness)[0]).filter(|_| by_origin);
            let pattern =
                twin.map_or_else(|| inherited(term, as_nan_of(format, result, own), own), |&twin| wanted_nan(twin));
            if pattern.width() == choice.width() {
                witness.entry(choice).or_insert(pattern);
            }
        }
        for choice in choices(&[claim.expected]).into_iter().take_while(|_| Instant::now() < deadline) {
            witness.entry(choice).or_insert_with(|| position_in(claim, choice));
        }
    }
    all.iter().for_each(|&choice| _ = witness.entry(choice).or_insert(choice.of(0)));
    witness
}

/// Decides each choice between two results for the one that the machine computes. So some sums may be fused and others not.
fn follow_machine<'p>(claims: &[&Claim<'p>], machine: &FxHashSet<Term<'p>>, witness: &mut Witness<'p>) {
    let expected: Vec<_> = claims.iter().map(|claim| claim.expected).collect();
    Term::fold(&expected, |term, operands: &[Term<'p>]| match *operands {
        [] => term,
        [choice, if_set, if_clear] if term.op() == Op::Ternary(Ternary::Select) && witness.contains_key(&choice) => {
            if !is_named(choice, "zero sign") && (machine.contains(&if_set) || machine.contains(&if_clear)) {
                witness.insert(choice, choice.truth(machine.contains(&if_set)));
            }
            witness[&choice].select(if_set, if_clear)
        }
        _ => Term::apply(term.op(), term.width(), operands),
    });
}

/// The witness with one yes-or-no choice turned over, if that passes on this input. Unlike the solver's values for all
/// choices, it mostly passes on many others too.
pub(crate) fn mended<'p>(witness: &Witness<'p>, failure: Term<'p>, model: &Model<'p>) -> Option<Witness<'p>> {
    const MOST_TRIED: usize = 64;
    let (mut choices, guesses): (Vec<_>, Vec<_>) = witness.iter().map(|(&choice, &guess)| (choice, guess)).unzip();
    let values = Term::evaluate(&guesses, |variable| model.get(&variable).copied().unwrap_or(0));
    let mut chosen = model.clone();
    chosen.extend(choices.iter().copied().zip(values.iter().map(|value| value.bits())));
    choices.retain(|choice| choice.width() == 1);
    choices.sort_unstable();
    let mut passes = |choice: &Term<'p>| {
        let before = chosen[choice];
        chosen.insert(*choice, before ^ 1);
        let fails = holds(failure, &chosen);
        chosen.insert(*choice, before);
        !fails
    };
    let choice = choices.into_iter().rev().take(MOST_TRIED).find(&mut passes)?;
    let mut mended = witness.clone();
    mended.insert(choice, !witness[&choice]);
    Some(mended)
}

/// The machine's value for a claim, with that for the other word if the two are one f64.
fn whole_result<'p>(claims: &[&Claim<'p>], claim: &Claim<'p>) -> Term<'p> {
    let word = |own: &Claim<'p>| {
        Some(own.expected.pieces()[0].as_field()).filter(|(whole, _)| whole.width() == 64 && own.actual.width() == 32)
    };
    let at = |low| {
        claims
            .iter()
            .find(|other| word(other).is_some_and(|own| Some(own) == word(claim).map(|(whole, _)| (whole, low))))
    };
    at(32).zip(at(0)).map_or(claim.actual, |(high, low)| high.actual.concat(low.actual))
}

/// A narrower result shows only the top of a payload. The rest is taken from an operand of `nan` that has that top.
fn inherited<'p>(nan: Term<'p>, pattern: Term<'p>, shown: Option<Format>) -> Term<'p> {
    let (Some(format), Some(shown), allowed) = (nan_format(nan), shown, nan.operand(1)) else { return pattern };
    if shown.fraction_width() >= format.fraction_width() || allowed.op() != Op::Ternary(Ternary::Select) {
        return pattern;
    }
    let (mut conditions, mut pattern) = (vec![allowed.operand(0)], pattern);
    let (payload, top) = (format.fraction_width() - 1, shown.fraction_width() - 1);
    while let Some(condition) = conditions.pop() {
        if let Some((a, b)) = condition.as_binary(Binary::Or) {
            conditions.extend([a, b]);
            continue;
        }
        let is_test = |part: &Term| part.op() == Op::Float(FloatOp::IsNan, format);
        let parts = condition.as_binary(Binary::And).map_or([condition; 2], <[_; 2]>::from);
        let Some(test) = parts.into_iter().find(is_test).filter(|test| choices(&[*test]).is_empty()) else { continue };
        let operand = test.operand(0).low(payload);
        let agrees = test & operand.high(top).equals(pattern.low(payload).high(top));
        pattern = agrees.select(pattern.with_field(0, operand), pattern);
    }
    pattern
}

/// The sign and payload of `value` in another format. Its own is `given`, or else goes by its width.
fn as_nan_of(format: Format, value: Term, given: Option<Format>) -> Term {
    let own = given.or([Format::F16, Format::F32, Format::F64].into_iter().find(|own| own.width() == value.width()));
    let Some(own) = own.filter(|&own| own != format).map(|own| own.of(value)) else {
        return value.resize(format.width());
    };
    let payload = own.fraction().concat(value.constant(64, 0)).high(format.fraction_width());
    own.sign().concat(payload.zext(format.width() - 1))
}

/// The bits of the machine's result at the place where the choice shows in the expected one.
fn position_in<'p>(claim: &Claim<'p>, choice: Term<'p>) -> Term<'p> {
    let mut low = 0;
    for piece in claim.expected.pieces() {
        if choices(&[piece]).contains(&choice) {
            break;
        }
        low += piece.width();
    }
    claim
        .actual
        .field(low.min(claim.actual.width() - 1), claim.actual.width().saturating_sub(low).max(1))
        .resize(choice.width())
}
