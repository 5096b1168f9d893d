//! Puts a window's replacement in its place, with legal operands.

use crate::code::{Alu, Body, Code, Content, Def, DefId, Defs, Op, Position, Source, swapped};
use crate::cut::{Cut, Port};
use crate::hoist::Hoister;
use crate::window::is_exact;
use itertools::Itertools;
use lanesmith_bits::Binary;
use lanesmith_equivalence::{Definition, KnownBits, Values};
use lanesmith_isa::{
    Cost, Encoding, Features, File, Flag, Form, Instruction, Operand, Predicate, Register, Target, Traits, Ty, op,
};
use lanesmith_patterns::{Sequence, Step, Value};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Constant(u32),
    Def(DefId),
}

type Words = SmallVec<[Word; 2]>;

/// The definitions that hold the results of one step.
#[derive(Clone, Default)]
struct Results {
    words: Defs,
    flag: Defs,
}

/// Where a step of a replacement comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    New,
    /// The same as this step of the window, which stays.
    Shared(usize),
    /// It tests the word that stands for this input's mask.
    MaskIn(usize),
    /// It makes the word that stands for an output's mask.
    MaskOut,
}

/// A replacement that fits a cut.
pub(crate) struct Plan<'a> {
    cut: &'a Cut,
    sequence: &'a Sequence,
    origins: SmallVec<[Origin; 8]>,
}

fn is_plain(form: &Form) -> bool {
    form.sources == <[_; 3]>::default() && form.destination == Default::default()
}

impl<'a> Plan<'a> {
    /// `None` if the replacement computes with a word that only stands for a mask.
    pub fn new(cut: &'a Cut, sequence: &'a Sequence, reuses_shared: bool) -> Option<Self> {
        let mut origins: SmallVec<[_; 8]> = smallvec![Origin::New; sequence.steps.len()];
        let mask_of = |value| {
            if let Value::Input(index) = value {
                cut.inputs[index as usize].is_mask.then_some(index as usize)
            } else {
                None
            }
        };
        for (&output, _) in sequence.outputs.iter().zip(&cut.outputs).filter(|(_, port)| port.is_mask) {
            let step = &sequence.steps[output.step()?];
            let selects = step.form.opcode.id == op::v_cndmask_b32 && is_plain(&step.form);
            let is_read = sequence.steps.iter().any(|other| other.uses().contains(&output));
            let is_adaptor =
                selects && [step.sources[0][0], step.sources[1][0]] == [0, 1].map(Value::Constant) && !is_read;
            origins[output.step()?] = is_adaptor.then_some(Origin::MaskOut)?;
        }
        for (index, step) in sequence.steps.iter().enumerate() {
            if let Some(input) = step.uses().find_map(mask_of) {
                let tests = step.form.opcode == op::v_cmp_u32.comparing(Predicate::NotEqual) && is_plain(&step.form);
                origins[index] =
                    (tests && step.uses().contains(&Value::Constant(0))).then_some(Origin::MaskIn(input))?;
                continue;
            }
            let in_window = |value: Value| match value.step().map(|step| origins[step]) {
                Some(Origin::Shared(step)) => value.with_step(step),
                Some(_) => Value::Exec,
                None => value,
            };
            let (mapped, mut commuted) = (step.map(in_window), step.map(in_window));
            commuted.sources.swap(0, 1);
            let commuted = swapped(&step.form).map(|form| Step { form, ..commuted });
            let is_same = |&&(shared, _): &&(usize, _)| {
                [Some(mapped), commuted].contains(&Some(cut.window.sequence.steps[shared]))
            };
            if let Some(&(shared, _)) =
                cut.shared.iter().filter(|_| reuses_shared && origins[index] == Origin::New).find(is_same)
            {
                origins[index] = Origin::Shared(shared);
            }
        }
        let is_word = |(&output, port): (&Value, &Port)| {
            port.is_mask
                || mask_of(output).is_none() && output.step().is_none_or(|step| origins[step] != Origin::MaskOut)
        };
        sequence.outputs.iter().zip(&cut.outputs).all(is_word).then_some(Self { cut, sequence, origins })
    }

    /// The cost of the new steps, without moves.
    pub fn bare_cost(&self, target: &Target) -> Cost {
        let new = self.sequence.steps.iter().zip(&self.origins).filter(|(_, origin)| **origin == Origin::New);
        new.fold(Cost::default(), |sum, (step, _)| {
            sum + Cost { instructions: 1, cycles: step.form.opcode.cycles(target), bytes: 4 }
        })
    }
}

pub(crate) struct Splicer<'a, 'h> {
    code: &'a mut Code,
    values: &'a Values,
    hoister: &'a mut Hoister<'h>,
    /// New instructions take all but their position and body from it.
    root: Op,
    positions: Box<dyn Iterator<Item = Position>>,
    /// The constants that had to be put in registers on the spot.
    pub materialised: Vec<u32>,
}

impl<'a, 'h> Splicer<'a, 'h> {
    pub fn new(code: &'a mut Code, values: &'a Values, hoister: &'a mut Hoister<'h>, cut: &Cut) -> Self {
        let root = code.op(cut.root).clone();
        Self {
            positions: Box::new(code.positions_before(root.position)),
            code,
            values,
            hoister,
            root,
            materialised: Vec::new(),
        }
    }

    /// With `copies`, an output that is already in a register is moved, and otherwise its readers read that register.
    pub fn splice(&mut self, Plan { cut, sequence, origins }: &Plan, copies: bool) -> Option<()> {
        let mut results = Vec::<Results>::new();
        self.code.unpair(cut.root);
        for (index, (step, origin)) in sequence.steps.iter().zip(origins).enumerate() {
            let is_flag_read = sequence.steps.iter().any(|step| step.uses().contains(&Value::Flag(index as u32)));
            results.push(match *origin {
                Origin::New => self.add_step(step, is_flag_read, cut, &results)?,
                Origin::MaskIn(input) => Results { flag: cut.inputs[input].defs.clone(), ..Results::default() },
                Origin::MaskOut => Results { words: mask(step.flag, &results)?, ..Results::default() },
                Origin::Shared(shared) => {
                    let alu = self.code.op(cut.shared.iter().find(|(step, _)| *step == shared)?.1).alu()?;
                    Results {
                        words: alu.destination.clone(),
                        flag: alu.mask_out.iter().chain(&alu.scc_out).copied().collect(),
                    }
                }
            });
        }
        for ((port, &output), &demanded) in cut.outputs.iter().zip(&sequence.outputs).zip(&cut.window.demanded) {
            let file = self.code.def(port.defs[0]).register.file;
            let defs = match (port.is_mask, word(output, cut, &results)?) {
                (true, _) => Some(results[output.step()?].words.clone())
                    .filter(|mask| self.is_clear_where_inactive(mask, port))?,
                (_, Word::Def(def))
                    if !copies || !self.code.def(def).is_placed && self.code.def(def).register.file == file =>
                {
                    smallvec![def]
                }
                (_, word) => smallvec![self.copy(word, file)?],
            };
            port.defs.iter().zip(defs).for_each(|(&old, new)| self.take_over(old, new, demanded));
        }
        let replaced = cut.outputs.iter().filter_map(|port| self.code.def(port.defs[0]).producer).collect_vec();
        replaced.into_iter().rev().for_each(|op| self.code.remove_if_dead(op));
        Some(())
    }

    fn take_over(&mut self, old: DefId, new: DefId, demanded: u32) {
        let Def { register, content, known, .. } = *self.code.def(old);
        if !self.code.def(new).is_placed && self.code.def(new).register.file == register.file {
            self.code.change_def(new, |def| {
                (def.register, def.is_placed) = (register, true);
                (def.content, def.known) = if demanded == u32::MAX { (content, known) } else { Default::default() };
            });
        }
        self.code.forward(old, new);
    }

    /// Whether a mask that equals the port's in the active lanes can stand for it.
    fn is_clear_where_inactive(&self, mask: &Defs, port: &Port) -> bool {
        let def = self.code.def(mask[0]);
        let is_compared_here = def
            .producer
            .map(|op| self.code.op(op))
            .is_some_and(|op| op.exec == self.root.exec && op.alu().is_some_and(|alu| alu.mask_out == *mask));
        let is_masked = matches!(def.content, Some(Content::Value(value)) if matches!(self.values.definition(value), Definition::Ballot(condition, _)
            if matches!(self.values.definition(condition), Definition::Logic(Binary::And, a, b) if [a, b].contains(&self.root.exec))));
        let only_selects = port.defs.iter().all(|&def| {
            let is_word = |source: &Source| matches!(source, Source::Defs(defs) if defs.contains(&def));
            self.code
                .def(def)
                .uses
                .iter()
                .all(|&user| self.code.op(user).alu().is_some_and(|alu| !alu.sources.iter().any(is_word)))
        });
        mask.len() == port.defs.len() && (is_compared_here || is_masked || only_selects)
    }

    fn add(
        &mut self,
        form: Form,
        sources: SmallVec<[Source; 3]>,
        change: impl FnOnce(&mut Code, &mut Alu),
    ) -> Option<Alu> {
        let (mask_in, scc_in, old, destination, mask_out, scc_out) = Default::default();
        let mut alu =
            Alu { form, sources, mask_in, scc_in, old, destination, mask_out, scc_out, instruction: None, half: None };
        let row = &form.opcode.row;
        let like = if row.is_scalar() { Register::scalar(0) } else { Register::vector(0) };
        alu.destination = self.code.new_defs(like, row.result.map_or(0, Ty::registers));
        alu.scc_out = self.code.new_defs(Register::SCC, (row.writes == Some(Flag::Scc)).into());
        change(self.code, &mut alu);
        self.code.add_op(Op {
            position: self.positions.next()?,
            body: Body::Alu(alu.clone().into()),
            ..self.root.clone()
        });
        Some(alu)
    }

    fn add_step(&mut self, step: &Step, is_flag_read: bool, cut: &Cut, results: &[Results]) -> Option<Results> {
        let (row, target) = (&step.form.opcode.row, self.code.target);
        is_exact(&step.form, self.root.knows_mode).then_some(())?;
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
            false => self.legal_sources(&step.form, &(0..row.sources.len()).map(words).collect::<Option<Vec<_>>>()?)?,
        };
        let flag = row.reads.map_or(Some(Defs::new()), |_| mask(step.flag, results))?;
        let old = match step.old {
            Value::Undefined => Defs::new(),
            old => smallvec![self.in_file(
                word(old, cut, results)?,
                if row.is_scalar() { File::Scalar } else { File::Vector },
                false
            )?],
        };
        let alu = self.add(step.form, sources, |code, alu| {
            *(if row.reads == Some(Flag::Scc) { &mut alu.scc_in } else { &mut alu.mask_in }) = flag;
            alu.old = old;
            let needs_mask = row.writes == Some(Flag::Mask) && (is_flag_read || !target.has(Features::GFX10_UP));
            alu.mask_out = code.new_defs(Register::scalar(0), if needs_mask { target.mask_registers() } else { 0 });
        })?;
        Some(Results { flag: alu.mask_out.iter().chain(&alu.scc_out).copied().collect(), words: alu.destination })
    }

    /// A definition in this file that holds the word already.
    fn holder(&self, word: Word, file: File) -> Option<DefId> {
        let content = match word {
            Word::Def(def) if self.code.def(def).register.file == file => return Some(def),
            Word::Def(def) => self.code.def(def).content?,
            Word::Constant(bits) => Content::Constant(bits),
        };
        let is_at_hand = |&def: &DefId| {
            self.code.def(def).register.file == file && self.code.survives_until(def, self.root.position)
        };
        self.code.holders(content, self.root.position).find(is_at_hand)
    }

    /// The definitions in this file that hold the words, with `None` for each that needs a move.
    fn holders(&self, words: &Words, file: File) -> SmallVec<[Option<DefId>; 2]> {
        let found: SmallVec<[_; 2]> = words.iter().map(|&word| self.holder(word, file)).collect();
        match found[..] {
            [Some(low), Some(high)] if self.code.def(low).register.word(1) == self.code.def(high).register => found,
            [_, _] => words.iter().zip(found).map(|(&word, def)| def.filter(|&def| word == Word::Def(def))).collect(),
            _ => found,
        }
    }

    fn copy(&mut self, word: Word, file: File) -> Option<DefId> {
        let (source, content) = match word {
            Word::Constant(bits) => (Source::Constant(bits.into()), Some(Content::Constant(bits))),
            Word::Def(def) => (Source::Defs(smallvec![def]), self.code.def(def).content),
        };
        let opcode = if file == File::Vector { op::v_mov_b32 } else { op::s_mov_b32 };
        let def = self.add(opcode.form(&self.code.target), smallvec![source], |_, _| {})?.destination[0];
        self.code.change_def(def, |def| def.content = content);
        Some(def)
    }

    fn in_file(&mut self, word: Word, file: File, may_hoist: bool) -> Option<DefId> {
        match (word, file) {
            (Word::Def(def), _) if self.code.def(def).register.file == file => return Some(def),
            (Word::Constant(bits), File::Scalar) if may_hoist => {
                if let Some(register) = self.hoister.register_for(bits, self.root.block) {
                    let (content, known) = (Some(Content::Constant(bits)), KnownBits::exactly(bits));
                    self.code.available.remove(register);
                    return Some(self.code.add_def(Def {
                        content,
                        known,
                        is_live_in: true,
                        is_pinned: true,
                        ..Def::new(register, true)
                    }));
                }
                self.materialised.push(bits);
            }
            _ => {}
        }
        self.copy(word, file)
    }

    /// The operands that an encoding takes, with the fewest moves.
    fn legal_sources(&mut self, form: &Form, sources: &[Words]) -> Option<SmallVec<[Source; 3]>> {
        // Each source is a constant, or lies in one of the files.
        let ways = |words: &Words| {
            let is_vector = |word: &Word| matches!(word, Word::Def(def) if self.code.def(*def).register.is_vector());
            let scalar = (!words.iter().any(is_vector)).then_some(Some(File::Scalar));
            as_constant(words).map(|_| None).into_iter().chain(scalar).chain([Some(File::Vector)]).collect_vec()
        };
        let moves = |files: &Vec<Option<File>>| {
            let lacking = |(words, file): (&Words, &Option<File>)| {
                file.map_or(0, |file| self.holders(words, file).iter().filter(|def| def.is_none()).count())
            };
            sources.iter().zip(files).map(lacking).sum::<usize>()
        };
        let choices = sources.iter().map(ways).multi_cartesian_product().sorted_by_cached_key(moves);
        let files = choices.into_iter().find(|files| is_encodable(form, sources, files, &self.code.target))?;
        let mut place = |words: &Words, file: Option<File>| {
            let Some(file) = file else { return as_constant(words).map(Source::Constant) };
            let held = words.iter().zip(self.holders(words, file));
            held.map(|(&word, def)| def.or_else(|| self.in_file(word, file, words.len() == 1)))
                .collect::<Option<_>>()
                .map(Source::Defs)
        };
        sources.iter().zip(files).map(|(words, file)| place(words, file)).collect()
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

fn as_constant(words: &Words) -> Option<u64> {
    words.iter().try_rfold(
        0,
        |high, word| if let Word::Constant(bits) = word { Some(high << 32 | u64::from(*bits)) } else { None },
    )
}

/// Whether some encoding takes the sources from these files, on registers that are otherwise ideal.
fn is_encodable(form: &Form, sources: &[Words], files: &[Option<File>], target: &Target) -> bool {
    let (row, vcc) = (&form.opcode.row, Register::VCC.spanning(target.mask_registers()));
    let operand = |(words, file): (&Words, &Option<File>)| match *file {
        None => Operand::Constant(as_constant(words).unwrap_or_default()),
        Some(file) => {
            let first = sources.iter().position(|other| other == words).unwrap_or_default();
            Operand::Register(Register { file, index: 2 * first as u16, count: words.len() as u8 })
        }
    };
    let sources: SmallVec<_> = sources.iter().zip(files).map(operand).collect();
    let fresh = |ty: Ty| Register {
        file: if row.is_scalar() { File::Scalar } else { File::Vector },
        index: 8,
        count: ty.registers(),
    };
    let instruction = Instruction {
        form: *form,
        encoding: Encoding::Short,
        destination: if row.is(Traits::TIED) {
            sources.last().and_then(|tied: &Operand| tied.register())
        } else {
            row.result.map(fresh)
        },
        mask_out: (row.writes == Some(Flag::Mask)).then_some(vcc),
        mask_in: (row.reads == Some(Flag::Mask)).then_some(Operand::Register(vcc)),
        sources,
    };
    let commuted = swapped(form).map(|form| {
        let mut other = Instruction { form, ..instruction.clone() };
        other.sources.swap(0, 1);
        other
    });
    commuted.into_iter().chain([instruction]).any(|instruction| instruction.encoded(target).is_ok())
}
