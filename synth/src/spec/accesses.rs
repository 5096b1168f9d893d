//! The spec of the arithmetic in a kernel, or in a function with loads and stores. The accesses stay as the backend
//! selected them.

use super::rival::Rival;
use super::terms::{Field, Output, Source, Spec};
use lanesmith_backend::{Arithmetic, ArithmeticTerms, Platform, Selected};
use lanesmith_bits::Pool;
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::CostModel;

pub(super) fn spec<'a>(
    pool: &'a Pool,
    function: &'a Function,
    platform: Platform<'a>,
    selected: Selected,
    model: CostModel,
) -> Result<Spec<'a>, Problem> {
    let arithmetic = Box::new(Arithmetic::of(selected));
    let unstated = || function.place.unsupported("arithmetic that cannot be taken apart from its loads and stores");
    let ArithmeticTerms { inputs, outputs, undefined } = arithmetic.terms(pool, function).ok_or_else(unstated)?;
    let output =
        |fields: Vec<_>| Output { fields: fields.into_iter().map(|(low, value)| Field::new(low, value)).collect() };
    Ok(Spec {
        inputs,
        outputs: outputs.into_iter().map(output).collect(),
        undefined,
        frame: arithmetic.frame.clone(),
        start: arithmetic.sequence.clone(),
        start_program: arithmetic.selected.program.clone(),
        has_bounds: false,
        source: Source::Accesses { function, platform, arithmetic, model },
        rival: Rival::Absent,
    })
}
