//! The calls of the code. A callee keeps the calling convention: it preserves some registers, the inactive lanes of all,
//! and the frame below the stack pointer.

use super::state::{Slot, State};
use super::tracer::Tracer;
use crate::call::{self, IMPLICIT_INPUTS, RETURN_ADDRESS, STACK_POINTER};
use crate::stuck::Stuck;
use itertools::Itertools;
use lanesmith_abi::is_callable;
use lanesmith_bits::Word;
use lanesmith_ir::Function;
use lanesmith_isa::{Fault, Operand, Register, Target};

impl<'p> Tracer<'p, '_, '_> {
    /// Without a `link` it is a tail call, whose callee returns to this function's caller.
    pub fn call(&mut self, state: &mut State<'p>, link: Option<Register>, address: Register) -> Result<(), Stuck> {
        let (flow, target, line) = (self.flow, self.target, self.line);
        let address = self.read(state, Operand::Register(address), 2, state.here)?;
        let returns = link.map_or(is_callable(&flow.function), |link| link == RETURN_ADDRESS);
        let name = self.surroundings.symbol_at(address).filter(|_| returns);
        let callee = call::callees(flow).find(|callee| Some(callee.name.as_str()) == name);
        let callee =
            callee.ok_or_else(|| Fault::unsupported(line, "a call or a jump to no function that the IR calls"))?;
        let implicit = IMPLICIT_INPUTS.iter().filter_map(|name| Some(call::implicit_input(callee, name, &target)?.0));
        let registers = call::explicit_registers(callee, &target)?.into_iter().chain(implicit);
        let operands = self.contents(state, registers.map(|register| (Operand::Register(register), register.count)))?;
        self.check_modes()?;
        let depth = self.check_stack(state, callee)?;
        // A function without a stack may still pass on a pointer into its caller's.
        if is_callable(&flow.function) || self.setting.stack.is_none_or(|stack| stack.is_dynamic || stack.size > 0) {
            self.check_scratch(state, callee)?;
        }
        let writes = self.setting.callees.writes(&callee.name).filter(|_| callee.is_exact_definition());
        let is_lost = |register: &Register| match &writes {
            _ if register.overlaps(RETURN_ADDRESS) => link.is_some(),
            Some(writes) if register.is_vector() || register.index < target.scalar_registers() => {
                writes.contains(register)
            }
            _ => true,
        };
        self.clobber(state, call::lost_in_call(callee, &target).filter(is_lost))?;
        // A callee saves registers on its stack in all lanes.
        let (always, is_above) =
            (self.terms.always(), |slot: &Slot| matches!(*slot, Slot::Frame(offset) if offset >= depth));
        let seen = state.vectors.keys().copied().chain(self.frame.keys().copied().map(Slot::Frame));
        for slot in seen.filter(is_above).unique().collect_vec() {
            self.set_cases(state, slot, &[(always, self.arbitrary(slot, 32, false))], always)?;
        }
        let results = self.clobber(state, call::result_registers(callee)?)?;
        self.opaque(state, call::name(callee), operands, results)
    }

    /// The callee's code relies on the modes that the IR asks for, even where the caller's does not.
    fn check_modes(&self) -> Result<(), Stuck> {
        let modes = |target: &Target| (target.mode, target.is_in_cu_mode(), target.splits_groups());
        let reason = "the callee is entered in another float mode or group mode than the IR asks for";
        match modes(&self.target) == modes(&self.start.requested) {
            true => Ok(()),
            false => Err(Stuck::Unproved(format!("line {}: {reason}", self.line))),
        }
    }

    /// Gives the offset in the frame at which the callee's stack starts.
    fn check_stack(&mut self, state: &State<'p>, callee: &Function) -> Result<i64, Stuck> {
        let unproved = |line, reason: &str| Stuck::Unproved(format!("line {line}: {reason}"));
        let pointer = self.read(state, Operand::Register(STACK_POINTER), 1, state.here)?;
        let depth = self
            .stack_depth(pointer)
            .filter(|depth| *depth >= self.setting.layout.allocas_end().into() && depth % 16 == 0);
        let depth =
            depth.ok_or_else(|| unproved(self.line, "the stack pointer is not an aligned offset in the frame"))?;
        let Some(given) = self.setting.stack else { return Ok(depth) };
        let needed = match self.setting.callees.stack(&callee.name) {
            _ if given.is_dynamic => Some(0),
            stack => stack.filter(|stack| !stack.is_dynamic).map(|stack| stack.size),
        };
        match needed.is_some_and(|needed| depth + i64::from(needed) <= given.size.into()) {
            true => Ok(depth),
            false => Err(unproved(
                self.line,
                &format!("a stack of {} bytes is not shown to hold that of @{}", given.size, callee.name),
            )),
        }
    }

    /// The callee reaches its stack through the descriptor and through flat addresses, both of which a kernel sets up.
    fn check_scratch(&mut self, state: &State<'p>, callee: &Function) -> Result<(), Stuck> {
        let (function, never) = (&self.flow.function, self.terms.pool.truth(false));
        if self.target.has_scratch_descriptor() {
            let words = self.words(state, Operand::Register(Register::scalar(0).spanning(4)), 4, state.here)?;
            let expected = self.start.scratch.expected_descriptor(words[3]);
            let holds =
                expected.map_or(never, |[base, size]| words[1].concat(words[0]).equals(base) & words[2].equals(size));
            self.demand(state, holds, || "s[0:3] holds the descriptor of scratch".into())?;
        }
        let does_without = [function, callee].iter().any(|it| it.attribute("amdgpu-no-flat-scratch-init").is_some());
        let has_flat_stack = !self.target.has_scratch_descriptor() || self.setting.is_hsa && !does_without;
        if !is_callable(function) && !self.target.has_architected_scratch() && has_flat_stack {
            let base = self.read(state, Operand::Register(Register::FLAT_SCRATCH.spanning(2)), 2, state.here)?;
            let holds = self.start.flat_scratch().map_or(never, |expected| base.equals(expected));
            self.demand(state, holds, || "`flat_scratch` holds the address of scratch".into())?;
        }
        Ok(())
    }
}
