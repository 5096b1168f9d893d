//! Keeps, of the many instructions that give a pattern's value, those that no plainer one can stand for.

use super::forms::Output;
use super::lookup::Match;
use crate::rules::cuts::Pattern;
use crate::rules::draft::{Draft, Seed};
use crate::rules::trial::Trial;
use itertools::Itertools;
use lanesmith_isa::{Destination, Family, Flag, Target, Ty};
use lanesmith_patterns::{Bank, Dag, Lowering, Placeholder, Sequence, Step, Value};

/// The most drafts for one pattern in one bank, and the most that are tried on further samples to find them.
const MAX_KEPT: usize = 6;
const MAX_TRIED: usize = 40;

impl Match<'_> {
    fn expressions(&self) -> impl Iterator<Item = &Dag> {
        self.operands.iter().map(|operand| &operand.dag).filter(|dag| dag.size() > 0)
    }

    /// The operations, the literals and the constants among the operands, and then the cycles and the encoding.
    fn oddity(&self, target: &Target) -> impl Ord + use<> {
        let constants = self
            .operands
            .iter()
            .filter_map(|operand| if let Dag::Number(value) = operand.dag { Some(value) } else { None });
        let literals = constants.clone().filter(|value| !Ty::I32.is_inline(value.bits() as u32 as u64)).count();
        let computed = self.operands.iter().filter(|operand| operand.is_computed).count();
        let form = self
            .choice
            .form
            .map(|(form, _)| (form.opcode.cycles(target), form.opcode.row.family != Family::Short, form.clamp));
        (computed, self.expressions().count(), form.map(|(cycles, ..)| cycles), literals, constants.count(), form)
    }

    /// Whether it can pay beside other code although another instruction is as good alone: it has a second result that
    /// others may share, or writes part of a register.
    fn is_versatile(&self, target: &Target) -> bool {
        let Some((form, _)) = self.choice.form else {
            return self.choice.view.is_some_and(|(view, _)| !view.modifiers.sext);
        };
        let row = &form.opcode.row;
        let has_spare = row.writes == Some(Flag::Mask) && row.result.is_some()
            || row.is_scalar() && row.writes.is_some() && self.output == Output::Low;
        let has_constants = self.operands.iter().any(|operand| operand.leaves == 0);
        let is_word = self.output != Output::Flag
            && row.result.is_some_and(|ty| ty.width() == 64)
            && row.writes == Some(Flag::Mask);
        self.expressions().next().is_none()
            && (is_word
                || !has_constants && (has_spare || form.destination != Destination::natural(form.opcode, target)))
    }

    fn draft(&self, pattern: &Pattern, target: &Target) -> Option<Draft> {
        let (mut sequence, mut inputs) =
            (Sequence::default(), (0..).step_by(2).map(|word| [word, word + 1].map(Value::Input)));
        let placeholders = pattern
            .widths
            .iter()
            .map(|&width| Placeholder { name: String::new(), width, is_constant: false })
            .collect_vec();
        let (width, mut operands) = (
            pattern.source.width(&placeholders),
            self.operands.iter().map(|operand| operand.dag.clone()).collect_vec(),
        );
        let words = if let Some((form, _)) = self.choice.form {
            let mut step = Step { on_masks: self.choice.on_masks, ..Step::new(form, &[]) };
            for index in 0..form.opcode.row.sources.len() {
                let (words, count) = (inputs.next()?, step.source_words(index));
                step.sources[index][..count].copy_from_slice(&words[..count]);
            }
            step.flag = form.opcode.row.reads.and_then(|_| inputs.next()).map_or(Value::Undefined, |words| words[0]);
            if self.operands.len() > form.opcode.row.sources.len() + usize::from(step.flag != Value::Undefined) {
                step.old = inputs.next()?[0];
            }
            sequence.steps.push(step);
            match self.output {
                Output::Flag if !step.on_masks => [Value::Flag(0); 2],
                Output::High => [Value::Word(0, 1); 2],
                _ => [0, 1].map(|word| Value::Word(0, word)),
            }
        } else {
            let given = operands[0].width(&placeholders);
            if self.choice.view.is_none() && given > width {
                operands[0] = Dag::Node((lanesmith_bits::Op::Extract(0), width), vec![operands[0].clone()]);
            }
            (self.choice.view.is_some() || given >= width && operands[0] != pattern.source).then_some(())?;
            inputs.next()?
        };
        sequence.outputs = words[..width.div_ceil(32) as usize].into();
        let lowering = Lowering { sequence, view: self.choice.view.map(|(view, _)| view) };
        let seeds = vec![Seed::Value(Default::default()); placeholders.len()];
        let (source, conditions) = (pattern.source.clone(), pattern.conditions.clone());
        let draft = Draft { placeholders, seeds, source, conditions, operands, lowering, target: *target }.tidied()?;
        let mut flushing = draft.clone();
        flushing.target.mode.flush_f32 = true;
        let has_floats = self.choice.form.is_some_and(|(form, _)| form.opcode.row.involves_floats());
        [draft]
            .into_iter()
            .chain(has_floats.then_some(flushing))
            .find(|draft| Trial::new(draft.equation()).holds(&draft.seeds))
    }

    /// The register bank of the value, and whether it is a view, and of packed sources.
    fn kind(&self) -> (Option<Bank>, Option<bool>) {
        let bank = self.choice.form.map(|(form, _)| {
            let step = Step { on_masks: self.choice.on_masks, ..Step::new(form, &[]) };
            step.bank_of(if self.output == Output::Flag && !step.on_masks { Value::Flag(0) } else { Value::Word(0, 0) })
        });
        (bank, self.choice.view.map(|(view, _)| view.packed))
    }
}

pub(super) fn plainest(pattern: &Pattern, mut matches: Vec<Match>, targets: &[Target]) -> Vec<Draft> {
    let target_of = |found: &Match| &targets[found.choice.targets.trailing_zeros() as usize];
    // An operand that is a part of the pattern belongs to a smaller pattern.
    matches.retain(|found| !found.expressions().any(|operand| pattern.source.contains(&|part| part == operand)));
    // A word of a wider result is dear, and pays only where the other word is wanted too.
    let is_wide = |found: &Match| {
        found.choice.form.is_some_and(|(form, _)| form.opcode.row.result.is_some_and(|ty| ty.width() == 64))
    };
    let is_word = matches!(pattern.source, Dag::Node((_, ..64), _));
    matches.retain(|found| {
        !(is_word && is_wide(found)) || found.expressions().next().is_none() && pattern.source.size() <= 2
    });
    matches.sort_by_cached_key(|found| found.oddity(target_of(found)));
    let (mut kept, mut drafts, mut tried) = (Vec::<Match>::new(), Vec::new(), 0);
    for found in matches {
        let rivals = kept.iter().filter(|other| other.kind() == found.kind()).collect_vec();
        let has_no_more = |other: &&&Match| other.expressions().all(|dag| found.expressions().contains(dag));
        let covered = rivals.iter().filter(has_no_more).fold(0, |all, other| all | other.choice.targets);
        let is_repeat = rivals.iter().any(|other| std::ptr::eq(other.choice, found.choice));
        // A dear operand is no price for another opcode, where one without it is known.
        let is_dear = found.operands.iter().any(|operand| operand.is_computed)
            && rivals.iter().any(|other| other.choice.targets & found.choice.targets != 0);
        let is_wanted =
            found.choice.targets & !covered != 0 && !is_dear || !is_repeat && found.is_versatile(target_of(&found));
        if is_wanted && rivals.len() < MAX_KEPT && tried < MAX_TRIED {
            tried += 1;
            if let Some(draft) = found.draft(pattern, target_of(&found)) {
                drafts.push(draft);
                kept.push(found);
            }
        }
    }
    drafts
}
