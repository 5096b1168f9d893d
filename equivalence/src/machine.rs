//! Runs one instruction on values.

use crate::footprint::{Footprint, Role};
use crate::function::Function;
use crate::state::{Layout, State, leaf};
use crate::values::{Definition, KnownBits, Step, ValueId, Values, may_keep_destination};
use lanesmith_asm::Node;
use lanesmith_bits::{Binary, Bv};
use lanesmith_isa::{
    AccessKind, Action, Condition, Domain, Features, Form, Inputs, Instruction, MaskLogic, Operand, Register, SaveExec,
    Statement, Traits,
};
use smallvec::SmallVec;
use std::fmt::Write;

/// How many scalar instructions a mask is followed back through.
const MAX_MASK_DEPTH: u32 = 4;

type Words = SmallVec<[ValueId; 2]>;

/// What an ALU instruction writes.
#[derive(Clone, Copy)]
pub struct Computed {
    /// Absent for a move, and for logic on lane masks.
    pub step: Option<Step>,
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
    fn swept(&mut self, value: ValueId) -> ValueId {
        (self.sweep)(self.values, value)
    }

    pub fn read(&mut self, word: Register) -> ValueId {
        match word.overlaps(self.layout.exec) {
            true => self.values.ballot(self.state.exec(self.layout), (word.index - Register::EXEC.index) as u8),
            false => self.state.get(self.layout, word),
        }
    }

    fn words(&mut self, operand: Operand, count: u8) -> Words {
        let word = |offset: u8| match operand {
            Operand::Register(register) if register.is_null() => ValueId::ZERO,
            Operand::Register(register) => self.read(register.word(offset)),
            Operand::Constant(bits) => self.values.constant((bits >> (32 * offset)) as u32),
        };
        (0..count).map(word).collect()
    }

    fn mask(&mut self, operand: Operand) -> ValueId {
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

    fn write(&mut self, register: Register, words: &[ValueId]) {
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

    fn ballot(&mut self, condition: ValueId) -> [ValueId; 2] {
        let high = if self.layout.exec.count == 2 { self.values.ballot(condition, 1) } else { ValueId::ZERO };
        [self.values.ballot(condition, 0), high]
    }

    /// The outputs of an instruction of [`Role::Alu`]. No register changes.
    pub fn compute(&mut self, instruction: &Instruction) -> Computed {
        let (form, row) = (instruction.form, &instruction.form.opcode.row);
        let mut sources = [[ValueId::ZERO; 2]; 3];
        for ((words, &operand), ty) in sources.iter_mut().zip(&instruction.sources).zip(row.sources) {
            words[..ty.registers().into()].copy_from_slice(&self.words(operand, ty.registers()));
        }
        if is_move(&form) {
            return Computed { step: None, words: sources[0], flag: ValueId::FALSE };
        }
        let is_ballot = |words: &[ValueId; 2]| matches!(self.values.definition(words[0]), Definition::Ballot(..));
        if self.is_mask_logic(&form) && sources.iter().any(is_ballot) {
            let condition = self.logic_on_masks(&form, &sources, MAX_MASK_DEPTH);
            let any = self.values.any_lane(condition);
            return Computed { step: None, words: self.ballot(condition), flag: self.swept(any) };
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
        Computed { step: Some(step), words: [low, high], flag }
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

    pub fn retire(&mut self, instruction: &Instruction, computed: Computed) {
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

    fn save_exec(&mut self, save: &SaveExec) {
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

    /// Runs an instruction that is neither an event nor a branch.
    pub fn execute(&mut self, node: &Node, footprint: &Footprint) {
        let Some(statement) = node.statement() else { return };
        match (footprint.role, statement, statement.action()) {
            (Role::Function, ..) => self.apply(node, footprint),
            (Role::Alu, _, Some(Action::SaveExec(save))) => self.save_exec(save),
            (Role::Alu, _, Some(&Action::MoveAccumulator { to, from })) => {
                let words = self.words(from, to.count);
                self.write(to, &words);
            }
            (Role::Alu, _, Some(Action::Alu(alu))) => {
                let computed = self.compute(&alu.instruction);
                self.retire(&alu.instruction, computed);
                if alu.sets_exec {
                    let words = self.ballot(computed.flag);
                    self.write(self.layout.exec, &words);
                }
            }
            (Role::Alu, &Statement::Swap([a, b], _), _) => {
                let (first, second) = (self.read(a), self.read(b));
                self.write(a, &[second]);
                self.write(b, &[first]);
            }
            (Role::Alu, ..) => {
                let halves = statement.instructions();
                let computed: SmallVec<[_; 2]> = halves.iter().map(|half| self.compute(half)).collect();
                halves.iter().zip(computed).for_each(|(half, computed)| self.retire(half, computed));
            }
            _ => {}
        }
    }

    fn read_for(&mut self, word: Register, footprint: &Footprint) -> ValueId {
        match word.is_vector() && footprint.crosses_lanes {
            true => self.state.in_all_lanes(self.layout, self.values, word),
            false => self.read(word),
        }
    }

    /// Each word that an instruction reads, with its value and its demanded bits.
    pub(crate) fn operands(&mut self, footprint: &Footprint) -> Vec<(Register, ValueId, u32)> {
        let (layout, mut operands) = (self.layout, Vec::new());
        for (index, register) in footprint.reads.iter().enumerate() {
            let demanded = footprint.narrow.filter(|&(data, _)| data == index).map_or(u32::MAX, |(_, bits)| bits);
            operands.extend(register.words().map(|word| (word, self.read_for(word, footprint), demanded)));
        }
        let all = layout.scalars.iter().chain(&layout.vectors).filter(|_| footprint.is_unbounded);
        for &word in all.filter(|&&word| word != Register::VCCZ).chain([&Register::MODE]) {
            operands.push((word, self.read_for(word, footprint), u32::MAX));
        }
        operands.push((Register::EXEC, self.state.exec(layout), u32::MAX));
        operands
    }

    fn give_results(&mut self, footprint: &Footprint, known: KnownBits, define: impl Fn(u16) -> Definition) {
        let mut count = 0;
        let mut results: Vec<(Register, Vec<_>)> = Vec::new();
        for &register in &footprint.writes {
            let result = |word| {
                count += 1;
                let value = leaf(self.values, word, define(count - 1), known);
                self.swept(value)
            };
            results.push((register, register.words().map(result).collect()));
        }
        // A vector register is written under the old EXEC.
        results.sort_by_key(|(register, _)| !register.is_vector());
        for (register, words) in results {
            match register.is_vector() && footprint.crosses_lanes {
                true => register
                    .words()
                    .zip(words)
                    .for_each(|(word, value)| self.state.set_in_all_lanes(self.layout, word, value)),
                false => self.write(register, &words),
            }
        }
    }

    fn apply(&mut self, node: &Node, footprint: &Footprint) {
        let mut skeleton = self.function.line(node.line).skeleton();
        // The result may depend on how a destination overlaps a source.
        for ((output, write), (input, read)) in
            itertools::iproduct!(footprint.writes.iter().enumerate(), footprint.reads.iter().enumerate())
        {
            if write.overlaps(*read) && (write.count > 1 || read.count > 1) {
                _ = write!(skeleton, " {output}:{input}:{}", write.index.wrapping_sub(read.index));
            }
        }
        let operands = self.operands(footprint).into_iter().map(|(_, value, _)| value).collect();
        let call = self.values.call_number((skeleton, operands));
        self.give_results(footprint, KnownBits::default(), |word| Definition::Applied { call, word });
    }

    /// Writes the results of an event. `event` is the index of its node in the old function.
    pub fn complete(&mut self, node: &Node, footprint: &Footprint, event: usize) {
        let define = |word| Definition::Loaded { node: event as u32, word };
        if footprint.is_unbounded {
            let number = |register: Register| register.index + u16::from(register.is_vector()) * Register::MAX_INDEX;
            *self.state = State::of_leaves(self.layout, self.values, |register| define(number(register)));
            self.kept_level = 0;
            return;
        }
        let access = node.statement().and_then(Statement::access);
        let narrow =
            access.filter(|access| access.kind == AccessKind::Plain && !access.signed && access.half.is_none());
        let zeros = narrow.map_or(0, |access| u32::MAX.unbounded_shl(8 * access.size));
        self.give_results(footprint, KnownBits { ones: 0, zeros }, define);
    }

    /// The condition under which a branch is taken.
    pub(crate) fn branch_condition(&mut self, node: &Node) -> ValueId {
        let Some(&Action::Branch(condition @ (Condition::Zero(register) | Condition::NonZero(register)))) =
            node.statement().and_then(Statement::action)
        else {
            unreachable!("the outline takes no other conditional branch")
        };
        let is_set = match register {
            Register::SCC => self.read(register),
            _ => {
                let lanes = self.mask(Operand::Register(register));
                self.values.any_lane(lanes)
            }
        };
        if matches!(condition, Condition::Zero(_)) { self.values.not(is_set) } else { is_set }
    }
}
