//! Writes a rule or a function's code as SMT-LIB queries in the logic QF_BV, for a second solver to check. The queries
//! use none of lanesmith's rewrites and lemmas, so they test those too.

use crate::answer::holds;
use crate::goal::{constants, fixed};
use crate::lowering::Lowering;
use crate::smt::is_float_arithmetic;
use crate::witness::{Heuristic, Witness, choices, guess};
use crate::{Answer, Claim, Code, Equation, Goal, Model, satisfy, smt_lib};
use itertools::Itertools;
use lanesmith_abi::Addressing;
use lanesmith_bits::{FloatOp, Level, Op, Pool, Role, Term, Word, arithmetic_circuit, define};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Fault, Target};
use lanesmith_patterns::Rule;
use std::time::Instant;

/// A query whose unsatisfiability shows that a rule holds on some targets.
pub struct Query {
    pub targets: Vec<Target>,
    /// Declarations and one assertion.
    pub text: String,
}

/// Why a function's code cannot be written as queries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    #[error("{}", .0.message)]
    UnusableFunction(#[from] Problem),
    #[error(transparent)]
    Faulty(Fault),
    #[error("its claims depend on rewrites")]
    NeedsRewrites,
}

/// One query for each distinct meaning of the rule. The deadline limits the time for choosing their form.
pub fn rule_queries(rule: &Rule, deadline: Instant) -> Vec<Query> {
    let mut queries: Vec<Query> = Vec::new();
    for (lowering, targets) in rule.variants() {
        let pool = Pool::new(Level::Constant);
        let (equation, simplifying) = (Equation::of(rule, &lowering, &targets[0]), Pool::new(Level::Algebraic));
        let failures = failures(&equation.goal(&pool).0, &equation.goal(&simplifying).0, deadline);
        let text = text_of(any(failures.into_iter()), deadline);
        match queries.iter_mut().find(|query| query.text == text) {
            Some(query) => query.targets.extend(targets),
            None => queries.push(Query { targets, text }),
        }
    }
    queries
}

/// Queries whose unsatisfiability shows that the code gives the results of a function without memory accesses. They do
/// not cover waits and hazards. The deadline limits the time for choosing their form.
pub fn code_queries(
    function: &Function,
    target: &Target,
    code: &Code,
    deadline: Instant,
) -> Result<Vec<String>, QueryError> {
    let pools = [Level::Constant, Level::Algebraic].map(Pool::new);
    let goal = |pool| {
        let run = Lowering { function, target, code }.run(pool, Addressing::Symbolic { guess: false })?;
        run.fault.map_or(Ok(run.goal), |fault| Err(QueryError::Faulty(fault)))
    };
    let (verbatim, simplified) = (goal(&pools[0])?, goal(&pools[1])?);
    if function.first_memory_access().is_some() || verbatim.claims.len() != simplified.claims.len() {
        return Err(QueryError::NeedsRewrites);
    }
    Ok(failures(&verbatim, &simplified, deadline)
        .into_iter()
        .map(|failure| text_of(failure, deadline))
        .unique()
        .collect())
}

fn text_of(failure: Term, deadline: Instant) -> String {
    let opaque = with_opaque_arithmetic(failure);
    let is_enough = || matches!(satisfy(Pool::new(Level::Algebraic).copy(opaque), deadline), Answer::Never(_));
    smt_lib(if opaque == failure || is_enough() { opaque } else { with_circuits(failure) })
}

fn any<'p>(terms: impl Iterator<Item = Term<'p>>) -> Term<'p> {
    terms.reduce(|any, next| any | next).expect("there is a claim")
}

fn mismatch<'p>(claims: &[Claim<'p>]) -> Term<'p> {
    any(claims.iter().map(Claim::fails))
}

/// For each group of claims, the condition that it fails under every one of some witnesses for the source's choices,
/// which needs no quantifier. The witnesses come from solving the `simplified` goal, but any witnesses would be sound.
fn failures<'p>(verbatim: &Goal<'p>, simplified: &Goal, deadline: Instant) -> Vec<Term<'p>> {
    if verbatim.claims.is_empty() {
        return Vec::new();
    }
    let pool = verbatim.defined.pool();
    let variables = Term::variables(&[verbatim.defined, mismatch(&verbatim.claims)]);
    // Both pools declare their variables in the same order.
    let counterpart = |variable: Term| {
        variables
            .iter()
            .copied()
            .find(|counterpart| (counterpart.op(), counterpart.width()) == (variable.op(), variable.width()))
    };
    let moved = |term: Term| {
        let variable = |node: Term| {
            let known = counterpart(node).filter(|counterpart| !counterpart.has_role(Role::Choice));
            node.variable().map(|_| known.unwrap_or(pool.constant(node.width(), 0)))
        };
        Term::translate(&[term], verbatim.defined, variable)[0]
    };
    let always_fails = |(claims, simplified_claims): (&[Claim<'p>], &[Claim])| {
        let mismatch = verbatim.defined & mismatch(claims);
        let all = choices(&[mismatch]);
        let under = |witness: Witness| {
            let mut values = constants(&all, &Model::default());
            let known =
                witness.into_iter().sorted().filter_map(|(choice, value)| Some((counterpart(choice)?, moved(value))));
            values.extend(known.filter(|(choice, _)| all.contains(choice)));
            Term::substitute(&[mismatch], &values)[0]
        };
        let instances = witnesses(simplified.defined, simplified_claims, deadline).into_iter().map(under);
        instances.reduce(|all, next| all & next).expect("there is a first guess")
    };
    let mut chosen =
        verbatim.claims.iter().flat_map(|claim| choices(&[verbatim.defined, claim.expected, claim.poison]));
    let size = if chosen.all_unique() { 1 } else { verbatim.claims.len() };
    verbatim.claims.chunks(size).zip(simplified.claims.chunks(size)).map(always_fails).collect()
}

/// Witnesses for the choices, each of which passes on an input on which the earlier ones fail.
fn witnesses<'p>(defined: Term<'p>, claims: &[Claim<'p>], deadline: Instant) -> Vec<Witness<'p>> {
    const MAX_WITNESSES: usize = 64;
    let (fails, listed) = (defined & mismatch(claims), claims.iter().collect_vec());
    let (all, under) = (choices(&[fails]), |witness: &Witness<'p>| Term::substitute(&[fails], witness)[0]);
    let guesses = Heuristic::ALL.map(|heuristic| guess(&listed, &all, heuristic, deadline));
    let (mut found, mut query) = (vec![guesses[0].clone()], under(&guesses[0]));
    while !all.is_empty()
        && found.len() < MAX_WITNESSES
        && let Answer::When(model) = satisfy(query, deadline)
    {
        let learnt = || match satisfy(!fixed(fails, &model, &[Role::Choice]), deadline) {
            Answer::When(chosen) => Some(constants(&all, &chosen)),
            _ => None,
        };
        let Some(next) = guesses.iter().find(|witness| !holds(under(witness), &model)).cloned().or_else(learnt) else {
            break;
        };
        query = query & under(&next);
        found.push(next);
    }
    found
}

/// The condition with float arithmetic uninterpreted: only equal operands are known to give equal results.
fn with_opaque_arithmetic(condition: Term) -> Term {
    let mut applications: Vec<(Op, Vec<Term>, Term)> = Vec::new();
    let mut result = Term::fold(&[condition], |term, operands| match term.op() {
        _ if operands.is_empty() => term,
        op if is_float_arithmetic(op) || matches!(op, Op::Float(FloatOp::Underflows, _)) => {
            let variable = term.pool().variable("", term.width(), Role::Input);
            applications.push((op, operands.to_vec(), variable));
            variable
        }
        op => Term::apply(op, term.width(), operands),
    })[0];
    for (index, (op, operands, variable)) in applications.iter().enumerate() {
        for (_, others, other) in applications[..index].iter().filter(|(earlier, ..)| earlier == op) {
            let mut others = others.clone();
            for _ in 0..=usize::from(op.is_commutative()) {
                let differ = operands.iter().zip(&others).map(|(&operand, &other)| !operand.equals(other));
                result = result & differ.fold(variable.equals(*other), |any, next| any | next);
                let second = others.len().min(2) - 1;
                others.swap(0, second);
            }
        }
    }
    result
}

fn with_circuits(condition: Term) -> Term {
    Term::fold(&[condition], |term, operands| {
        let circuit = match term.op() {
            Op::Float(FloatOp::Underflows, _) => define(term.op(), operands).map(with_circuits),
            Op::Float(op, format) => arithmetic_circuit(op, format, operands),
            _ => None,
        };
        circuit
            .unwrap_or_else(|| if operands.is_empty() { term } else { Term::apply(term.op(), term.width(), operands) })
    })[0]
}
