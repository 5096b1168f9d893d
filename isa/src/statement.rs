//! The modelled statements of a program.

use crate::{Action, Expression, Instruction, MemoryAccess, Movement, Register, Transfer, Wait, WaveInstruction};

/// An instruction that has no effect on results, though some do harm in the wrong place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    pub kind: HintKind,
    /// The instruction as the reader saw it. Only the printer looks at this.
    pub(crate) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HintKind {
    /// `s_delay_alu`.
    Delay,
    /// `s_clause`, with the number of instructions in the clause.
    Clause(u8),
    CodeEnd,
    Priority,
    /// `s_inst_prefetch`.
    Prefetch,
    PrefetchDistance,
    /// The message `MSG_DEALLOC_VGPRS`.
    ReleaseVectors,
}

/// An instruction whose literal is an expression that only the linker can work out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbolic {
    /// The instruction with an arbitrary literal, which has the right registers and size.
    pub statement: Statement,
    pub operand: Expression,
    /// The text before the operand, of the operand, and after it.
    pub(crate) text: [String; 3],
}

/// One modelled instruction of any kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    #[doc(hidden)]
    Alu(Instruction),
    /// VOPD: both halves read before either writes.
    #[doc(hidden)]
    Dual(Box<[Instruction; 2]>),
    /// `v_swap_b32`, or with the halves to exchange `v_swap_b16`.
    #[doc(hidden)]
    Swap([Register; 2], Option<[u8; 2]>),
    /// A load, a store or a move that a spill needs.
    #[doc(hidden)]
    Transfer(Box<Transfer>),
    /// A branch, work across lanes, or anything else that one lane cannot run.
    #[doc(hidden)]
    Wave(Box<WaveInstruction>),
    #[doc(hidden)]
    Symbolic(Box<Symbolic>),
    #[doc(hidden)]
    Wait(Wait),
    /// `s_nop`, with the wait states that it gives.
    #[doc(hidden)]
    Nop(u8),
    #[doc(hidden)]
    Hint(Hint),
    /// A jump to the address in these registers.
    #[doc(hidden)]
    Return(Register),
    #[doc(hidden)]
    End,
}

#[doc(hidden)]
impl Statement {
    pub fn instructions(&self) -> &[Instruction] {
        match self {
            Statement::Alu(instruction) => std::slice::from_ref(instruction),
            Statement::Dual(pair) => &pair[..],
            _ => &[],
        }
    }

    pub fn symbolic(&self) -> Option<&Symbolic> {
        if let Statement::Symbolic(symbolic) = self { Some(symbolic) } else { None }
    }

    /// Whether it returns or ends the wave.
    pub fn is_exit(&self) -> bool {
        matches!(self, Statement::Return(_) | Statement::End)
    }

    /// Whether it is a wait, a no-op or a hint, and so touches no register.
    pub fn is_idle(&self) -> bool {
        matches!(self, Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_))
    }

    /// Why a model of one lane cannot run it, if it cannot. No such statement reaches the checker or the search.
    pub fn beyond_one_lane(&self) -> Option<String> {
        match self {
            Statement::Symbolic(symbolic) => Some(format!("the operand `{}`", symbolic.text[1])),
            Statement::Wave(wave) => {
                Some(format!("{} (`{}`)", wave.action.describe(), wave.text.split(' ').next().unwrap_or_default()))
            }
            Statement::Transfer(transfer) => match self.access().and_then(MemoryAccess::beyond_one_lane) {
                Some(construct) => {
                    Some(format!("{construct} (`{}`)", transfer.text.split(' ').next().unwrap_or_default()))
                }
                None => first_special(self.registers()),
            },
            _ => first_special(self.instructions().iter().flat_map(|half| half.reads().chain(half.writes()))),
        }
    }

    pub fn action(&self) -> Option<&Action> {
        if let Statement::Wave(wave) = self { Some(&wave.action) } else { None }
    }

    /// Whether it is `v_writelane_b32` of a constant lane.
    pub fn writes_lane(&self) -> bool {
        matches!(self, Statement::Transfer(transfer) if matches!(transfer.movement, Movement::WriteLane { .. }))
    }

    /// The registers that it names as sources.
    pub fn reads(&self) -> Vec<Register> {
        match self {
            Statement::Swap(both, _) => both.to_vec(),
            Statement::Symbolic(symbolic) => symbolic.statement.reads(),
            Statement::Transfer(transfer) => transfer.reads(),
            Statement::Wave(wave) => wave.action.reads(),
            _ => self.instructions().iter().flat_map(Instruction::reads).collect(),
        }
    }

    pub fn writes(&self) -> Vec<Register> {
        match self {
            Statement::Swap(both, _) => both.to_vec(),
            Statement::Symbolic(symbolic) => symbolic.statement.writes(),
            Statement::Transfer(transfer) => transfer.writes(),
            Statement::Wave(wave) => wave.action.writes(),
            _ => self.instructions().iter().flat_map(Instruction::writes).collect(),
        }
    }

    pub fn registers(&self) -> impl Iterator<Item = Register> + use<> {
        self.reads().into_iter().chain(self.writes())
    }

    pub fn access(&self) -> Option<&MemoryAccess> {
        match self {
            Statement::Transfer(transfer) => match &transfer.movement {
                Movement::Memory(access) => Some(access),
                _ => None,
            },
            _ => None,
        }
    }
}

fn first_special(mut registers: impl Iterator<Item = Register>) -> Option<String> {
    registers
        .find(|register| register.is_beyond_one_lane())
        .map(|register| format!("the special register `{register}`"))
}

/// A statement in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Counted from one in its file.
    pub number: u32,
    pub statement: Statement,
}

#[doc(hidden)]
impl Line {
    pub fn numbered(statements: impl IntoIterator<Item = Statement>) -> Vec<Line> {
        statements.into_iter().zip(1..).map(|(statement, number)| Line { number, statement }).collect()
    }
}
