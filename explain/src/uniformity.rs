//! Which values are the same in all lanes of a wave, and why.

use crate::label::Label;
use lanesmith_abi::{Addressing, Environment, World};
use lanesmith_bits::{Level, Pool, Role, Term};
use lanesmith_ir::{Convention, Function, ValueKind};
use lanesmith_isa::Target;
use serde::Serialize;

#[derive(Serialize)]
pub struct Uniformity {
    pub value: String,
    pub uniform: bool,
    pub why: String,
}

/// Tries what is computed from work-item ids alone on every item. Only a required group size says which share a wave.
fn is_alike_in_each_wave(terms: &[Term], function: &Function, target: &Target) -> bool {
    const MAX_ITEMS: u32 = 1024;
    let axis = |variable: Term| {
        ["x", "y", "z"]
            .iter()
            .position(|axis| variable.variable().is_some_and(|id| id.name == format!("workitem.id.{axis}")))
    };
    let sizes = function
        .required_group_size
        .filter(|sizes| function.convention == Convention::Kernel && sizes.iter().product::<u32>() <= MAX_ITEMS);
    let Some(sizes) = sizes.filter(|_| Term::variables(terms).into_iter().all(|variable| axis(variable).is_some()))
    else {
        return false;
    };
    let id = |item: u32, axis: usize| item / sizes[..axis].iter().product::<u32>() % sizes[axis];
    let on = |item: u32| Term::evaluate(terms, |variable| axis(variable).map_or(0, |axis| id(item, axis).into()));
    (1..sizes.iter().product()).all(|item: u32| item.is_multiple_of(target.wave_size()) || on(item) == on(item - 1))
}

/// Empty if the function is beyond the model, which the report on its code then says.
pub fn of(
    function: &Function,
    target: &Target,
    triple: Option<&str>,
    labels: &[Option<Label>],
    is_dump: bool,
) -> Vec<Uniformity> {
    let (pool, environment) = (Pool::new(Level::Canonical), Environment { triple, ..Environment::default() });
    let Ok(world) = World::new(&pool, function, target, &environment, Addressing::Symbolic { guess: false }) else {
        return Vec::new();
    };
    let terms = |index: usize| world.contract.values[index].iter().map(|element| element.bits).collect::<Vec<_>>();
    // An undefined value may as well be the same in every lane.
    let varies = |variable: &Term| {
        variable.is_per_lane() && !variable.has_role(Role::Choice) && !variable.has_role(Role::Unconstrained)
    };
    let values = function.values();
    let (mut is_divergent, mut has_stored) = (Vec::<bool>::new(), false);
    for (index, value) in values.iter().enumerate() {
        // After a store, a load from one address may still give each lane what it stored itself.
        let is_source = match value.kind {
            ValueKind::Load => has_stored,
            ValueKind::Intrinsic(name) if name.starts_with("amdgcn.mbcnt") => true,
            _ => value.operands.is_empty(),
        };
        let (may_vary, terms) =
            (is_source || value.operands.iter().any(|&operand| is_divergent[operand]), terms(index));
        is_divergent.push(
            may_vary && Term::variables(&terms).iter().any(varies) && !is_alike_in_each_wave(&terms, function, target),
        );
        has_stored |= matches!(value.kind, ValueKind::Store(_));
    }
    // For each value, the nearest divergent one with a label that it reads.
    let mut culprits = Vec::<Option<&Label>>::new();
    for value in &values {
        let mut divergent = value.operands.iter().filter(|&&operand| is_divergent[operand]);
        culprits.push(divergent.find_map(|&operand| labels[operand].as_ref().or(culprits[operand])));
    }
    let why = |index: usize| -> String {
        let (value, culprit) = (&values[index], culprits[index].map(|label| &label.name));
        let is_input = |index: usize| values[index].kind == ValueKind::Parameter;
        let is_marked = is_dump
            && (is_input(index)
                || value.operands.iter().any(|&operand| is_input(operand) && labels[operand].is_none()));
        match (value.kind, is_divergent[index], culprit) {
            (_, true, _) if is_marked => "the dump marks it `D:1`".into(),
            (_, false, _) if is_marked => "the dump does not mark it `D:1`".into(),
            (ValueKind::Parameter, true, _) => "an argument in a vector register".into(),
            (ValueKind::Parameter, ..) if function.convention == Convention::Kernel => {
                "an argument of the kernel".into()
            }
            (ValueKind::Parameter, ..) => "an `inreg` argument".into(),
            (ValueKind::Load, true, Some(address)) => format!("loaded from {address}, which is divergent"),
            (ValueKind::Load, true, None) => "the lanes may see different contents".into(),
            (ValueKind::Load, false, _) => "loaded from a uniform address".into(),
            (_, true, Some(operand)) => format!("reads {operand}"),
            (_, true, None) => "tells the lanes apart".into(),
            _ if terms(index).iter().all(|term| term.value().is_some()) => "a constant".into(),
            (ValueKind::Intrinsic(name), ..) if name.starts_with("amdgcn.readfirstlane") => "read from one lane".into(),
            (_, _, Some(operand)) => {
                format!("depends on no bit of {operand} that differs within a wave of {}", target.wave_size())
            }
            (ValueKind::Intrinsic(_), ..) if value.operands.is_empty() => "the same for the whole wave".into(),
            _ => "reads only uniform values".into(),
        }
    };
    let describe = |(index, label): (usize, &Option<Label>)| {
        Some(Uniformity { value: label.as_ref()?.name.clone(), uniform: !is_divergent[index], why: why(index) })
    };
    labels.iter().enumerate().filter_map(describe).collect()
}
