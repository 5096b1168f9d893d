//! A hazard that an instruction runs into, with its padding and the evidence for it.

use super::event::Event;
use crate::violation::{Mend, Violation};
use lanesmith_isa::{Counter, Register, Statement, Target, Wait};

/// The most wait states that one `s_nop` gives before gfx12.
const MAX_NOP_STATES: u8 = 16;

pub(super) const LLVM: &str = "LLVM's GCNHazardRecognizer";
pub(super) const MANUAL: &str = "AMD's CDNA manuals, Manually Inserted Wait States";
pub(super) const LLVM_AND_MANUAL: &str =
    "LLVM's GCNHazardRecognizer; AMD's CDNA manuals, Manually Inserted Wait States";
pub(super) const LLVM_AND_MATRIX_TABLE: &str = "LLVM's GCNHazardRecognizer; AMD's CDNA manuals, Dependency Resolution";
pub(super) const LLVM_AND_MESA: &str = "LLVM's GCNHazardRecognizer; Mesa's README-ISA";

/// The evidence that padding is needed, from the weakest up. The backend pads at every level.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    /// llc does not pad, and nothing shows that it should. It is never reported.
    Cautious,
    /// One source asks for it, and another does not. It is an uncertain violation.
    Suspected,
    /// LLVM has a rule for it, and another source waives that. It is an uncertain violation, but stops the checker.
    Disputed,
    /// A certain violation that the checker lets pass.
    Stated,
    Confirmed,
}

impl Need {
    pub fn is_certain(self) -> bool {
        self >= Need::Stated
    }

    pub fn stops_checker(self) -> bool {
        matches!(self, Need::Disputed | Need::Confirmed)
    }

    /// The evidence for a hazard that rests on an instruction which is not known.
    pub fn doubted_if(self, is_doubtful: bool) -> Self {
        if is_doubtful { self.min(Need::Suspected) } else { self }
    }
}

/// The instruction that closes a hazard. Of two that one instruction needs, the greater is inserted first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Padding {
    VectorNop,
    /// A move of a register to itself, where the hardware would drop a `v_nop` too early.
    VectorMove,
    AluWait(Counter),
    States(u8),
    MemoryWait(Counter),
    ClauseBreak,
}

impl Padding {
    /// `None` for a vector instruction.
    pub fn statement(self, target: &Target) -> Option<Statement> {
        Some(match self {
            Padding::VectorNop | Padding::VectorMove => return None,
            Padding::AluWait(counter) => Statement::Wait(Wait::for_alu(&[counter], target)),
            Padding::States(states) => Statement::Nop(states),
            Padding::MemoryWait(counter) => Statement::Wait(Wait::for_memory(&[(counter, 0)], target)),
            Padding::ClauseBreak => Statement::Nop(1),
        })
    }

    fn text(self, later: &Event, target: &Target) -> String {
        match (self, self.statement(target)) {
            (Padding::States(states), _) if states > MAX_NOP_STATES => {
                [MAX_NOP_STATES, states - MAX_NOP_STATES].map(|states| Statement::Nop(states).print(target)).join("\n")
            }
            (_, Some(statement)) => statement.print(target),
            (Padding::VectorMove, _) => {
                format!("v_mov_b32 {0}, {0}", later.reads.first().map_or(Register::vector(0), |source| source.word(0)))
            }
            _ => "v_nop".to_owned(),
        }
    }
}

/// The words in which a rule is reported.
#[derive(PartialEq, Eq)]
pub(super) struct About {
    pub name: &'static str,
    pub source: &'static str,
    /// `{}` stands for the register.
    pub message: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Finding {
    pub about: &'static About,
    pub earlier: u32,
    pub register: Register,
    pub padding: Padding,
    pub need: Need,
}

impl Finding {
    pub fn violation(&self, later: &Event, target: &Target) -> Violation {
        Violation {
            line: later.line,
            earlier: Some(self.earlier),
            message: self.about.message.replace("{}", &self.register.to_string()),
            rule: self.about.name,
            source: self.about.source,
            mend: Some(Mend { instruction: self.padding.text(later, target), before: later.line }),
            is_certain: self.need.is_certain(),
        }
    }
}
