//! Inserts instructions before a root, with the moves that make their operands legal.

use crate::code::{Alu, Body, Code, Content, Def, DefId, Op, OpId, Position, Source, swapped};
use crate::hoist::Hoister;
use itertools::Itertools;
use lanesmith_equivalence::KnownBits;
use lanesmith_isa::{Encoding, File, Flag, Form, Instruction, Operand, Register, Target, Traits, Ty, op};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Word {
    Constant(u32),
    Def(DefId),
}

pub(super) type Words = SmallVec<[Word; 2]>;

pub(super) struct Inserter<'a, 'h> {
    pub code: &'a mut Code,
    hoister: &'a mut Hoister<'h>,
    /// New instructions take all but their position and body from it.
    pub root: Op,
    positions: Box<dyn Iterator<Item = Position>>,
    pub materialised: Vec<u32>,
}

impl<'a, 'h> Inserter<'a, 'h> {
    pub fn new(code: &'a mut Code, hoister: &'a mut Hoister<'h>, root: OpId) -> Self {
        let root = code.op(root).clone();
        Self {
            positions: Box::new(code.positions_before(root.position)),
            code,
            hoister,
            root,
            materialised: Vec::new(),
        }
    }

    pub fn add(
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

    pub fn copy(&mut self, word: Word, file: File) -> Option<DefId> {
        let (source, content) = match word {
            Word::Constant(bits) => (Source::Constant(bits.into()), Some(Content::Constant(bits))),
            Word::Def(def) => (Source::Defs(smallvec![def]), self.code.def(def).content),
        };
        let opcode = if file == File::Vector { op::v_mov_b32 } else { op::s_mov_b32 };
        let def = self.add(opcode.form(&self.code.target), smallvec![source], |_, _| {})?.destination[0];
        self.code.change_def(def, |def| def.content = content);
        Some(def)
    }

    pub fn in_file(&mut self, word: Word, file: File, may_hoist: bool) -> Option<DefId> {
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
    pub fn legal_sources(&mut self, form: &Form, sources: &[Words]) -> Option<SmallVec<[Source; 3]>> {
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
