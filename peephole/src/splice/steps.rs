//! Makes instructions of a plan's steps, and hands their results to the window's readers.

use super::inserter::{Inserter, Word, Words};
use super::plan::{Origin, Plan};
use crate::code::{Code, Content, Def, DefId, Defs, Source};
use crate::cut::{Cut, Port};
use crate::hoist::Hoister;
use crate::window::is_exact;
use itertools::Itertools;
use lanesmith_bits::Binary;
use lanesmith_equivalence::{Definition, Values};
use lanesmith_isa::{Features, File, Flag, Register};
use lanesmith_patterns::{Step, Value};
use smallvec::smallvec;

/// The definitions that hold the results of one step.
#[derive(Clone, Default)]
struct Results {
    words: Defs,
    flag: Defs,
}

pub(crate) struct Splicer<'a, 'h> {
    inserter: Inserter<'a, 'h>,
    values: &'a Values,
}

impl<'a, 'h> Splicer<'a, 'h> {
    pub fn new(code: &'a mut Code, values: &'a Values, hoister: &'a mut Hoister<'h>, cut: &Cut) -> Self {
        Self { inserter: Inserter::new(code, hoister, cut.root), values }
    }

    /// The constants that had to be put in registers on the spot.
    pub fn materialised(self) -> Vec<u32> {
        self.inserter.materialised
    }

    /// With `copies`, an output that is already in a register is moved, and otherwise its readers read that register.
    pub fn splice(&mut self, Plan { cut, sequence, origins }: &Plan, copies: bool) -> Option<()> {
        let mut results = Vec::<Results>::new();
        self.inserter.code.unpair(cut.root);
        for (index, (step, origin)) in sequence.steps.iter().zip(origins).enumerate() {
            let is_flag_read = sequence.steps.iter().any(|step| step.uses().contains(&Value::Flag(index as u32)));
            results.push(match *origin {
                Origin::New => self.add_step(step, is_flag_read, cut, &results)?,
                Origin::MaskIn(input) => Results { flag: cut.inputs[input].defs.clone(), ..Results::default() },
                Origin::MaskOut => Results { words: mask(step.flag, &results)?, ..Results::default() },
                Origin::Shared(shared) => {
                    let alu = self.inserter.code.op(cut.shared.iter().find(|(step, _)| *step == shared)?.1).alu()?;
                    Results {
                        words: alu.destination.clone(),
                        flag: alu.mask_out.iter().chain(&alu.scc_out).copied().collect(),
                    }
                }
            });
        }
        for ((port, &output), &demanded) in cut.outputs.iter().zip(&sequence.outputs).zip(&cut.window.demanded) {
            let file = self.inserter.code.def(port.defs[0]).register.file;
            let defs = match (port.is_mask, word(output, cut, &results)?) {
                (true, _) => Some(results[output.step()?].words.clone())
                    .filter(|mask| self.is_clear_where_inactive(mask, port))?,
                (_, Word::Def(def))
                    if !copies
                        || !self.inserter.code.def(def).is_placed
                            && self.inserter.code.def(def).register.file == file =>
                {
                    smallvec![def]
                }
                (_, word) => smallvec![self.inserter.copy(word, file)?],
            };
            port.defs.iter().zip(defs).for_each(|(&old, new)| self.take_over(old, new, demanded));
        }
        let replaced =
            cut.outputs.iter().filter_map(|port| self.inserter.code.def(port.defs[0]).producer).collect_vec();
        replaced.into_iter().rev().for_each(|op| self.inserter.code.remove_if_dead(op));
        Some(())
    }

    fn take_over(&mut self, old: DefId, new: DefId, demanded: u32) {
        let Def { register, content, known, is_ballot, .. } = *self.inserter.code.def(old);
        if !self.inserter.code.def(new).is_placed && self.inserter.code.def(new).register.file == register.file {
            self.inserter.code.change_def(new, |def| {
                (def.register, def.is_placed, def.is_ballot) = (register, true, is_ballot);
                (def.content, def.known) = if demanded == u32::MAX { (content, known) } else { Default::default() };
            });
        }
        self.inserter.code.forward(old, new);
    }

    /// Whether a mask that equals the port's in the active lanes can stand for it.
    fn is_clear_where_inactive(&self, mask: &Defs, port: &Port) -> bool {
        let def = self.inserter.code.def(mask[0]);
        let is_compared_here = def
            .producer
            .map(|op| self.inserter.code.op(op))
            .is_some_and(|op| op.exec == self.inserter.root.exec && op.alu().is_some_and(|alu| alu.mask_out == *mask));
        let is_masked = matches!(def.content, Some(Content::Value(value)) if matches!(self.values.definition(value), Definition::Ballot(condition, _)
            if matches!(self.values.definition(condition), Definition::Logic(Binary::And, a, b) if [a, b].contains(&self.inserter.root.exec))));
        let only_selects = port.defs.iter().all(|&def| {
            let is_word = |source: &Source| matches!(source, Source::Defs(defs) if defs.contains(&def));
            self.inserter
                .code
                .def(def)
                .uses
                .iter()
                .all(|&user| self.inserter.code.op(user).alu().is_some_and(|alu| !alu.sources.iter().any(is_word)))
        });
        mask.len() == port.defs.len() && (is_compared_here || is_masked || only_selects)
    }

    fn add_step(&mut self, step: &Step, is_flag_read: bool, cut: &Cut, results: &[Results]) -> Option<Results> {
        let (row, target) = (&step.form.opcode.row, self.inserter.code.target);
        is_exact(&step.form, self.inserter.root.knows_mode).then_some(())?;
        let words = |index: usize| {
            step.sources[index][..step.source_words(index)]
                .iter()
                .map(|&value| word(value, cut, results))
                .collect::<Option<Words>>()
        };
        let sources = match step.on_masks {
            true => (0..row.sources.len())
                .map(|index| mask(step.sources[index][0], results).map(Source::Defs))
                .collect::<Option<_>>()?,
            false => self
                .inserter
                .legal_sources(&step.form, &(0..row.sources.len()).map(words).collect::<Option<Vec<_>>>()?)?,
        };
        let flag = row.reads.map_or(Some(Defs::new()), |_| mask(step.flag, results))?;
        let old = match step.old {
            Value::Undefined => Defs::new(),
            old => smallvec![self.inserter.in_file(
                word(old, cut, results)?,
                if row.is_scalar() { File::Scalar } else { File::Vector },
                false
            )?],
        };
        let alu = self.inserter.add(step.form, sources, |code, alu| {
            *(if row.reads == Some(Flag::Scc) { &mut alu.scc_in } else { &mut alu.mask_in }) = flag;
            alu.old = old;
            let needs_mask = row.writes == Some(Flag::Mask) && (is_flag_read || !target.has(Features::GFX10_UP));
            alu.mask_out = code.new_defs(Register::scalar(0), if needs_mask { target.mask_registers() } else { 0 });
        })?;
        Some(Results { flag: alu.mask_out.iter().chain(&alu.scc_out).copied().collect(), words: alu.destination })
    }
}

fn word(value: Value, cut: &Cut, results: &[Results]) -> Option<Word> {
    match value {
        Value::Undefined => Some(Word::Constant(0)),
        Value::Constant(bits) => Some(Word::Constant(bits)),
        Value::Input(index) => Some(Word::Def(cut.inputs[index as usize].defs[0])),
        Value::Word(step, word) => results[step as usize].words.get(usize::from(word)).copied().map(Word::Def),
        Value::Exec | Value::Flag(_) => None,
    }
}

fn mask(value: Value, results: &[Results]) -> Option<Defs> {
    let Results { words, flag } = &results[value.step()?];
    Some(if matches!(value, Value::Flag(_)) { flag } else { words }.clone()).filter(|defs| !defs.is_empty())
}
