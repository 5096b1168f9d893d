//! The predicates that keep a pattern to the processors and float modes on which it was proved.

use super::prelude::Prelude;
use crate::export::spelling::selected;

use crate::export::ExportError;
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use itertools::Itertools;
use lanesmith_isa::{Features, Mode, OpcodeId, Target, op};
use lanesmith_patterns::Rule;

/// LLVM's predicates, each with the features of which a target needs one.
#[rustfmt::skip]
const GENERATIONS: [(&str, Features); 18] = {
    use Features as F;
    [
        ("isGFX8Plus", F::ANY), ("isGFX9Plus", F::GFX9_UP), ("isGFX10Plus", F::GFX10_UP), ("isGFX11Plus", F::GFX11_UP),
        ("isGFX12Plus", F::GFX12), ("isGFX8GFX9GFX10GFX11", F::GFX8_TO_11), ("isGFX8GFX9GFX10", F::GFX8_TO_10),
        ("isGFX8GFX9", F::GFX8_9), ("isGFX9GFX10", F::GFX9.union(F::GFX10)), ("isGFX10GFX11", F::GFX10.union(F::GFX11)),
        ("isGFX8Only", F::GFX8), ("isGFX9Only", F::GFX9), ("isGFX10Only", F::GFX10), ("isGFX11Only", F::GFX11),
        ("isGFX90APlus", F::GFX90A), ("isGFX940Plus", F::GFX940), ("HasGFX950Insts", F::GFX950),
        ("HasMADIntraFwdBug", F::TRANSCENDENTAL_HAZARD),
    ]
};

/// LLVM's predicates for extensions, each with an opcode that exists exactly where it holds.
#[rustfmt::skip]
const EXTENSIONS: [(&str, OpcodeId); 9] = [
    ("HasDLInsts", op::v_xnor_b32), ("HasMadMixInsts", op::v_mad_mix_f32), ("HasFmaMixInsts", op::v_fma_mix_f32),
    ("HasMadMacF32Insts", op::v_mad_f32), ("HasDot1Insts", op::v_dot4_i32_i8), ("HasDot2Insts", op::v_dot2_u32_u16),
    ("HasDot7Insts", op::v_dot4_u32_u8), ("HasDot8Insts", op::v_dot4_i32_iu8), ("HasSALUFloatInsts", op::s_add_f32),
];

fn holds(predicate: &str, target: &Target) -> bool {
    GENERATIONS.iter().any(|(name, features)| *name == predicate && target.has(*features))
        || EXTENSIONS.iter().any(|(name, opcode)| *name == predicate && opcode.opcode().exists_on(target))
}

/// The predicate fields of a `GCNPat`, and the feature sets on which they hold.
pub fn settings(
    rule: &Rule,
    example: &Example,
    code: &ExampleCode,
    has_halves: bool,
    prelude: &mut Prelude,
) -> Result<(Vec<String>, Vec<Features>), ExportError> {
    let (proved_on, steps) = (&example.target, &code.sequence.steps);
    let has_masks = steps.iter().any(|step| step.on_masks);
    let in_mode = |mut target: Target, mode: Mode| {
        target.mode = mode;
        target
    };
    let spellings = |target: &Target| steps.iter().map(|step| selected(&step.form, target).ok()).collect::<Vec<_>>();
    let has_floats = steps.iter().any(|step| {
        step.form.opcode.row.sources.iter().chain(&step.form.opcode.row.result).any(|ty| ty.format().is_some())
    });
    let fits = |target: &Target| {
        // The float unit of gfx12 has no IEEE mode, so there the proof does not carry over.
        let is_alike = !has_floats || target.has(Features::GFX12) == proved_on.has(Features::GFX12);
        is_alike
            && rule.lowering(&in_mode(*target, proved_on.mode)) == rule.lowering(proved_on)
            && spellings(target) == spellings(proved_on)
    };
    let names_halves = has_halves
        || spellings(proved_on)
            .iter()
            .flatten()
            .any(|spelling| spelling.names_halves || spelling.name.contains("_fake16"));
    let mut all = [Target::representatives(), vec![*proved_on]].concat();
    all.retain(|target| !has_masks || target.wave_size() == proved_on.wave_size());
    all.retain(|target| !names_halves || target.has(Features::TRUE16) == proved_on.has(Features::TRUE16));
    let names = || {
        GENERATIONS
            .iter()
            .map(|(name, _)| *name)
            .chain(EXTENSIONS.iter().map(|(name, _)| *name))
            .filter(|name| holds(name, proved_on))
    };
    let choices = names().map(|name| vec![name]).chain(names().combinations(2));
    let reach =
        |choice: &[&str]| all.iter().filter(|target| choice.iter().all(|name| holds(name, target))).collect_vec();
    let fitting: Vec<_> = all.iter().filter(|target| fits(target)).collect();
    let sound = choices.filter(|choice| reach(choice).iter().all(|target| fitting.contains(target)));
    let choice =
        sound.min_by_key(|choice| std::cmp::Reverse(reach(choice).len())).ok_or(ExportError::NoSubtargetPredicate)?;
    let mut others: Vec<_> = choice[1..].iter().map(|name| (*name).to_owned()).collect();
    others.extend(has_masks.then(|| format!("isWave{}", proved_on.wave_size())));
    others.iter().map(String::as_str).chain([choice[0]]).for_each(|name| prelude.predicate(name));
    // The rule's proof covers every mode in which the rule applies, but not the instructions selected for its operands.
    let has_operand_code = has_floats && steps.len() > example.sequence.steps.len();
    let Mode { ieee, dx10_clamp, flush_f32, flush_f16_f64, .. } = proved_on.mode;
    let denormals = |is_flushed| format!("== DenormalMode::get{}()", if is_flushed { "PreserveSign" } else { "IEEE" });
    let modes = [
        (Mode { ieee: !ieee, ..proved_on.mode }, format!("IEEE == {ieee}"), !proved_on.has(Features::GFX12)),
        (
            Mode { dx10_clamp: !dx10_clamp, ..proved_on.mode },
            format!("DX10Clamp == {dx10_clamp}"),
            !proved_on.has(Features::GFX12),
        ),
        (Mode { flush_f32: !flush_f32, ..proved_on.mode }, format!("FP32Denormals {}", denormals(flush_f32)), true),
        (
            Mode { flush_f16_f64: !flush_f16_f64, ..proved_on.mode },
            format!("FP64FP16Denormals {}", denormals(flush_f16_f64)),
            true,
        ),
    ];
    let needed = modes.into_iter().filter(|(other, _, exists)| {
        *exists && (has_operand_code || rule.lowering(&in_mode(*proved_on, *other)).is_none())
    });
    others.extend(needed.map(|(_, condition, _)| prelude.mode(&condition)));
    let mut settings = vec![format!("SubtargetPredicate = {}", choice[0])];
    settings.extend((!others.is_empty()).then(|| format!("OtherPredicates = [{}]", others.join(", "))));
    if names_halves {
        let name = if proved_on.has(Features::TRUE16) { "UseRealTrue16Insts" } else { "NotUseRealTrue16Insts" };
        prelude.predicate(name);
        settings.push(format!("True16Predicate = {name}"));
    }
    Ok((settings, reach(&choice).iter().map(|target| target.features()).collect()))
}
