//! The predicates that keep a pattern to the processors and float modes on which it was proved.

use super::predicates::{holds, on_processors, true16_predicate};
use super::source::Context;
use crate::export::ExportError;
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::spelling::selected;
use itertools::Itertools;
use lanesmith_isa::{Features, Mode, Target};
use lanesmith_patterns::Rule;

/// The predicate fields of a `GCNPat`, and the feature sets on which they hold. `is_welcome` says where the pattern
/// would be no worse than llc.
pub fn settings(
    rule: &Rule,
    example: &Example,
    code: &ExampleCode,
    has_halves: bool,
    is_welcome: impl Fn(&Target) -> bool,
    context: &mut Context,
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
            && is_welcome(target)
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
    all.retain(|target| !names_halves || true16_predicate(target) == true16_predicate(proved_on));
    let names = || on_processors().filter(|name| holds(name, proved_on) && context.vocabulary.record(name).is_ok());
    let choices = names().map(|name| vec![name]).chain(names().combinations(2));
    let reach =
        |choice: &[&str]| all.iter().filter(|target| choice.iter().all(|name| holds(name, target))).collect_vec();
    let fitting: Vec<_> = all.iter().filter(|target| fits(target)).collect();
    let sound = choices.filter(|choice| reach(choice).iter().all(|target| fitting.contains(target)));
    let choice =
        sound.min_by_key(|choice| std::cmp::Reverse(reach(choice).len())).ok_or(ExportError::NoSubtargetPredicate)?;
    let mut others: Vec<_> = choice[1..].iter().map(|name| (*name).to_owned()).collect();
    others.extend(has_masks.then(|| format!("isWave{}", proved_on.wave_size())));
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
    let tests = needed
        .map(|(_, condition, _)| format!("  \"MF->getInfo<SIMachineFunctionInfo>()->getMode()\"\n  \".{condition}"))
        .join(" && \"\n");
    if !tests.is_empty() {
        others.push(
            context
                .definitions
                .define("mode", format!("Predicate<\n{tests}\"> {{\n  let RecomputePerFunction = 1;\n}}")),
        );
    }
    let mut settings = vec![format!("SubtargetPredicate = {}", choice[0])];
    settings.extend((!others.is_empty()).then(|| format!("OtherPredicates = [{}]", others.join(", "))));
    if names_halves {
        let name = context.vocabulary.record(true16_predicate(proved_on))?;
        settings.push(format!("True16Predicate = {name}"));
    }
    Ok((settings, reach(&choice).iter().map(|target| target.features()).collect()))
}
