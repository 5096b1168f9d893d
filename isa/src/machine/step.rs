//! The effect of each statement on the registers.

use super::memory::{AccessFacts, Memory, NoMemory};
use super::state::Machine;
use crate::{Domain, Fault, Flag, Inputs, Instruction, Line, Outputs, Statement, Traits};
use lanesmith_bits::{Term, Word};

impl<'p> Machine<'p> {
    /// Runs a program without loads or stores until it returns or ends.
    pub fn run(&mut self, program: &[Line]) -> Result<(), Fault> {
        let mut executed = program.iter().take_while(|line| !line.statement.is_exit());
        executed.try_for_each(|line| self.step(line, &mut NoMemory, &[]).map(drop))
    }

    /// Runs one line. A load completes at once, so the caller must check the waits. A store gets `overtakes` as
    /// [`Request::overtakes`](crate::Request::overtakes).
    pub fn step(
        &mut self,
        Line { number, statement }: &Line,
        memory: &mut dyn Memory<'p>,
        overtakes: &[(u32, bool)],
    ) -> Result<AccessFacts, Fault> {
        self.line = *number;
        if let Some(reason) = statement.beyond_one_lane() {
            return Err(Fault::unsupported(*number, reason));
        }
        match statement {
            Statement::Alu(_) | Statement::Dual(_) => {
                let results: Vec<_> =
                    statement.instructions().iter().map(|instruction| self.execute(instruction)).collect();
                for (instruction, (outputs, lane_bits)) in statement.instructions().iter().zip(results) {
                    self.retire(instruction, outputs, &lane_bits)?;
                }
            }
            Statement::Swap(registers, halves) => {
                let span = |index: usize| halves.map_or((0, 32), |halves| (16 * u32::from(halves[index]), 16));
                let parts = [0, 1].map(|index| self.read(registers[index]).field(span(index).0, span(index).1));
                for index in 0..2 {
                    let swapped = self.read(registers[index]).with_field(span(index).0, parts[1 - index]);
                    self.write(registers[index], swapped, &[])?;
                }
            }
            Statement::Transfer(transfer) => return self.transfer(transfer, memory, overtakes),
            Statement::Wave(_) | Statement::Symbolic(_) => unreachable!("it is beyond one lane"),
            Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_) | Statement::Return(_) | Statement::End => {}
        }
        Ok(AccessFacts::default())
    }

    /// The outputs, and for logic on lane masks this lane's bit of each word of the result.
    fn execute(&mut self, instruction: &Instruction) -> (Outputs<Term<'p>>, Vec<Term<'p>>) {
        let (form, row) = (&instruction.form, &instruction.form.opcode.row);
        let mut sources: Vec<_> = instruction
            .sources
            .iter()
            .zip(row.sources)
            .map(|(&operand, ty)| self.words_of(operand, ty.registers()))
            .collect();
        if let Some(addend) = instruction.addend_with_spoilt_top(&self.target) {
            sources[2] =
                sources[2].with_field(32, self.unconstrained(&format!("the overwritten {}", addend.word(1)), 32, true));
        }
        let flag = match (row.reads, instruction.mask_in) {
            (_, Some(mask)) => self.mask_bit(mask),
            (Some(Flag::Scc), _) => self.scc,
            _ => self.pool.truth(false),
        };
        let old = instruction
            .destination
            .filter(|_| form.keeps_destination())
            .map_or(sources[0], |register| self.read(register));
        let words = row.result.filter(|_| row.is(Traits::BITWISE)).map_or(0, |ty| ty.registers());
        let lane_bits = (0..words).map(|offset| {
            let bits = [0, 1, 2].map(|index| self.lane_bit(instruction.sources[index.min(sources.len() - 1)], offset));
            Term::run(form.opcode, Inputs { sources: bits, flag, free: flag, clamp: false, parameter: 0, mode: None })
                .value
        });
        let lane_bits = lane_bits.collect();
        (self.compute(form, &sources, flag, old), lane_bits)
    }

    fn retire(
        &mut self,
        instruction: &Instruction,
        outputs: Outputs<Term<'p>>,
        lane_bits: &[Term<'p>],
    ) -> Result<(), Fault> {
        if let Some(register) = instruction.destination {
            self.write(register, outputs.value, lane_bits)?;
        }
        if let Some(mask) = instruction.mask_out {
            let others = self.unconstrained("the other lanes of the mask", self.target.wave_size(), false);
            self.write(mask, self.wave.ballot(outputs.flag, others), &[outputs.flag; 2])?;
        }
        if instruction.writes_scc() {
            self.scc = outputs.flag;
        }
        Ok(())
    }
}
