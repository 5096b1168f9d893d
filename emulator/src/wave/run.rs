//! Runs a wave for a slice of time.

use super::context::{Use, WaveStatus};
use super::executor::Executor;
use super::lanes::{Lanes, lanes_of};
use super::vector::{OnLanes, Workspace};
use crate::decoded::{Decoded, FastPath, Gathering, ScalarOperation, VectorOperation};
use crate::finding::{Finding, FindingKind};
use lanesmith_bits::Simd;
use lanesmith_isa::{IndexMode, Next, Operand, Register, step, with_suggestion};
use std::{mem, slice};

/// The work that an instruction off the fast paths counts as.
const SLOW_WORK: i64 = 16;

/// How long a wave may run, and what it has done.
#[derive(Default)]
pub(crate) struct Slice {
    /// The wave stops once this is used up.
    pub work_left: i64,
    pub ends_at_access: bool,
    pub has_given_way: bool,
    pub instructions: u64,
    /// The accesses by which it may be waiting for another group.
    pub polls: u32,
}

impl Executor<'_> {
    /// Runs until the wave ends, reaches a barrier or uses up its slice.
    pub fn run(&mut self, slice: &mut Slice, workspace: &mut Workspace) -> Result<(), Finding> {
        let code = &self.machine.program.code;
        while slice.work_left > 0 {
            let index = self.wave.next;
            let Some(decoded) = code.get(index) else {
                return Err(self.finding(FindingKind::BadAccess, "the wave runs past the end of the code", None));
            };
            (self.wave.line, self.wave.next) = (decoded.placed.line, self.wave.next + 1);
            (slice.work_left, slice.instructions) = (slice.work_left - 1, slice.instructions + 1);
            let is_done = if let Some(simd) = self.machine.simd {
                self.try_fast_path(&decoded.fast_path, simd, workspace)
            } else {
                false
            };
            if !is_done {
                slice.work_left -= SLOW_WORK;
                self.run_model(decoded)?;
                if self.wave.status != WaveStatus::Running || mem::take(&mut self.gives_way) {
                    slice.has_given_way = true;
                    break;
                }
            }
            if decoded.is_approximate {
                self.suspicions.approximate.insert(index);
            }
            if decoded.accesses_memory {
                self.suspicions.may_lock |= decoded.is_returning_atomic;
                slice.polls += u32::from(decoded.polls);
                if slice.ends_at_access {
                    break;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn try_fast_path(&mut self, fast_path: &FastPath, simd: Simd, workspace: &mut Workspace) -> bool {
        match fast_path {
            FastPath::None => false,
            FastPath::Idle => true,
            FastPath::Scalar(operation) => self.try_scalar(operation),
            FastPath::Vector(operation) => self.try_vector(slice::from_ref(operation), !0, simd, workspace),
            FastPath::Pair(pair) => self.try_vector(&pair[..], !0, simd, workspace),
            FastPath::Dpp(gathering) => self.try_dpp(gathering, simd, workspace),
            FastPath::Access(access) => self.try_plain_access(access, simd),
        }
    }

    #[inline(always)]
    fn try_scalar(&mut self, operation: &ScalarOperation) -> bool {
        let scalars = &mut self.wave.registers.scalars;
        let (scc, mut undefined) = if operation.reads_scc { scalars.read(Register::SCC) } else { (0, 0) };
        let mut sources = [0; 3];
        for (value, source) in sources.iter_mut().zip(&operation.sources) {
            let (bits, undefined_bits) = match *source {
                Operand::Register(register) => scalars.read(register),
                Operand::Constant(bits) => (bits, 0),
            };
            (*value, undefined) = (bits, undefined | undefined_bits);
        }
        if undefined == 0 {
            let (value, scc) = (operation.function)(sources, scc != 0, operation.parameter);
            operation.destination.into_iter().for_each(|register| scalars.define(register, value));
            if operation.writes_scc {
                scalars.define(Register::SCC, scc.into());
            }
        }
        undefined == 0
    }

    fn try_dpp(&mut self, gathering: &Gathering, simd: Simd, workspace: &mut Workspace) -> bool {
        let Gathering { ref operation, from, spare, ref sources, enabled, fetch } = *gathering;
        let (exec, registers) = (self.wave.exec().0, &mut self.wave.registers);
        registers.reach(operation.vectors);
        let (mut gathered, mut read, mut has_source) = (Lanes::default(), 0, if fetch.fills_zero { !0 } else { 0 });
        for lane in lanes_of(exec & enabled) {
            if let Some(source) = sources[lane].filter(|source| fetch.reads_inactive || exec >> source & 1 != 0) {
                gathered.0[lane] = registers.vectors[from].0[usize::from(source)];
                (read, has_source) = (read | 1 << source, has_source | 1 << lane);
            }
        }
        if registers.shadows[from].lanes & read != 0 {
            return false;
        }
        let saved =
            (mem::replace(&mut registers.vectors[spare], gathered), mem::take(&mut registers.shadows[spare].lanes));
        let is_done = self.try_vector(slice::from_ref(operation), enabled & has_source, simd, workspace);
        (self.wave.registers.vectors[spare], self.wave.registers.shadows[spare].lanes) = saved;
        is_done
    }

    /// Runs the active lanes among `lanes`.
    #[inline(always)]
    fn try_vector(
        &mut self,
        operations: &[VectorOperation],
        lanes: u64,
        simd: Simd,
        workspace: &mut Workspace,
    ) -> bool {
        let ((exec, undefined_exec), line) = (self.wave.exec(), self.wave.line);
        let (registers, target) = (&mut self.wave.registers, &self.wave.target);
        let is_indexing = registers.scalars.values[usize::from(Register::MODE.index)] >> IndexMode::BIT & 1 != 0;
        let is_suited = self.has_default_mode || operations.iter().all(|operation| operation.suits(target.mode));
        if undefined_exec != 0 || is_indexing || !is_suited {
            return false;
        }
        let (exec, has_default_mode) = (exec & lanes, self.has_default_mode);
        match target.wave_size() {
            32 => {
                simd.run(OnLanes::<32> { operations, exec, has_default_mode, line, simd, target, registers, workspace })
            }
            _ => {
                simd.run(OnLanes::<64> { operations, exec, has_default_mode, line, simd, target, registers, workspace })
            }
        }
        true
    }

    #[inline(never)]
    fn run_model(&mut self, decoded: &Decoded) -> Result<(), Finding> {
        let statement = decoded.placed.statement.as_ref().map_err(|error| {
            // The entry after the last instruction of a section has that instruction's line.
            let earlier = self.wave.next.checked_sub(2).map(|index| self.machine.program.code[index].placed.line);
            let kind = if earlier == Some(self.wave.line) { FindingKind::BadAccess } else { FindingKind::Unsupported };
            self.finding(kind, &with_suggestion(error.clone(), &self.wave.target).message, None)
        })?;
        let next = step(statement, self).map_err(|fault| {
            let kind = if fault.unsupported { FindingKind::Unsupported } else { FindingKind::BadAccess };
            let (kind, lane) = self.blame.take().unwrap_or((kind, None));
            self.finding(kind, &fault.reason, lane)
        })?;
        if matches!(next, Next::Branch(choice) | Next::Jump(choice) if choice.undefined != 0) {
            self.suspect_undefined(Use::Control, None);
        }
        match next {
            Next::Continue => {}
            Next::Branch(is_taken) if is_taken.bits() == 0 => {}
            Next::Branch(_) => {
                let missing =
                    || self.finding(FindingKind::Unsupported, "a branch to a label that is not in the file", None);
                self.wave.next = decoded.placed.destination.ok_or_else(missing)?;
            }
            Next::Jump(address) => {
                let reason = || format!("a jump to {:#x}, which is not the address of an instruction", address.bits());
                let stray = || self.finding(FindingKind::BadAccess, &reason(), None);
                self.wave.next = self.machine.program.index_of(address.bits()).ok_or_else(stray)?;
            }
            Next::Barrier { signals, waits } => {
                self.wave.signals += u32::from(signals);
                // Another wave may pass the barrier before this one makes its next access.
                if !waits && self.machine.program.accesses_before_wait(self.wave.next) {
                    (self.wave.is_in_split_barrier, self.gives_way) = (true, true);
                }
                self.wave.status = if waits { WaveStatus::AtBarrier } else { WaveStatus::Running };
            }
            Next::End => self.wave.status = WaveStatus::Ended,
            Next::Trap => return Err(self.finding(FindingKind::Trap, "the wave traps", None)),
        }
        Ok(())
    }

    fn finding(&self, kind: FindingKind, reason: &str, lane: Option<u32>) -> Finding {
        Finding::new(kind, reason, self.wave.line, self.place_of(lane))
    }
}
