//! The registers that a kernel must ask for.

use lanesmith_isa::{File, Line, Register, Target};

/// How many registers a program takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(super) vectors: u16,
    pub(super) scalars: u16,
    pub(super) vcc: bool,
}

impl Usage {
    pub fn of(program: &[Line], inputs: &[Register], target: &Target) -> Self {
        let named = program.iter().flat_map(|line| line.statement.registers());
        let registers: Vec<_> = inputs.iter().copied().chain(named).collect();
        let end = |file, limit: u16| {
            let in_file = registers.iter().filter(|register| register.file == file && register.index < limit);
            in_file.map(|register| register.index + u16::from(register.count)).max().unwrap_or(1)
        };
        let vcc = registers.iter().any(|register| register.overlaps(Register::VCC.spanning(2)));
        Self { vectors: end(File::Vector, 256), scalars: end(File::Scalar, target.scalar_registers()), vcc }
    }
}
