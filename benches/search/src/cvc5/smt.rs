//! Terms as SMT-LIB functions on bit vectors, a truth value being one bit.

use crate::Fallible;
use itertools::Itertools;
use lanesmith_bits::{Binary, Op, Term, Ternary, Unary, Word, define};

pub fn sort(width: u32) -> String {
    format!("(_ BitVec {width})")
}

pub fn constant(width: u32, bits: u128) -> String {
    format!("(_ bv{bits} {width})")
}

/// The parameter list of a function, such as `(x (_ BitVec 32)) (y (_ BitVec 32))`.
pub fn parameters(variables: &[Term]) -> String {
    variables.iter().map(|&variable| format!("({} {})", reference(variable), sort(variable.width()))).join(" ")
}

pub fn define_fun(name: &str, variables: &[Term], result: Term) -> Fallible<String> {
    let result = in_primitives(result);
    let needed = Term::reachable(&[result]).into_iter().filter(|term| !is_leaf(*term));
    let bindings = needed.map(|term| Ok(format!("(let (({} {})) ", reference(term), application(term)?)));
    let bindings = bindings.collect::<Fallible<Vec<_>>>()?;
    let body = bindings.concat() + &reference(result) + &")".repeat(bindings.len());
    Ok(format!("(define-fun {name} ({}) {} {body})\n", parameters(variables), sort(result.width())))
}

fn is_leaf(term: Term) -> bool {
    term.value().is_some() || term.variable().is_some()
}

fn in_primitives(term: Term) -> Term {
    let expanded = Term::fold(&[term], |term, operands| match is_leaf(term) {
        true => term,
        false => define(term.op(), operands).unwrap_or_else(|| Term::apply(term.op(), term.width(), operands)),
    })[0];
    // A definition may use other composite operations.
    if expanded == term { term } else { in_primitives(expanded) }
}

pub fn reference(term: Term) -> String {
    match (term.value(), term.variable()) {
        (Some(value), _) => constant(value.width(), value.bits()),
        (_, Some(variable)) => variable.name,
        _ => format!("t{}", term.index()),
    }
}

fn application(term: Term) -> Fallible<String> {
    let operands = term.operands().into_iter().map(reference).collect_vec();
    let (a, all, width) = (&operands[0], operands.join(" "), term.width());
    Ok(match term.op() {
        Op::Unary(Unary::Not) => format!("(bvnot {a})"),
        Op::Binary(Binary::Eq) => format!("(bvcomp {all})"),
        Op::Binary(op) => match format!("bv{op:?}").to_lowercase() {
            name if op.is_comparison() => format!("(ite ({name} {all}) #b1 #b0)"),
            name if op.is_shift() => {
                let mask = constant(width, (width.next_power_of_two() - 1).into());
                format!("({name} {a} (bvand {} {mask}))", operands[1])
            }
            name => format!("({name} {all})"),
        },
        Op::Ternary(Ternary::Select) => format!("(ite (= {a} #b1) {} {})", operands[1], operands[2]),
        Op::Extract(low) => format!("((_ extract {} {low}) {a})", u32::from(low) + width - 1),
        Op::Concat => format!("(concat {all})"),
        Op::SignExtend => format!("((_ sign_extend {}) {a})", width - term.operand(0).width()),
        op => return Err(format!("{op:?} has no spelling in bit vectors").into()),
    })
}
