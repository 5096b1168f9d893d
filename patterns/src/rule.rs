//! A parsed rule, and its instructions on each target.

use crate::dag::DagReader;
use crate::error::{ParseError, RuleError};
use crate::nan_guard::with_nans_replaced;
use crate::predicate::Predicate;
use crate::scanner::Scanner;
use crate::template::Template;
use crate::{Dag, Placeholder, Record, Sequence, View};
use itertools::{Itertools, iproduct};
use lanesmith_bits::Op;
use lanesmith_isa::{Assumption, Assumptions, Cost, Destination, Encoding, Features, Mode, Target};
use std::sync::LazyLock;

/// A record that has been parsed and type-checked, but not proved.
#[derive(Clone, Debug)]
pub struct Rule {
    pub record: Record,
    #[doc(hidden)]
    pub placeholders: Vec<Placeholder>,
    #[doc(hidden)]
    pub source: Dag,
    #[doc(hidden)]
    pub conditions: Vec<Dag>,
    predicates: Vec<Predicate>,
    template: Template,
}

/// A rule's instructions on one target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lowering {
    /// `Input(2 * i + w)` is word `w` of the rule's operand `i`.
    pub sequence: Sequence,
    pub view: Option<View>,
}

static TARGETS: LazyLock<Vec<Target>> =
    LazyLock::new(|| Target::representatives().into_iter().map(|target| target.assuming(Assumptions::ALL)).collect());

#[doc(hidden)]
impl Rule {
    pub fn new(record: Record) -> Result<Self, RuleError> {
        let error = |text: &str, reason| RuleError { text: text.into(), reason };
        let mut dags = DagReader::default();
        let read = |dags: &mut DagReader, text: &String, width| {
            let mut scanner = Scanner::new(text);
            dags.read(&mut scanner, width)
                .and_then(|dag| scanner.finish().map(|()| dag))
                .map_err(|reason| error(text, reason))
        };
        let source = read(&mut dags, &record.source, 32)?;
        if !matches!(source, Dag::Node(..)) {
            return Err(error(&record.source, ParseError::SourceIsLeaf));
        }
        dags.closed = true;
        let conditions: Vec<_> = record.when.iter().map(|text| read(&mut dags, text, 1)).try_collect()?;
        if let Some(index) = conditions.iter().position(|condition| condition.width(&dags.placeholders) != 1) {
            return Err(error(&record.when[index], ParseError::ConditionNotI1));
        }
        let width = source.width(&dags.placeholders);
        let template = Template::read(&record.result, &mut dags, width)
            .map_err(|(line, reason)| error(record.result.get(line).unwrap_or(&record.name), reason))?;
        let predicates = record
            .predicates
            .iter()
            .map(|text| Predicate::read(text).map_err(|reason| error(text, reason)))
            .try_collect()?;
        Ok(Self { record, placeholders: dags.placeholders, source, conditions, predicates, template })
    }

    pub fn width(&self) -> u32 {
        self.source.width(&self.placeholders)
    }

    /// The expressions that the result reads. The selector covers each with further rules.
    pub fn operands(&self) -> &[Dag] {
        &self.template.operands
    }

    /// The instructions on a target, whatever assumptions they need; `None` where the rule does not apply.
    pub fn lowering(&self, target: &Target) -> Option<Lowering> {
        let mut sequence = self.template.sequence.clone();
        for (step, &is_explicit) in sequence.steps.iter_mut().zip(&self.template.explicit_destinations) {
            if !is_explicit {
                step.form.destination = Destination::natural(step.form.opcode, target);
            }
            let fits_wave = !step.on_masks || step.form.opcode.row.sources[0].registers() == target.mask_registers();
            if !fits_wave || !step.form.is_encodable(target) {
                return None;
            }
        }
        self.predicates
            .iter()
            .all(|predicate| predicate.holds(target))
            .then_some(Lowering { sequence, view: self.template.view })
    }

    /// The assumptions of the rule's proof, or without a stamp all that its instructions could need.
    pub fn assumptions(&self) -> Assumptions {
        match &self.record.proof {
            Some(stamp) => stamp.assumptions.iter().copied().collect(),
            None => self.template.sequence.steps.iter().flat_map(|step| step.form.assumptions()).collect(),
        }
    }

    /// As [`lowering`](Self::lowering), but needing only assumptions that the target allows.
    pub fn allowed_lowering(&self, target: &Target) -> Option<Lowering> {
        let (lowering, missing) = (self.lowering(target)?, self.assumptions() - target.assumptions());
        match missing {
            Assumptions::NONE => Some(lowering),
            _ if missing == Assumption::NanPropagation.into() => {
                Some(Lowering { sequence: with_nans_replaced(&lowering.sequence, target)?, ..lowering })
            }
            _ => None,
        }
    }

    /// Whether the float mode can change the rule's meaning.
    pub(crate) fn involves_floats(&self) -> bool {
        let is_float = |dag: &Dag| matches!(dag, Dag::Node((Op::Float(..), _), _));
        let typed = self
            .template
            .sequence
            .steps
            .iter()
            .map(|step| &step.form.opcode.row)
            .flat_map(|row| row.sources.iter().chain(&row.result));
        [&self.source].into_iter().chain(self.operands()).any(|dag| dag.contains(&is_float))
            || typed.into_iter().any(|ty| ty.format().is_some())
    }

    /// Each distinct meaning of the rule, with all the targets on which it has that meaning. These targets allow every
    /// assumption.
    pub fn variants(&self) -> Vec<(Lowering, Vec<Target>)> {
        let settings = if self.involves_floats() { &[false, true][..] } else { &[false] };
        let mut variants: Vec<(Lowering, Vec<Target>)> = Vec::new();
        for (&no_ieee, &no_dx10, &flush_f32, &flush_f16_f64, &target) in
            iproduct!(settings, settings, settings, settings, &*TARGETS)
        {
            let mut target = target;
            let has_fixed_mode = target.has(Features::GFX12);
            target.mode = Mode {
                ieee: !no_ieee && !has_fixed_mode,
                dx10_clamp: !no_dx10 || has_fixed_mode,
                flush_f32,
                flush_f16_f64,
                ..Mode::COMPUTE
            };
            let Some(lowering) = self.lowering(&target) else { continue };
            let computes_alike = |other: &Target| {
                let mut opcodes = lowering.sequence.steps.iter().map(|step| step.form.opcode);
                (other.mode, other.quiets_nans()) == (target.mode, target.quiets_nans())
                    && opcodes.all(|opcode| opcode.mode(other) == opcode.mode(&target))
            };
            let same = |(known, targets): &&mut (Lowering, Vec<Target>)| {
                *known == lowering && (settings.len() == 1 || computes_alike(&targets[0]))
            };
            match variants.iter_mut().find(same) {
                Some((_, targets)) => targets.push(target),
                None => variants.push((lowering, vec![target])),
            }
        }
        variants
    }

    /// The cost of the rule's instructions on the first target that has them, with all operands in registers.
    pub fn nominal_cost(&self) -> Option<Cost> {
        let (lowering, targets) = self.variants().into_iter().next()?;
        let cost = |step: &crate::Step| {
            let bytes = if step.form.fits(Encoding::Short, &targets[0]).is_ok() { 4 } else { 8 };
            Cost { instructions: 1, cycles: step.form.opcode.cycles(&targets[0]), bytes }
        };
        Some(lowering.sequence.steps.iter().map(cost).fold(Cost::default(), |sum, cost| sum + cost))
    }
}
