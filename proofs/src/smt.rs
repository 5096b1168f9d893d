//! Terms as SMT-LIB text. Every term is a bit vector; a truth value has one bit.

use lanesmith_bits::{
    Binary, FloatOp, Format, Level, Op, Pool, Role, Term, Ternary, Unary, Word, arithmetic_circuit, define,
};
use rustc_hash::FxHashMap;
use std::fmt::Write;

pub(crate) struct Script<'p> {
    pub text: String,
    /// The variable at index `i` is called `x<i>`.
    pub variables: Vec<Term<'p>>,
    /// Whether the script uses only the theory of bit vectors.
    pub is_pure: bool,
}

impl Script<'_> {
    /// The script of a relaxed query, whose models say nothing about the variables.
    pub fn without_model(text: String) -> Self {
        Script { text, variables: Vec::new(), is_pure: false }
    }
}

/// SMT-LIB that asserts `condition` without a rewrite: composite operations are spelled out, and
/// float arithmetic is that of the solver's float theory.
pub fn smt_lib(condition: Term) -> String {
    written(condition, false).text
}

/// A script that asserts `condition` in the form that Z3 decides fastest.
pub(crate) fn script(condition: Term) -> Script {
    written(condition, true)
}

pub(crate) fn is_float_arithmetic(op: Op) -> bool {
    matches!(op, Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Div | FloatOp::Fma | FloatOp::Sqrt, _))
}

pub(crate) fn written(condition: Term, circuits: bool) -> Script {
    let (variables, primitive) =
        (Term::variables(&[condition]), Pool::new(if circuits { Level::Folded } else { Level::Constant }));
    let (mut text, mut names) = (String::new(), FxHashMap::default());
    let root = Term::fold(&[condition], |term, operands| match (variables.binary_search(&term), term.value()) {
        (Ok(index), _) => {
            let copy = primitive.variable("", term.width(), Role::Input);
            _ = writeln!(text, "(declare-const x{index} (_ BitVec {}))", term.width());
            names.insert(copy, format!("x{index}"));
            copy
        }
        (_, Some(value)) => primitive.constant(value.width(), value.bits()),
        _ => Term::apply(term.op(), term.width(), operands),
    });
    let mut done = FxHashMap::default();
    let root = Term::fold(&root, |term, operands| expanded(term, operands, circuits, &mut done))[0];
    let (mut body, mut depth, mut is_pure) = (String::new(), 0, true);
    let result = Term::fold(&[root], |term, operands: &[String]| {
        if let Some(value) = term.value() {
            return format!("(_ bv{} {})", value.bits(), value.width());
        }
        if let Some(name) = names.get(&term) {
            return name.clone();
        }
        is_pure &= !matches!(term.op(), Op::Float(..));
        let expression = expression(term, operands);
        depth += 1;
        _ = writeln!(body, "(let ((t{depth} {expression}))");
        format!("t{depth}")
    });
    _ = writeln!(text, "(assert {body}(= {} #b1){})", result[0], ")".repeat(depth));
    Script { text, variables, is_pure }
}

/// `term` on these operands, with composite operations spelled out all the way down.
fn expanded<'p>(
    term: Term<'p>,
    operands: &[Term<'p>],
    circuits: bool,
    done: &mut FxHashMap<Term<'p>, Term<'p>>,
) -> Term<'p> {
    fn descend<'p>(term: Term<'p>, circuits: bool, done: &mut FxHashMap<Term<'p>, Term<'p>>) -> Term<'p> {
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let operands: Vec<_> = term.operands().into_iter().map(|operand| descend(operand, circuits, done)).collect();
        let result = expanded(term, &operands, circuits, done);
        *done.entry(term).or_insert(result)
    }
    if operands.is_empty() {
        return term;
    }
    done.extend(operands.iter().map(|&operand| (operand, operand)));
    let circuit = || match term.op() {
        Op::Float(op, format) if circuits => arithmetic_circuit(op, format, operands),
        _ => None,
    };
    match define(term.op(), operands).or_else(circuit) {
        Some(definition) => descend(definition, circuits, done),
        None => Term::apply(term.op(), term.width(), operands),
    }
}

fn expression(term: Term, operands: &[String]) -> String {
    let (width, a) = (term.width(), &operands[0]);
    match term.op() {
        Op::Unary(Unary::Not) => format!("(bvnot {a})"),
        Op::Binary(op) => binary(op, term.operand(0).width(), a, &operands[1]),
        Op::Ternary(Ternary::Select) => format!("(ite (= {a} #b1) {} {})", operands[1], operands[2]),
        Op::Extract(low) => format!("((_ extract {} {low}) {a})", u32::from(low) + width - 1),
        Op::Concat => format!("(concat {a} {})", operands[1]),
        Op::SignExtend => format!("((_ sign_extend {}) {a})", width - term.operand(0).width()),
        Op::Float(op, format) => float(op, format, operands),
        other => unreachable!("{other:?} has a definition"),
    }
}

fn binary(op: Binary, width: u32, a: &str, b: &str) -> String {
    let name = match op {
        Binary::Eq => return format!("(bvcomp {a} {b})"),
        Binary::UMulHigh | Binary::SMulHigh => {
            let extend = format!("(_ {}_extend {width})", if op == Binary::SMulHigh { "sign" } else { "zero" });
            return format!("((_ extract {} {width}) (bvmul ({extend} {a}) ({extend} {b})))", 2 * width - 1);
        }
        other => format!("bv{other:?}").to_lowercase(),
    };
    match op {
        _ if op.is_comparison() => format!("(ite ({name} {a} {b}) #b1 #b0)"),
        _ if op.is_shift() => format!("({name} {a} (bvand {b} (_ bv{} {width})))", width.next_power_of_two() - 1),
        _ => format!("({name} {a} {b})"),
    }
}

fn float(op: FloatOp, format: Format, operands: &[String]) -> String {
    let sort = format!("(_ to_fp {} {})", format.exponent_width(), format.fraction_width() + 1);
    let operands: Vec<_> = operands.iter().map(|operand| format!("({sort} {operand})")).collect();
    let result = format!("(fp.{} RNE {})", format!("{op:?}").to_lowercase(), operands.join(" "));
    format!("(let ((r {result})) (ite (fp.isNaN r) (_ bv{} {}) (fp.to_ieee_bv r)))", format.nan(), format.width())
}
