//! Checks a table rule, for all its constants and on every target and float mode that it reaches.

use crate::goal::{UNCONFIRMED, by_name};
use crate::{Answer, Claim, Decision, Goal, Method, Verdict, satisfy};
use lanesmith_bits::{Binary, Bv, Float, FloatOp, Format, Level, Op, Pool, Role, Term, Word};
use lanesmith_isa::{Assumption, Assumptions, Machine, Target, Ty, Wave};
use lanesmith_patterns::{Dag, Lowering, Operator, Placeholder, Rule};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::time::Instant;

/// Gives the verdict, and the first target on which the rule is not proved. A proof names all its assumptions, even one
/// without a source: the rule's stamp then keeps the rule from every target that does not allow it.
pub fn check_rule(rule: &Rule, deadline: Instant) -> (Verdict, Option<Target>) {
    let (mut method, mut assumptions, variants) = (Method::Rewrite, BTreeSet::new(), rule.variants());
    if variants.is_empty() {
        return (Verdict::Unknown("no processor has all its instructions and meets its predicates".into()), None);
    }
    for (lowering, targets) in variants {
        match check_variant(rule, &lowering, &targets[0], deadline) {
            Verdict::Proved { method: used, assumptions: needed } => {
                method = method.max(used);
                assumptions.extend(needed);
            }
            other => return (other, Some(targets[0])),
        }
    }
    (Verdict::Proved { method, assumptions }, None)
}

/// The verdict on one target alone, in its float mode and under its assumptions.
pub fn check_rule_on(rule: &Rule, target: &Target, deadline: Instant) -> Verdict {
    let absent = || Verdict::Unknown(format!("it does not apply on {}", target.name()));
    let check = |lowering| check_variant(rule, &lowering, &target.assuming(Assumptions::ALL), deadline);
    match rule.lowering(target).map_or_else(absent, check) {
        proof @ Verdict::Proved { .. } => proof.allowing(target.assumptions()),
        other => other,
    }
}

/// A rule's claim on one target. It borrows the parts, so that a rule under construction can be checked too.
#[derive(Clone, Copy)]
pub struct Equation<'r> {
    pub placeholders: &'r [Placeholder],
    pub source: &'r Dag,
    pub conditions: &'r [Dag],
    pub operands: &'r [Dag],
    pub lowering: &'r Lowering,
    pub target: &'r Target,
}

impl<'r> Equation<'r> {
    pub fn of(rule: &'r Rule, lowering: &'r Lowering, target: &'r Target) -> Self {
        let Rule { placeholders, source, conditions, .. } = rule;
        Self { placeholders, source, conditions, operands: rule.operands(), lowering, target }
    }

    /// The goal, and the variable of each placeholder.
    pub fn goal<'p>(&self, pool: &'p Pool) -> (Goal<'p>, Vec<Term<'p>>) {
        let (goal, variables, _) = goal(pool, self);
        (goal, variables)
    }
}

fn check_variant(rule: &Rule, lowering: &Lowering, target: &Target, deadline: Instant) -> Verdict {
    let (pool, equation) = (Pool::new(Level::Algebraic), Equation::of(rule, lowering, target));
    let (simplified, _, mut assumptions) = goal(&pool, &equation);
    match (simplified.decide(deadline), || satisfy(simplified.defined, deadline)) {
        (Decision::Unknown(reason), _) => Verdict::Unknown(reason),
        (Decision::Holds(method), precondition) => match precondition() {
            Answer::When(_) => {
                let (sourced, cautious) = (Assumptions::sourced(), target.assuming(Assumptions::sourced()));
                if assumptions.iter().any(|&assumption| !sourced.contains(assumption))
                    && goal(&pool, &Equation { target: &cautious, ..equation }).0.holds(deadline)
                {
                    assumptions.retain(|&assumption| sourced.contains(assumption));
                }
                Verdict::Proved { method, assumptions }
            }
            Answer::Never(_) => Verdict::Unknown("its conditions never hold".into()),
            Answer::Unknown(reason) => Verdict::Unknown(reason),
        },
        (Decision::Fails(model), _) => {
            let concrete = Pool::new(Level::Constant);
            let (goal, placeholders, _) = goal(&concrete, &equation);
            goal.counterexample(&by_name(&model), &placeholders)
                .map_or(Verdict::Unknown(UNCONFIRMED.into()), Verdict::Refuted)
        }
    }
}

fn goal<'p>(pool: &'p Pool, rule: &Equation) -> (Goal<'p>, Vec<Term<'p>>, BTreeSet<Assumption>) {
    let Equation { lowering, target, .. } = *rule;
    let declare = |placeholder: &Placeholder| {
        pool.variable(
            format!("{}{}", if placeholder.is_constant { '#' } else { '$' }, placeholder.name),
            placeholder.width,
            Role::Input,
        )
    };
    let variables: Vec<_> = rule.placeholders.iter().map(declare).collect();
    // Each `anyext` has separate undefined upper bits, unless it extends the same term as another.
    let meaning_on = |bindings: &[Term<'p>], dags: &[Dag], role: Role| {
        let (undefined, mut known) = (pool.variable("", 16, Role::UndefinedContents), FxHashMap::default());
        let mut apply = |operator: Operator, operands: &[Term<'p>]| {
            let count = known.len();
            *known.entry((operator, operands.to_vec())).or_insert_with(|| match operands {
                [upper, low] if *upper == undefined => pool
                    .variable(format!("the bits above value {count} of the {role:?}"), 16, Role::UndefinedContents)
                    .concat(*low),
                _ => apply_with_choices(operator, operands, target, role),
            })
        };
        dags.iter().map(|dag| dag.term_with(bindings, undefined, &mut apply)).collect::<Vec<_>>()
    };
    // A placeholder that a precondition equates with an expression is replaced by it, which gives the rewrites more to
    // work with.
    let mut bindings = variables.clone();
    for condition in rule.conditions {
        if let Dag::Node((Op::Binary(Binary::Eq), _), sides) = condition
            && let [Dag::Placeholder(index), other] | [other, Dag::Placeholder(index)] = &sides[..]
            && !other.contains(&|dag| matches!(dag, Dag::Undefined | Dag::Node((Op::Float(..), _), _)))
        {
            bindings[*index] = meaning_on(&variables, std::slice::from_ref(other), Role::Unconstrained)[0];
        }
    }
    for (index, mask) in rule.conditions.iter().filter_map(cleared_bits) {
        bindings[index] = bindings[index] & pool.constant(mask.width(), (!mask).bits());
    }
    let meaning = |dags: &[Dag], role: Role| meaning_on(&bindings, dags, role);
    let expected = meaning(std::slice::from_ref(rule.source), Role::Choice)[0];
    // Other rules compute the operands, and may make any choice that their patterns allow.
    let words = meaning(rule.operands, Role::Unconstrained).into_iter().zip(0..).flat_map(|(operand, index)| {
        let spare = operand.width().next_multiple_of(32) - operand.width();
        let filled = if spare == 0 || operand.width() == 1 {
            operand
        } else {
            pool.variable(format!("the bits above operand {index}"), spare, Role::UndefinedContents).concat(operand)
        };
        [filled.low(filled.width().min(32)), filled.high(filled.width().min(32))]
    });
    let mut machine = Machine::new(pool, target, Wave::full(pool, target));
    let outputs = lowering.sequence.evaluate(&mut machine, &words.collect::<Vec<_>>());
    let register = outputs.into_iter().reduce(|low, high| high.concat(low)).expect("a rule has a result");
    let actual = lowering.view.map_or(register, |view| {
        let ty = match register.width() {
            64 => Ty::F64,
            _ if view.packed => Ty::PackedF16,
            _ => Ty::I32,
        };
        view.modifiers.read(register, if expected.width() == 16 { Ty::I16 } else { ty }, false)
    });
    let defined = meaning_on(&variables, rule.conditions, Role::Unconstrained)
        .into_iter()
        .fold(pool.truth(true), |all, condition| all & condition);
    // The halves of a packed result make their choices independently, so each is a separate claim.
    let is_packed = matches!(rule.source, Dag::Node((Op::Concat, 32), _));
    let fields =
        if is_packed { vec![("$r[15:0]", 0, 16), ("$r[31:16]", 16, 16)] } else { vec![("$r", 0, expected.width())] };
    let claim = |(name, low, width): (&str, u32, u32)| Claim {
        name: name.into(),
        // Without rewrites, a field of the concatenation would still read the choices of both halves.
        expected: match expected.op() {
            Op::Concat if is_packed && expected.operand(1).width() == 16 => expected.operand(usize::from(low == 0)),
            _ => expected.field(low, width),
        },
        poison: pool.truth(false),
        actual: actual.resize(expected.width()).field(low, width),
    };
    (Goal { defined, claims: fields.into_iter().map(claim).collect() }, variables, machine.assumptions())
}

/// The placeholder and the mask of a condition such as `(eq (and $a, 0xff), 0)`.
fn cleared_bits(condition: &Dag) -> Option<(usize, Bv)> {
    let Dag::Node((Op::Binary(Binary::Eq), _), sides) = condition else { return None };
    let [Dag::Node((Op::Binary(Binary::And), _), parts), Dag::Number(zero)] = &sides[..] else { return None };
    let [Dag::Placeholder(index), Dag::Number(mask)] = parts[..] else { return None };
    (zero.bits() == 0).then_some((index, mask))
}

/// Applies an operation of a pattern, with a variable of `role` for each nondeterministic choice. A float operation may
/// do what the IR's does, except where all instructions agree: it flushes its result, and it quiets a NaN where the
/// target does. The backend relies on both for `llvm.canonicalize`. No instruction computes in bf16, so that format
/// keeps more freedom.
fn apply_with_choices<'p>((op, width): Operator, operands: &[Term<'p>], target: &Target, role: Role) -> Term<'p> {
    let Op::Float(float, format) = op else { return Term::apply(op, width, operands) };
    let choice = |name: &str, width| operands[0].pool().variable(name, width, role);
    let (floats, result) = match float {
        FloatOp::FromInt { .. } | FloatOp::ToInt { .. } | FloatOp::IsNan => return Term::apply(op, width, operands),
        FloatOp::Less | FloatOp::Equal => (2, None),
        FloatOp::Convert(to) => (1, Some(to)),
        FloatOp::Scale => (1, Some(format)),
        _ => (operands.len(), Some(format)),
    };
    let given: Vec<_> = operands[..floats].iter().map(|&bits| format.of(bits)).collect();
    let read = |operand: &Float<Term<'p>>| if target.mode.flushes(format) { operand.flushed() } else { *operand };
    let x: Vec<_> = given.iter().map(read).collect();
    let bits: Vec<_> = x.iter().map(|operand| operand.bits).chain(operands[floats..].iter().copied()).collect();
    let bits = Term::apply(op, width, &bits);
    let Some(mut result) = result.map(|format| format.of(bits)) else { return bits };
    if target.mode.flushes(result.format) {
        let flushed = match float {
            FloatOp::Mul => x[0].times_flushing(x[1]),
            FloatOp::Div => x[0].over_flushing(x[1]),
            FloatOp::Fma => x[0].fma_flushing(x[1], x[2]),
            FloatOp::Scale => x[0].scale_flushing(operands[1]),
            FloatOp::Convert(to) => x[0].convert_flushing(to),
            _ => result.flushed(),
        };
        let is_optional = [format, result.format].contains(&Format::Bf16);
        result = if is_optional { result.unless(choice("flush", 1), flushed) } else { flushed };
    }
    if matches!(float, FloatOp::Min | FloatOp::Max) && target.mode.ieee {
        result = result.unless(
            choice("signal", 1) & (given[0].is_signalling() | given[1].is_signalling()),
            result.pattern(format.nan()),
        );
    }
    let (wanted, is_shift) =
        (result.format.of(choice("nan", width)), format == Format::Bf16 && result.format != format);
    result.propagating_nan(if target.quiets_nans() && !is_shift { wanted.quieted() } else { wanted }, &given).bits
}
