//! The C++ in records: predicates on nodes, transforms of constants, and conditions on the subtarget.
//!
//! A predicate becomes a condition that holds wherever the predicate does. It may hold in more places, since a rule
//! knows nothing of uses, divergence or what llc can prove, and so a proof covers every match.

mod calls;
mod interpreter;
mod subtarget;
mod syntax;
mod value;

pub use subtarget::Subtargets;

use super::dags::{Dags, number};
use super::matched::Matched;
use crate::records::Record;
use interpreter::Interpreter;
use lanesmith_patterns::Dag;
use value::{Kind, Value};

/// `this_use` tells the fragment's operands from those of others. The error is the part that is not understood.
pub fn predicate(fragment: &Record, this_use: usize, node: &Matched, dags: &Dags) -> Result<Dag, String> {
    let (of_constant, of_node) = (fragment.get("ImmediateCode").text(), fragment.get("PredicateCode").text());
    let mut interpreter = Interpreter::new(dags, node, this_use);
    if !of_constant.trim().is_empty() {
        let bits = node.whole(dags).map_err(|error| error.to_string())?;
        interpreter.immediate = Some(match node.ty.format {
            Some(format) if fragment.has("IsAPFloat") => Value::Float(bits, format),
            _ if fragment.has("IsAPInt") => Value::Integer(bits, Kind::Wide),
            _ => Value::Integer(dags.resized(&bits, 64, true), Kind::Signed),
        });
    } else if calls::ignores_values(of_node) {
        return Ok(number(1, 1));
    }
    let answer = interpreter.run(if interpreter.immediate.is_some() { of_constant } else { of_node })?;
    Ok(answer.truth(dags)?.may_hold)
}

/// The constant that a transform makes of a node.
pub fn transform(transform: &Record, node: &Matched, dags: &Dags) -> Result<Dag, String> {
    match Interpreter::new(dags, node, usize::MAX).run(transform.get("XFormFunction").text())? {
        Value::Constant(bits) => Ok(bits),
        _ => Err("it does not return a constant".into()),
    }
}
