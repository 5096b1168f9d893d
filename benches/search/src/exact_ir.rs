//! A term as an LLVM function that has exactly one result for each input.

use lanesmith_bits::{FloatOp, Op, Term, Ternary};
use lanesmith_ir::{Name, Procedure};
use lanesmith_patterns::as_procedure;

/// `None` if IR has no exact spelling for one of the operations, as for one that may give a NaN.
pub fn procedure(name: &str, arguments: &[Term], result: Term) -> Option<Procedure> {
    let is_exact = |term: &Term| match term.op() {
        Op::Float(op, _) => {
            use FloatOp::*;
            matches!(op, FromInt { .. } | ToInt { .. } | Less | Equal | IsNan)
        }
        op => op != Op::Ternary(Ternary::Permute),
    };
    Term::reachable(&[result]).iter().all(is_exact).then_some(())?;
    let mut procedure = as_procedure(arguments, result)?.renamed(name);
    for (parameter, argument) in procedure.parameters.iter().zip(arguments) {
        procedure.locals[parameter.local.index()] = Name::new(&argument.variable()?.name);
    }
    Some(procedure)
}
