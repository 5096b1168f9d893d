//! IR on which llc may select a refuted pattern.
//!
//! A rule has the meaning of the pattern's nodes and not their names, and several kinds of IR have one meaning. So there
//! is a function for each kind, and only llc can tell which of them reaches the pattern.

use crate::export::example::Example;
use crate::export::flags;
use crate::export::ir::Writer;
use itertools::Itertools;
use lanesmith_bits::{Binary, Bv, FloatOp, Format, Op, Ternary};
use lanesmith_ir::program::{Detail, Flags, Instruction, Opcode, Operand};
use lanesmith_ir::{Builder, Procedure, Program, Scalar, Type};
use lanesmith_isa::Target;
use lanesmith_patterns::{Dag, Placeholder, Rule};
use lanesmith_proofs::Counterexample;

const FORMATS: [Format; 4] = [Format::F16, Format::Bf16, Format::F32, Format::F64];

/// The dag with the operations of the IR in place of the formulas of llc's nodes for them: a minimum without its
/// treatment of NaN, and a clamp for a median with two constants.
fn plain(dag: &Dag) -> Dag {
    let is = |dag: &Dag, wanted: Op| matches!(dag, Dag::Node((op, _), _) if *op == wanted);
    let Dag::Node(operator, operands) = dag else { return dag.clone() };
    let simple = match (operator.0, operands.as_slice()) {
        (Op::Float(FloatOp::Min | FloatOp::Max, _), [a, b])
            if [a, b].iter().all(|it| is(it, Op::Ternary(Ternary::Select))) && a.operands()[1] == b.operands()[2] =>
        {
            Dag::Node(*operator, vec![a.operands()[2].clone(), b.operands()[2].clone()])
        }
        (Op::Binary(Binary::SMax | Binary::UMax), [least, rest]) if matches!(rest.operands(), [most, Dag::Number(_)] if is(most, operator.0) && most.operands() == least.operands()) => {
            rest.clone()
        }
        _ => dag.clone(),
    };
    let Dag::Node(operator, operands) = simple else { return simple };
    Dag::Node(operator, operands.iter().map(plain).collect())
}

/// The function with conversions that are poison where its own saturate.
fn without_saturation(mut procedure: Procedure) -> Procedure {
    for call in &mut procedure.blocks[0].instructions {
        let opcode = match call.intrinsic() {
            Some(name) if name.starts_with("fptosi.sat") => Opcode::FpToSi,
            Some(name) if name.starts_with("fptoui.sat") => Opcode::FpToUi,
            _ => continue,
        };
        *call =
            Instruction { result: call.result, ..Instruction::new(opcode, call.ty.clone(), call.operands.to_vec()) };
    }
    procedure
}

/// The function with the promise that its last float operation meets no NaN.
fn without_nan(mut procedure: Procedure) -> Option<Procedure> {
    let is_operation = |it: &&mut Instruction| it.ty.format().is_some() && matches!(it.detail, Detail::Call(_));
    procedure.blocks[0].instructions.iter_mut().rfind(is_operation)?.flags |= Flags::NNAN;
    Some(procedure)
}

/// A pair as a vector of floats of each format, computed at once and lane by lane.
fn as_vectors(example: &Example) -> Vec<Procedure> {
    let Dag::Node((Op::Concat, width), halves) = &example.source else { return Vec::new() };
    let lanes = [&halves[1], &halves[0]];
    let is_lane =
        |format: &Format| 2 * format.width() == *width && lanes[0].width(&example.placeholders) == format.width();
    let vector = |(format, is_at_once): (Format, bool)| {
        let mut writer = Writer::with_parameters(example);
        let empty = Operand::poison(&Type::Vector(2, Scalar::Float(format)));
        let whole = match is_at_once {
            true => writer.floats(&lanes, format),
            false => lanes.iter().zip(0..).fold(empty, |vector, (lane, index)| {
                let value = writer.floats(&[lane], format);
                writer.ir.insert_lane(&vector, &value, index)
            }),
        };
        // A shader returns floats in vector registers.
        let ty = if example.is_scalar { Type::int(*width) } else { whole.ty.clone() };
        let returned = writer.ir.cast(Opcode::BitCast, &whole, &ty);
        writer.ir.finish(Some(returned))
    };
    FORMATS.into_iter().filter(is_lane).cartesian_product([true, false]).map(vector).collect()
}

/// A comparison of two floats as `llvm.amdgcn.fcmp`, which gives the answers of all lanes.
fn as_ballot(rule: &Rule, example: &Example) -> Option<Procedure> {
    let has = |format: &Format| {
        rule.source.contains(&|dag| matches!(dag, Dag::Node((Op::Float(_, it), _), _) if it == format))
    };
    let format = FORMATS.into_iter().find(has).filter(|_| rule.width() == 1)?;
    let is_float = |it: &Placeholder| it.width == format.width() && !it.is_constant;
    (rule.placeholders.len() == 2 && rule.placeholders.iter().all(is_float)).then_some(())?;
    // A predicate has one bit each for equal, greater, less and unordered.
    let one = format.power_of_two(0);
    let answer = |pair: &[u128; 2]| rule.source.value(&pair.map(|bits| Bv::new(format.width(), bits))).bits() as i128;
    let predicate =
        [[one, format.nan()], [0, one], [one, 0], [one, one]].iter().fold(0, |high, pair| 2 * high + answer(pair));
    let (mut ir, ty, mask) =
        (Builder::new("f"), Type::Scalar(Scalar::Float(format)), Type::int(example.target.wave_size()));
    ir.procedure.attributes = example.attributes();
    let [a, b] = ["a", "b"].map(|name| ir.parameter(name, ty.clone(), Vec::new()));
    let all =
        ir.intrinsic("amdgcn.fcmp", &[&mask, &ty], &mask, &[&a, &b, &Operand::integer(&Type::int(32), predicate)]);
    Some(ir.finish(Some(all)))
}

/// Lit tests without CHECK lines, each of a function `f` that has the rule's pattern with the constants of the
/// counterexample. The first one meets the rule's conditions, if that can be written.
pub fn suspects(rule: &Rule, target: &Target, failure: &Counterexample) -> Vec<String> {
    let sample = |placeholder: &Placeholder| {
        let given = failure.inputs.iter().find(|(name, _)| name.strip_prefix('#') == Some(&placeholder.name));
        placeholder.is_constant.then(|| given.map_or(Bv::new(placeholder.width, 0), |(_, value)| *value))
    };
    // An example's attribute flushes the denormals of all formats.
    let mut flushing = *target;
    flushing.mode.flush_f32 |= target.mode.flush_f16_f64;
    let target = if rule.lowering(&flushing).is_some() { &flushing } else { target };
    let example =
        |rule: &Rule| Example::with_samples(rule, "f", target, rule.placeholders.iter().map(sample).collect()).ok();
    let mut bare = rule.clone();
    (bare.source, bare.conditions) = (plain(&rule.source), Vec::new());
    let mut all = Vec::from_iter(example(rule).map(|example| example.procedure()));
    if let Some(example) = example(&bare) {
        let procedure = without_saturation(example.procedure());
        all.extend([Some(procedure.clone()), without_nan(procedure), as_ballot(rule, &example)].into_iter().flatten());
        all.extend(as_vectors(&example));
    }
    all.into_iter().map(|it| format!("; RUN: llc {} < %s\n{}", flags(target), Program::of([it]))).unique().collect()
}
