//! Guesses witnesses: values for the IR's nondeterministic choices under which it matches the machine. Any guess is
//! sound, since a proof needs only that some choice matches.

use crate::answer::{evaluate, holds};
use crate::{Claim, Model};
use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Term, Ternary, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::Instant;

/// A term for each nondeterministic choice.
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

/// The bit pattern that a `WithNan` term gives a NaN.
fn wanted_nan(term: Term) -> Term {
    let pattern = term.operand(1);
    if pattern.op() == Op::Ternary(Ternary::Select) { pattern.operand(1) } else { pattern }
}

#[derive(Clone, Copy)]
pub(crate) struct Heuristic {
    /// The value of a one-bit choice, unless the machine's terms show another.
    default_choice: bool,
    /// Whether a NaN takes its bits from the same operation of the machine, where there is one.
    by_origin: bool,
    /// Whether any other NaN has the opposite sign of the machine's result, as before an `fneg`.
    negated: bool,
}

impl Heuristic {
    /// The heuristics, the likeliest first.
    pub const ALL: [Self; 5] = {
        const fn of(default_choice: bool, by_origin: bool, negated: bool) -> Heuristic {
            Heuristic { default_choice, by_origin, negated }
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

/// Guesses a witness for the choices `all`. A choice that the heuristic does not settle is taken from the machine's
/// result, or past the deadline is zero.
pub(crate) fn guess<'p>(
    claims: &[&Claim<'p>],
    all: &[Term<'p>],
    Heuristic { default_choice, by_origin, negated }: Heuristic,
    deadline: Instant,
) -> Witness<'p> {
    let default_of = |choice: Term<'p>| choice.truth(default_choice && !is_named(choice, "zero sign"));
    let mut witness: Witness =
        all.iter().filter(|choice| choice.width() == 1).map(|&choice| (choice, default_of(choice))).collect();
    let machine = Term::reachable(&claims.iter().map(|claim| claim.actual).collect::<Vec<_>>());
    if by_origin && witness.keys().any(|&choice| is_named(choice, "fuse")) {
        follow_machine(claims, &machine.iter().copied().collect(), &mut witness);
    }
    let machine_nans: FxHashMap<_, _> =
        machine.into_iter().filter(|&term| nan_format(term).is_some()).map(|term| (term.operand(0), term)).collect();
    for claim in claims.iter().take_while(|_| Instant::now() < deadline) {
        let (terms, result) = (Term::reachable(&[claim.expected]), whole_result(claims, claim));
        let result_format =
            terms.iter().rev().filter_map(|&term| nan_format(term)).find(|format| format.width() == result.width());
        let result = if negated { result ^ result.signed_min() } else { result };
        for term in terms.into_iter().filter(|&term| nan_format(term).is_some() && Instant::now() < deadline) {
            let Some((format, choice)) =
                nan_format(term).and_then(|format| Some((format, *choices(&[wanted_nan(term)]).last()?)))
            else {
                continue;
            };
            let machine_nan =
                machine_nans.get(&Term::substitute(&[term.operand(0)], &witness)[0]).filter(|_| by_origin);
            let pattern = machine_nan.map_or_else(
                || inherited(term, as_nan_of(format, result, result_format), result_format),
                |&machine_nan| wanted_nan(machine_nan),
            );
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

/// Resolves each choice between two results to the one that the machine computes, so that some sums may be fused and
/// others not.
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

/// The witness with one one-bit choice inverted, if that passes on the model's input. Unlike the solver's values for
/// all choices, such a witness mostly passes on many other inputs too.
pub(crate) fn with_one_choice_flipped<'p>(
    witness: &Witness<'p>,
    failure: Term<'p>,
    model: &Model<'p>,
) -> Option<Witness<'p>> {
    const MAX_TRIED: usize = 64;
    let (mut choices, guesses): (Vec<_>, Vec<_>) = witness.iter().map(|(&choice, &guess)| (choice, guess)).unzip();
    let values = evaluate(&guesses, model);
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
    let choice = choices.into_iter().rev().take(MAX_TRIED).find(&mut passes)?;
    let mut flipped = witness.clone();
    flipped.insert(choice, !witness[&choice]);
    Some(flipped)
}

/// The machine's value for a claim, joined with the other word if the claim is one word of an f64.
fn whole_result<'p>(claims: &[&Claim<'p>], claim: &Claim<'p>) -> Term<'p> {
    let word = |claim: &Claim<'p>| {
        Some(claim.expected.pieces()[0].as_field())
            .filter(|(whole, _)| whole.width() == 64 && claim.actual.width() == 32)
    };
    let at = |low| {
        claims
            .iter()
            .find(|other| word(other).is_some_and(|field| Some(field) == word(claim).map(|(whole, _)| (whole, low))))
    };
    at(32).zip(at(0)).map_or(claim.actual, |(high, low)| high.actual.concat(low.actual))
}

/// Completes the payload in `pattern`, of which a result in the narrower format `shown` has only the top. The rest is
/// taken from an operand of `nan` that has the same top.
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

/// The sign and payload of `value` in `format`. The value's format is `given`, or else follows from its width.
fn as_nan_of(format: Format, value: Term, given: Option<Format>) -> Term {
    let from = given.or([Format::F16, Format::F32, Format::F64].into_iter().find(|from| from.width() == value.width()));
    let Some(from) = from.filter(|&from| from != format).map(|from| from.of(value)) else {
        return value.resize(format.width());
    };
    let payload = from.fraction().concat(value.constant(64, 0)).high(format.fraction_width());
    from.sign().concat(payload.zext(format.width() - 1))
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
