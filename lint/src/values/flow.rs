//! How each instruction changes the values of the registers.

use super::alu::{Operands, Words};
use super::entry::Setting;
use super::registers::{Mark, Origin, Registers, Value};
use lanesmith_asm::{Dataflow, Node, Operation};
use lanesmith_isa::{
    Action, Features, Flow, HardwareRegister, Instruction, MaskLogic, Matrix, Movement, Operand, Pattern, Register,
    Statement, Unnamed,
};
use smallvec::SmallVec;

/// The changes of a block's state after which its values are widened.
const MAX_EXACT_JOINS: u8 = 3;

type Writes = SmallVec<[(Register, Value); 4]>;

#[derive(Clone)]
pub(crate) struct Values<'a> {
    setting: &'a Setting<'a>,
    registers: Registers,
    /// Whether EXEC may differ from that on entry.
    is_masked: bool,
    joins: u8,
}

impl<'a> Values<'a> {
    pub fn on_entry(setting: &'a Setting<'a>) -> Self {
        Self { setting, registers: setting.registers_on_entry(), is_masked: false, joins: 0 }
    }

    /// One word as this line reads it.
    pub fn read(&self, word: Register, line: u32) -> Value {
        if word.is_null() { Value::constant(0) } else { self.registers.get(word).read_at(line, word) }
    }

    pub fn operand(&self, operand: Operand, line: u32) -> Words {
        match operand {
            Operand::Constant(_) if self.setting.linked.contains(&line) => [Value::ANY; 2],
            Operand::Constant(bits) => [bits as u32, (bits >> 32) as u32].map(Value::constant),
            Operand::Register(register) if register.count == 1 || register.is_null() => {
                [self.read(register, line), Value::constant(0)]
            }
            Operand::Register(register) => [0, 1].map(|word| self.read(register.word(word), line)),
        }
    }

    /// Takes in what llc's comments define before the instruction. Doing it twice changes nothing.
    pub fn prepare(&mut self, node: Node) {
        for word in self
            .setting
            .subject
            .comments
            .defined
            .get(&node.line)
            .into_iter()
            .flatten()
            .flat_map(|defined| defined.words())
        {
            self.registers.set(word, Value { stray: 0, origin: None, ..self.registers.get(word) });
        }
    }

    /// The words that the instruction writes by name, with their new values.
    pub fn writes(&self, node: Node) -> Writes {
        let (mut writes, line) = (Writes::new(), node.line);
        let statement = match node.operation {
            Operation::Modelled(statement) => statement,
            Operation::Opaque(opaque) => return unknown(&opaque.writes.registers),
        };
        let moved = |to: Register, from: Register| Writes::from_elem((to, self.read(from, line).without_bounds()), 1);
        match (statement, statement.action()) {
            (Statement::Alu(_) | Statement::Dual(_), _) => {
                statement
                    .instructions()
                    .iter()
                    .for_each(|instruction| self.add_outputs(instruction, line, &mut writes));
            }
            (&Statement::Swap([first, second], None), _) => {
                writes.extend([(first, self.read(second, line)), (second, self.read(first, line))]);
            }
            (Statement::Transfer(transfer), _) if matches!(transfer.movement, Movement::ReadLane { .. }) => {
                return moved(transfer.writes()[0], transfer.reads()[0]);
            }
            (_, Some(Action::Alu(alu))) => {
                self.add_outputs(&alu.instruction, line, &mut writes);
                if alu.dpp.is_some() {
                    writes.iter_mut().for_each(|(_, value)| *value = value.without_bounds());
                }
                let mask = writes.last().map(|&(_, mask)| mask).filter(|_| alu.sets_exec);
                writes.extend(mask.map(|mask| (Register::EXEC, mask)));
            }
            (_, Some(Action::SaveExec(save))) => {
                writes = unknown(&statement.writes());
                writes.push((save.exec.word(0), self.operand(save.from, line)[0].without_bounds()));
            }
            (_, Some(&Action::ReadLane { to, from, .. })) => return moved(to, from),
            (_, Some(Action::Permute(permute))) if !matches!(permute.pattern, Pattern::SwapBlocks { .. }) => {
                return moved(permute.to, permute.from);
            }
            (_, Some(&Action::MoveAccumulator { to, from })) => writes.push((to, self.operand(from, line)[0])),
            (_, Some(Action::Matrix(matrix))) => return self.product(matrix, line),
            (_, Some(&Action::GetHardware(to, field)))
                if field.register == HardwareRegister::Apertures && field.low >= 16 =>
            {
                writes.push((to, Value { mark: Mark::Aperture, ..Value::ANY }));
            }
            _ => return unknown(&statement.writes()),
        }
        writes
    }

    fn add_outputs(&self, instruction: &Instruction, line: u32, writes: &mut Writes) {
        let source = |index: usize| {
            instruction.sources.get(index).map_or([Value::constant(0); 2], |&operand| self.operand(operand, line))
        };
        let flag = match instruction.mask_in {
            // A mask is stray only if none of its words was written.
            Some(Operand::Register(mask)) => mask.words().map(|word| self.read(word, line)).reduce(Value::either),
            _ => instruction.reads_scc().then(|| self.read(Register::SCC, line)),
        };
        let Setting { subject, needs_bounds, .. } = self.setting;
        let operands = Operands {
            instruction,
            target: &subject.target,
            sources: [0, 1, 2].map(source),
            flag: flag.unwrap_or(Value::ANY),
        };
        let old = instruction.destination.map_or(Value::ANY, |destination| self.registers.get(destination));
        let (words, flag) = operands.outputs(old, *needs_bounds);
        let words = words.into_iter().chain(std::iter::repeat(Value::ANY));
        writes.extend(instruction.destination.into_iter().flat_map(Register::words).zip(words));
        let flags = instruction
            .mask_out
            .into_iter()
            .flat_map(Register::words)
            .chain(instruction.writes_scc().then_some(Register::SCC));
        writes.extend(flags.map(|word| (word, flag)));
    }

    /// Each word of a matrix product takes its word of the addend, and something of every word of the factors.
    fn product(&self, matrix: &Matrix, line: u32) -> Writes {
        let whole = |factor: &Register| factor.words().map(|word| self.read(word, line)).reduce(Value::either)?.origin;
        let of_factors = matrix.factors.iter().find_map(whole);
        let word = |(word, offset): (Register, u8)| {
            let added = matrix.addend.register().filter(|addend| offset < addend.count && matrix.half.is_none());
            let origin = of_factors.or(added.and_then(|addend| self.read(addend.word(offset), line).origin));
            (word, origin.map_or(Value::ANY, |_| Value { origin, ..Value::UNWRITTEN }))
        };
        matrix.destination.words().zip(0..).map(word).collect()
    }

    /// For an instruction that may write any register.
    fn forget_all(&mut self) {
        let kept = |value: Value| Value { mark: value.mark, ..Value::ANY };
        let forgotten = |value: Value| if value.mark == Mark::ScratchDescriptor { kept(value) } else { Value::ANY };
        let aperture = self.registers.get(Register::SHARED_BASE.word(1));
        self.registers.change(|&value| value != forgotten(value), forgotten);
        self.registers.set(Register::SHARED_BASE.word(1), aperture);
    }
}

fn unknown(registers: &[Register]) -> Writes {
    registers.iter().flat_map(|register| register.words()).map(|word| (word, Value::ANY)).collect()
}

/// Whether the instruction may write registers that it does not name, or make later ones do so.
fn writes_unnamed(node: Node) -> bool {
    match (node.operation, node.statement().and_then(Statement::action)) {
        _ if *node.flow() == Flow::Call => true,
        (Operation::Opaque(opaque), _) => {
            !opaque.is_exact() || opaque.writes.unnamed.intersects(Unnamed::ANY_VECTOR | Unnamed::ANY_SCALAR)
        }
        (_, Some(Action::MoveRelative(relative))) => relative.to_index.is_some() || relative.swaps,
        (_, action) => matches!(action, Some(Action::SetIndexMode(_))),
    }
}

/// Whether a write to EXEC can only turn lanes off.
fn narrows(node: Node) -> bool {
    match node.statement().and_then(Statement::action) {
        Some(Action::SaveExec(save)) => save.logic == MaskLogic::And,
        Some(Action::Alu(alu)) => alu.sets_exec,
        _ => false,
    }
}

impl Dataflow for Values<'_> {
    fn join(&mut self, other: &Self) -> bool {
        let is_newly_masked = other.is_masked && !std::mem::replace(&mut self.is_masked, true);
        let has_changed = self.registers.join(&other.registers, self.joins >= MAX_EXACT_JOINS);
        self.joins = self.joins.saturating_add(has_changed.into());
        has_changed || is_newly_masked
    }

    fn advance(&mut self, node: Node) {
        self.prepare(node);
        self.joins = 0;
        let mut writes_exec = false;
        for (word, value) in self.writes(node) {
            let is_exec = word.overlaps(Register::EXEC.spanning(2));
            let is_masked = self.is_masked && word.is_vector() && value.unknown != u32::MAX;
            self.registers.set(word, if is_exec { Value::ANY } else { Value { is_masked, ..value } });
            writes_exec |= is_exec;
        }
        if writes_exec && self.is_masked && self.setting.needs_bounds && !narrows(node) {
            self.registers.change(|value| value.is_masked, Value::without_bounds);
        }
        self.is_masked |= writes_exec;
        if writes_unnamed(node) {
            self.forget_all();
        }
        // M0 bounds LDS on gfx8, and a callee need not keep it.
        if *node.flow() == Flow::Call
            && self.setting.may_call_outside
            && self.setting.subject.target.has(Features::GFX8)
        {
            let origin = Some(Origin { line: node.line, register: Register::M0 });
            self.registers.set(Register::M0, Value { origin, mark: Mark::Clobbered, ..Value::UNWRITTEN });
        }
    }
}
