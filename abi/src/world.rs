//! The contract of any function, with kernels and memory.

use crate::contract::{Contract, declare_arguments};
use crate::convention::{has_scratch_descriptor, is_callable, target_for};
use crate::dispatch::Dispatch;
use crate::environment::Environment;
use crate::memory::{Addressing, Memory};
use crate::segment::lay_out_arguments;
use lanesmith_bits::{Pool, Role, Term, Word};
use lanesmith_ir::{Convention, Function, Problem, Scalar, Type};
use lanesmith_isa::{Features, Machine, Register, Target, Wave};

const STACK_POINTER: Register = Register::scalar(32);

pub struct World<'p> {
    pub contract: Contract<'p>,
    pub memory: Memory<'p>,
    dispatch: Dispatch<'p>,
}

impl<'p> World<'p> {
    pub fn new(
        pool: &'p Pool,
        function: &Function,
        target: &Target,
        environment: &Environment,
        addressing: Addressing<'p>,
    ) -> Result<Self, Problem> {
        let target = &in_described_mode(target_for(function, target), environment).ok_or_else(|| {
            function.place.unsupported("a kernel descriptor that flushes denormals only on input or only on output")
        })?;
        let mut machine = Machine::new(pool, target, Wave::any(pool, target));
        let (mut memory, mut dispatch) = (Memory::new(pool, addressing), Dispatch::new(pool));
        let mut arguments = declare_arguments(pool, function);
        if function.convention == Convention::Kernel {
            dispatch
                .enter_kernel(function, environment, &mut machine)
                .map_err(|reason| function.place.unsupported(reason))?;
            lay_out_arguments(function, environment, &mut arguments, &mut dispatch, &mut memory)?;
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            if matches!(parameter.ty, Type::Scalar(Scalar::Pointer(_))) && parameter.attributes.by_reference.is_none() {
                memory.promise(function, index, arguments[index][0]);
            }
        }
        let mut contract = Contract::bind(function, machine, arguments, Some((&mut memory, &mut dispatch)))?
            .with_scalars_of_first_lane();
        set_up_scratch(function, environment, &mut contract.machine, &dispatch, &mut memory);
        Ok(Self { contract, memory, dispatch })
    }

    /// The inputs on which something is demanded. Ask after the machine has run: `reads_lane` says
    /// whether a result depends on the number of the lane.
    pub fn defined(&mut self, function: &Function, reads_lane: bool) -> Term<'p> {
        let machine = &mut self.contract.machine;
        let crosses_lanes = machine.wave.involves_first_lane();
        let mut facts = if crosses_lanes || reads_lane {
            self.dispatch.wave_facts(function, machine)
        } else {
            machine.scc.truth(true)
        };
        facts = facts & self.dispatch.facts & !self.contract.undefined;
        if !crosses_lanes {
            return facts;
        }
        let wave = &mut machine.wave;
        facts = facts & wave.in_first_lane(facts);
        // Two lanes that load from one address at once get one value.
        for &(value, address) in self.memory.loaded.iter().rev() {
            if wave.is_read_in_first_lane(value) {
                facts =
                    facts & (!wave.in_first_lane(address).equals(address) | wave.in_first_lane(value).equals(value));
            }
        }
        facts
    }
}

/// The descriptor, not the IR, sets the float mode that a kernel really runs in.
fn in_described_mode(mut target: Target, environment: &Environment) -> Option<Target> {
    if environment.has(".amdhsa_kernel") {
        let flushes = |name, default| {
            [Some(true), None, None, Some(false)]
                .get(environment.field(name).unwrap_or(default) as usize)
                .copied()
                .flatten()
        };
        target.mode.flush_f32 = flushes("float_denorm_mode_32", 0)?;
        target.mode.flush_f16_f64 = flushes("float_denorm_mode_16_64", 3)?;
        if !target.has(Features::GFX12) {
            target.mode.ieee = environment.field("ieee_mode") != Some(0);
            target.mode.dx10_clamp = environment.field("dx10_clamp") != Some(0);
        }
    }
    Some(target)
}

fn set_up_scratch<'p>(
    function: &Function,
    environment: &Environment,
    machine: &mut Machine<'p>,
    dispatch: &Dispatch<'p>,
    memory: &mut Memory<'p>,
) {
    let (scratch, pool) = (&mut memory.scratch, machine.scc.pool());
    scratch.has_flat_scratch = !has_scratch_descriptor(machine.target());
    let mut word = |index| machine.read(Register::scalar(index));
    let given = || (word(1).concat(word(0)), Some([word(2), word(3)]));
    if is_callable(function) {
        scratch.descriptor = (!scratch.has_flat_scratch).then(given);
        scratch.frame = Some(machine.read(STACK_POINTER));
    } else if function.convention == Convention::Kernel {
        scratch.relocated =
            (!dispatch.has_scratch_descriptor).then(|| pool.variable("the scratch address", 64, Role::Leftover));
        let descriptor = scratch.relocated.map_or_else(given, |base| (base, None));
        scratch.descriptor = dispatch.scratch_offset.map(|offset| (descriptor.0 + offset.zext(64), descriptor.1));
        (scratch.frame, scratch.size) = (Some(pool.constant(32, 0)), environment.field("private_segment_fixed_size"));
    }
}
