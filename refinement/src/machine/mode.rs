//! The switch of the denormal mode around the iteration of a float division. It must be undone within its block.

use super::tracer::Tracer;
use lanesmith_isa::{Action, Fault, HardwareField, HardwareRegister, Mode, Statement};

/// The bits of MODE that say which denormals are flushed.
const DENORMALS: u32 = 0xf0;

impl Tracer<'_, '_, '_> {
    /// Follows a write to MODE that changes only whether f32 denormals are flushed. `false` if it is another, or if the
    /// IR has a mode or such a write of its own.
    pub fn switches_denormals(&mut self, field: HardwareField, bits: u64) -> bool {
        let (function, old) = (&self.flow.function, self.target.mode);
        let register = old.register(&self.target) & !field.mask() | (bits as u32) << field.low & field.mask();
        let new = Mode::from_register(register, &self.target);
        let is_switch = field.register == HardwareRegister::Mode
            && field.mask() & !DENORMALS == 0
            && new.is_ordinary()
            && new.flush_f16_f64 == old.flush_f16_f64
            && function.unmodelled_float_mode().is_none()
            && !function.intrinsics().any(|name| name.contains("setreg"));
        self.target.mode.flush_f32 = if is_switch { new.flush_f32 } else { old.flush_f32 };
        is_switch
    }

    /// Fails if the mode is switched at a statement that is followed only in the function's own, or without a
    /// statement at the end of a block.
    pub fn check_mode(&self, statement: Option<&Statement>) -> Result<(), Fault> {
        let is_followed = |statement: &Statement| match statement {
            Statement::Alu(_) | Statement::Dual(_) => {
                statement.instructions().iter().all(|instruction| !instruction.form.opcode.row.is_approximate())
            }
            Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_) => true,
            _ if matches!(statement.action(), Some(Action::SetHardware(..) | Action::SetFloatMode(..))) => true,
            _ => statement.access().is_some_and(|access| access.atomic().is_none()),
        };
        match self.target.mode == self.start.machine.target().mode || statement.is_some_and(is_followed) {
            true => Ok(()),
            false => Err(Fault::unsupported(self.line, "a change of the denormal mode that is not undone before this")),
        }
    }
}
