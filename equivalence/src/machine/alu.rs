//! Registers, lane masks and ALU instructions on values.

use crate::function::Function;
use crate::state::{Layout, State};
use crate::values::{Definition, Step, ValueId, Values, may_keep_destination};
use lanesmith_bits::{Binary, Bv};
use lanesmith_isa::{Domain, Features, Form, Inputs, Instruction, MaskLogic, Operand, Register, SaveExec, Traits};
use smallvec::SmallVec;

/// How many scalar instructions a mask is followed back through.
const MAX_MASK_DEPTH: u32 = 4;

type Words = SmallVec<[ValueId; 2]>;

/// What an ALU instruction writes.
#[derive(Clone, Copy)]
pub(super) struct Computed {
    pub words: [ValueId; 2],
    /// SCC, or the condition of the mask, which fails in each inactive lane.
    pub flag: ValueId,
}

pub struct Machine<'a> {
    pub function: &'a Function<'a>,
    pub layout: &'a Layout,
    pub values: &'a mut Values,
    pub state: &'a mut State,
    /// Sees each value that an instruction gives, and may put an equal one in its place.
    pub sweep: &'a mut dyn FnMut(&Values, ValueId) -> ValueId,
    /// The innermost level of lanes that has stayed since this was last set.
    pub kept_level: usize,
}

/// Whether the form gives its source as it is.
pub fn is_move(form: &Form) -> bool {
    let is_bare = form.sources[0] == Default::default() && form.destination == Default::default();
    form.opcode.row.is(Traits::COPIES) && is_bare && !form.clamp && form.scale == 0
}

impl Machine<'_> {
    pub(super) fn swept(&mut self, value: ValueId) -> ValueId {
        (self.sweep)(self.values, value)
    }

    pub fn read(&mut self, word: Register) -> ValueId {
        match word.overlaps(self.layout.exec) {
            true => self.values.ballot(self.state.exec(self.layout), (word.index - Register::EXEC.index) as u8),
            false => self.state.get(self.layout, word),
        }
    }

    pub(super) fn words(&mut self, operand: Operand, count: u8) -> Words {
        let word = |offset: u8| match operand {
            Operand::Register(register) if register.is_null() => ValueId::ZERO,
            Operand::Register(register) => self.read(register.word(offset)),
            Operand::Constant(bits) => self.values.constant((bits >> (32 * offset)) as u32),
        };
        (0..count).map(word).collect()
    }

    pub(super) fn mask(&mut self, operand: Operand) -> ValueId {
        let words = self.words(operand, self.layout.exec.count);
        self.lane_bit(&words, MAX_MASK_DEPTH)
    }

    /// The lane's bit of some words. They may come from logic on other words that were not known to be masks.
    fn lane_bit(&mut self, words: &[ValueId], depth: u32) -> ValueId {
        let is_result = |id| {
            words.iter().zip(0..).all(|(&word, index)| self.values.definition(word) == Definition::Result(id, index))
        };
        if let Definition::Result(id, 0) = self.values.definition(words[0])
            && depth > 0
            && is_result(id)
            && self.is_mask_logic(&self.values.step(id).form)
        {
            let Step { form, sources, .. } = *self.values.step(id);
            return self.logic_on_masks(&form, &sources, depth - 1);
        }
        let condition = self.values.lane_bit(words);
        self.swept(condition)
    }

    fn is_mask_logic(&self, form: &Form) -> bool {
        let row = &form.opcode.row;
        row.is_scalar()
            && row.is(Traits::BITWISE)
            && row.reads.is_none()
            && row.result.is_some_and(|ty| ty.registers() == self.layout.exec.count)
    }

    pub(super) fn write(&mut self, register: Register, words: &[ValueId]) {
        let (exec, vcc) = (self.layout.exec, Register::VCC.spanning(2));
        if register.is_null() {
            return;
        } else if register.overlaps(vcc) && self.values.target.has(Features::GFX8_9) {
            self.state.set(self.layout, Register::VCCZ, if register == vcc { ValueId::TRUE } else { ValueId::FALSE });
        }
        let mut mask = register.overlaps(exec).then(|| self.words(Operand::Register(exec), exec.count));
        for (word, &value) in register.words().zip(words) {
            match mask.as_mut().filter(|_| word.overlaps(exec)) {
                Some(mask) => mask[usize::from(word.index - exec.index)] = value,
                None => self.state.set(self.layout, word, value),
            }
        }
        if let Some(mask) = mask {
            let lanes = self.lane_bit(&mask, MAX_MASK_DEPTH);
            self.kept_level = self.kept_level.min(self.state.set_exec(self.layout, self.values, lanes));
        }
    }

    pub(super) fn ballot(&mut self, condition: ValueId) -> [ValueId; 2] {
        let high = if self.layout.exec.count == 2 { self.values.ballot(condition, 1) } else { ValueId::ZERO };
        [self.values.ballot(condition, 0), high]
    }

    /// The outputs of an instruction within a lane. No register changes.
    pub(super) fn compute(&mut self, instruction: &Instruction) -> Computed {
        let (form, row) = (instruction.form, &instruction.form.opcode.row);
        let mut sources = [[ValueId::ZERO; 2]; 3];
        for ((words, &operand), ty) in sources.iter_mut().zip(&instruction.sources).zip(row.sources) {
            words[..ty.registers().into()].copy_from_slice(&self.words(operand, ty.registers()));
        }
        if is_move(&form) {
            return Computed { words: sources[0], flag: ValueId::FALSE };
        }
        let is_ballot = |words: &[ValueId; 2]| matches!(self.values.definition(words[0]), Definition::Ballot(..));
        if self.is_mask_logic(&form) && sources.iter().any(is_ballot) {
            let condition = self.logic_on_masks(&form, &sources, MAX_MASK_DEPTH);
            let any = self.values.any_lane(condition);
            return Computed { words: self.ballot(condition), flag: self.swept(any) };
        }
        let flag = match instruction.mask_in {
            Some(mask) => {
                let (condition, lanes) = (self.mask(mask), self.state.lanes(self.layout));
                let simpler = self.values.assuming(condition, &lanes);
                self.swept(simpler)
            }
            None if instruction.reads_scc() => {
                let scc = self.read(Register::SCC);
                self.swept(scc)
            }
            None => ValueId::FALSE,
        };
        let kept = instruction.destination.filter(|_| may_keep_destination(&form));
        let old = kept.map_or(ValueId::ZERO, |register| self.words(Operand::Register(register), 1)[0]);
        let step = Step { form, sources, flag, old, mode: self.unknown_mode().filter(|_| row.involves_floats()) };
        let [low, high, mut flag] = self.values.results(step);
        // Most carries are never read, so a carry is swept only where it is.
        let is_comparison = row.result.is_none();
        if is_comparison {
            flag = self.swept(flag);
        }
        if instruction.is_vector() && row.writes.is_some() {
            flag = self.values.logic(Binary::And, self.state.exec(self.layout), flag);
        }
        let (flag, [low, high]) =
            (if is_comparison { self.swept(flag) } else { flag }, [low, high].map(|word| self.swept(word)));
        Computed { words: [low, high], flag }
    }

    /// The MODE register, unless it holds the ordinary mode that the descriptor gave it.
    pub fn unknown_mode(&self) -> Option<ValueId> {
        let (mode, context) = (self.state.get(self.layout, Register::MODE), &self.function.context);
        let is_initial = self.values.definition(mode) == Definition::Entry(Register::MODE);
        (!is_initial || !context.knows_mode || !context.target.mode.is_ordinary()).then_some(mode)
    }

    fn logic_on_masks(&mut self, form: &Form, sources: &[[ValueId; 2]; 3], depth: u32) -> ValueId {
        let (last, words) = (form.opcode.row.sources.len() - 1, usize::from(self.layout.exec.count));
        let [a, b] = [0, last].map(|index| self.lane_bit(&sources[index][..words], depth));
        let output = |a: u128, b: u128| {
            let (sources, flag) = ([a, b, b].map(|bit| Bv::new(1, bit)), Bv::new(1, 0));
            Bv::run(form.opcode, Inputs { sources, flag, free: flag, clamp: false, parameter: 0, mode: None })
                .value
                .is_set()
        };
        self.tabulated([output(0, 0), output(1, 0), output(0, 1), output(1, 1)], a, b)
    }

    /// The function of two conditions whose value for `a` and `b` is entry `a + 2 * b` of the table.
    fn tabulated(&mut self, table: [bool; 4], a: ValueId, b: ValueId) -> ValueId {
        let values = &mut *self.values;
        let mut is = |condition, wanted: bool| if wanted { condition } else { values.not(condition) };
        let lone = |value: bool| table.iter().position(|&entry| entry == value).unwrap_or_default();
        let (op, a, b) = match (table.iter().filter(|&&entry| entry).count(), lone(true), lone(false)) {
            (1, set, _) => (Binary::And, is(a, set & 1 != 0), is(b, set & 2 != 0)),
            (3, _, clear) => (Binary::Or, is(a, clear & 1 == 0), is(b, clear & 2 == 0)),
            _ => {
                let part = |index: usize, condition| if table[index] == table[0] { ValueId::FALSE } else { condition };
                (Binary::Xor, is(part(1, a), !table[0]), part(2, b))
            }
        };
        let condition = self.values.logic(op, a, b);
        self.swept(condition)
    }

    pub(super) fn retire(&mut self, instruction: &Instruction, computed: Computed) {
        if let Some(register) = instruction.destination {
            self.write(register, &computed.words);
        }
        if let Some(mask) = instruction.mask_out {
            let words = self.ballot(computed.flag);
            self.write(mask, &words);
        }
        if instruction.writes_scc() {
            self.state.set(self.layout, Register::SCC, computed.flag);
        }
    }

    pub(super) fn save_exec(&mut self, save: &SaveExec) {
        let (source, old) = (self.mask(save.from), self.state.exec(self.layout));
        let table =
            [(false, false), (true, false), (false, true), (true, true)].map(|(source, exec)| match save.logic {
                MaskLogic::And => source & exec,
                MaskLogic::Or => source | exec,
                MaskLogic::Xor => source ^ exec,
                MaskLogic::Nand => !(source & exec),
                MaskLogic::Nor => !(source | exec),
                MaskLogic::Xnor => source == exec,
                MaskLogic::AndNotSource => !source & exec,
                MaskLogic::OrNotSource => !source | exec,
                MaskLogic::AndNotExec => source & !exec,
                MaskLogic::OrNotExec => source | !exec,
            });
        let new = self.tabulated(table, source, old);
        for (register, lanes) in [(save.exec, new), (save.to, if save.saves_new { new } else { old })] {
            let words = self.ballot(lanes);
            self.write(register, &words);
        }
        let any = self.values.any_lane(self.state.exec(self.layout));
        self.state.set(self.layout, Register::SCC, any);
    }
}
