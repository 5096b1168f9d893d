//! The moves between lanes, and the spills of scalars to lanes.

use super::state::{Scalar, Shared, Slot, State, gathered};
use super::tracer::Tracer;
use lanesmith_bits::Word;
use lanesmith_isa::{Fault, Operand, Pattern, Permute, Register};

impl<'p> Tracer<'p, '_, '_> {
    /// It ignores EXEC. Within a loop that some lanes are not in, it leaves the register's lanes arbitrary.
    pub fn write_lane(
        &mut self,
        state: &mut State<'p>,
        to: Register,
        from: Operand,
        lane: Operand,
    ) -> Result<(), Fault> {
        let (slot, word, terms) = (Slot::Register(to), self.word(state, from, 0)?, self.terms);
        let lane = self.read(state, lane, 1, state.here)?.low(self.target.wave_size().ilog2());
        let is_written = self.start.machine.wave.lane.low(lane.width()).equals(lane);
        let cases = match word {
            Shared::Bits(bits) if self.confinement.is_true() => {
                gathered(self.cases(state, slot).iter().map(|&(guard, old)| (guard, is_written.select(bits, old))))
            }
            _ => [(terms.always(), self.arbitrary(slot, 32, false))].into(),
        };
        state.vectors.insert(slot, cases);
        self.written_across.insert(slot);
        match lane.value() {
            Some(lane) => _ = state.scalars.insert(Scalar::Lane(slot, lane.bits() as u8), word),
            None => state.scalars.retain(|place, _| !matches!(place, Scalar::Lane(holder, _) if *holder == slot)),
        }
        Ok(())
    }

    /// Copies one slot to another. With all lanes active, the scalars that were spilled to it come along.
    pub fn copy(&mut self, state: &mut State<'p>, [from, to]: [Slot; 2]) -> Result<(), Fault> {
        let (exec, cases) = (self.exec(state), self.cases(state, from));
        let spilled = state
            .scalars
            .range(Scalar::Lane(from, 0)..=Scalar::Lane(from, u8::MAX))
            .filter(|_| state.here.implies(exec));
        let moved = |(place, word): (&Scalar, &Shared<'p>)| {
            if let Scalar::Lane(_, lane) = *place { Some((Scalar::Lane(to, lane), *word)) } else { None }
        };
        let spilled: Vec<_> = spilled.filter_map(moved).collect();
        self.set_cases(state, to, &cases, exec)?;
        state.scalars.extend(spilled);
        Ok(())
    }

    pub fn read_lane(
        &mut self,
        state: &mut State<'p>,
        to: Register,
        from: Register,
        lane: Operand,
    ) -> Result<(), Fault> {
        let lane = self.read(state, lane, 1, state.here)?.low(self.target.wave_size().ilog2());
        let spilled = lane
            .value()
            .and_then(|lane| state.scalars.get(&Scalar::Lane(Slot::Register(from), lane.bits() as u8)).copied());
        let active = self.active(state);
        let value = self.read(state, Operand::Register(from), 1, active)?;
        let word = spilled.unwrap_or_else(|| Shared::Bits(self.lanes(active).read(value, lane)));
        self.set_scalar(state, to, word)
    }

    pub fn permute(&mut self, state: &mut State<'p>, permute: &Permute) -> Result<(), Fault> {
        let active = self.active(state);
        let value = self.read(state, Operand::Register(permute.from), 1, active)?;
        let (name, operands) = match permute.pattern {
            Pattern::Swizzle(swizzle) => (format!("ds.swizzle {}", swizzle.0), vec![value]),
            Pattern::Addressed { scatters, address, offset, .. } if !permute.fetch.reads_inactive => {
                let address = self.read(state, Operand::Register(address), 1, active)?;
                (
                    if scatters { "ds.permute" } else { "ds.bpermute" }.into(),
                    vec![address + address.of(offset.into()), value],
                )
            }
            _ => return Err(Fault::unsupported(self.line, "this move between lanes")),
        };
        let moved = self.lanes(active).apply(name, &operands, 32, false);
        self.write(state, permute.to, moved)
    }
}
