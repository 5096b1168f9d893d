//! Lifts straight-line assembly into a sequence. This is not trusted: the result only gives the search its start.

use itertools::Itertools;
use lanesmith_isa::{Fault, Flag, Instruction, Line, Operand, Register, Statement, Target, Traits};
use lanesmith_patterns::{Sequence, Step, Value};
use std::collections::BTreeMap;

/// Why a window of assembly gives no spec.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WindowError {
    #[error("line {0}: a window may hold only ALU instructions that stay within a lane, and `s_nop`")]
    NotAlu(u32),
    #[error("line {line}: {register} is not a register that a window may use")]
    SpecialRegister { line: u32, register: Register },
    #[error("line {0}: the instruction reads a lane mask or SCC that is not computed in the window")]
    LiveInCondition(u32),
    #[error("line {0}: the instruction reads a lane mask as a number")]
    MaskAsWord(u32),
    #[error("{0} is live-out, and holds a lane mask that is computed in the window")]
    LiveOutMask(Register),
    #[error("SCC is live-out, and is computed in the window")]
    LiveOutScc,
    #[error(transparent)]
    Fault(#[from] Fault),
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Word(Value),
    /// One word of a lane mask, and the registers that hold the whole mask.
    Mask(Value, Register),
}

pub(super) struct Lifted {
    target: Target,
    /// The steps. The outputs are left to the caller.
    pub sequence: Sequence,
    /// The registers that are read before they are written, in the order of the sequence's inputs.
    pub inputs: Vec<Register>,
    written: BTreeMap<Register, Content>,
    /// `None` while SCC holds its value from before the window, and `Undefined` if no sequence can name its value.
    pub scc: Option<Value>,
    line: u32,
}

impl Lifted {
    pub fn new(program: &[Line], target: &Target) -> Result<Self, WindowError> {
        let (sequence, inputs, written) = Default::default();
        let mut lifted = Self { target: *target, sequence, inputs, written, scc: None, line: 0 };
        for Line { number, statement } in program {
            lifted.line = *number;
            match statement {
                Statement::Alu(_) | Statement::Dual(_) => {
                    // Both halves of a VOPD pair read before either writes.
                    let instructions = statement.instructions();
                    let steps: Vec<_> =
                        instructions.iter().map(|instruction| lifted.step(instruction)).try_collect()?;
                    instructions
                        .iter()
                        .zip(steps)
                        .try_for_each(|(instruction, step)| lifted.push(instruction, step))?;
                }
                Statement::Swap([first, second], None) => {
                    let values = [lifted.word(*second)?, lifted.word(*first)?];
                    lifted.written.extend([*first, *second].into_iter().zip(values.map(Content::Word)));
                }
                Statement::Nop(_) => {}
                _ => return Err(WindowError::NotAlu(*number)),
            }
        }
        Ok(lifted)
    }

    /// The registers that the window writes.
    pub fn written(&self) -> impl Iterator<Item = Register> {
        self.written.keys().copied()
    }

    /// The value that a register holds after the window. `None` for a lane mask, or if the window does not use it.
    pub fn value_of(&self, register: Register) -> Option<Value> {
        match self.written.get(&register) {
            Some(Content::Word(value)) => Some(*value),
            Some(Content::Mask(..)) => None,
            None => self.inputs.iter().position(|&input| input == register).map(|index| Value::Input(index as u32)),
        }
    }

    fn check_ordinary(&self, register: Register) -> Result<(), WindowError> {
        let is_ordinary = register.is_vector()
            || register.index < self.target.scalar_registers()
            || register.overlaps(Register::VCC.spanning(2));
        if is_ordinary { Ok(()) } else { Err(WindowError::SpecialRegister { line: self.line, register }) }
    }

    fn word(&mut self, register: Register) -> Result<Value, WindowError> {
        self.check_ordinary(register)?;
        if !self.written.contains_key(&register) && !self.inputs.contains(&register) {
            self.inputs.push(register);
        }
        self.value_of(register).ok_or(WindowError::MaskAsWord(self.line))
    }

    /// The lane mask in an operand, if the window computed it and has overwritten none of it.
    fn mask(&self, operand: Operand) -> Option<Value> {
        let whole = operand.register()?;
        let Content::Mask(value, _) = *self.written.get(&whole.word(0))? else { return None };
        whole.words().all(|word| self.written.get(&word) == Some(&Content::Mask(value, whole))).then_some(value)
    }

    fn step(&mut self, instruction: &Instruction) -> Result<Step, WindowError> {
        let (form, row) = (instruction.form, &instruction.form.opcode.row);
        if row.is(Traits::CROSS_LANE | Traits::SCALAR_RESULT) {
            return Err(WindowError::NotAlu(self.line));
        }
        let masks: Option<Vec<_>> = instruction.sources.iter().map(|&source| self.mask(source)).collect();
        if let Some(masks) = masks.filter(|_| row.is_scalar() && row.is(Traits::BITWISE)) {
            return Ok(Step { on_masks: true, ..Step::new(form, &masks) });
        }
        let mut step = Step::new(form, &[]);
        for (index, &source) in instruction.sources.iter().enumerate() {
            for word in 0..step.source_words(index) {
                step.sources[index][word] = match source {
                    Operand::Constant(bits) => Value::Constant((bits >> (32 * word)) as u32),
                    Operand::Register(register) if register.is_null() => Value::Constant(0),
                    Operand::Register(register) => self.word(register.word(word as u8))?,
                };
            }
        }
        if let Some(destination) = instruction.destination.filter(|_| form.keeps_destination()) {
            step.old = self.word(destination)?;
        }
        if let Some(flag) = row.reads {
            let value = if flag == Flag::Scc { self.scc } else { instruction.mask_in.and_then(|mask| self.mask(mask)) };
            step.flag =
                value.filter(|&value| value != Value::Undefined).ok_or(WindowError::LiveInCondition(self.line))?;
        }
        Ok(step)
    }

    fn push(&mut self, instruction: &Instruction, step: Step) -> Result<(), WindowError> {
        instruction.writes().flat_map(Register::words).try_for_each(|word| self.check_ordinary(word))?;
        let index = self.sequence.steps.len() as u32;
        self.sequence.push(step);
        if let Some(whole) = instruction.destination.filter(|register| !register.is_null()) {
            let content = |word| match step.on_masks {
                true => Content::Mask(Value::Word(index, 0), whole),
                false => Content::Word(Value::Word(index, word)),
            };
            self.written.extend(whole.words().zip((0..).map(content)));
        }
        if let Some(whole) = instruction.mask_out.filter(|register| !register.is_null()) {
            self.written.extend(whole.words().map(|word| (word, Content::Mask(Value::Flag(index), whole))));
        }
        if instruction.writes_scc() {
            // After logic on masks, SCC depends on all lanes.
            self.scc = Some(if step.on_masks { Value::Undefined } else { Value::Flag(index) });
        }
        Ok(())
    }
}
