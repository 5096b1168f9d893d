//! The contract of any function, with kernels and memory.

use crate::contract::{Contract, declare_arguments};
use crate::convention::{is_callable, target_for};
use crate::descriptor::as_described;
use crate::dispatch::Dispatch;
use crate::effects::Effects;
use crate::environment::Environment;
use crate::memory::Scratch;
use crate::memory::{Addressing, Memory};
use crate::metadata::check_metadata;
use crate::resources::{check_resources, largest_group};
use crate::segment::{Arguments, lay_out_arguments};
use lanesmith_asm::Field;
use lanesmith_bits::{Pool, Role, Term, Word};
use lanesmith_ir::{Convention, Function, Problem, Scalar, Type};
use lanesmith_isa::{Fault, Line, Machine, Register, Target, Wave};

const STACK_POINTER: Register = Register::scalar(32);

pub struct World<'p> {
    pub contract: Contract<'p>,
    pub memory: Memory<'p>,
    dispatch: Dispatch<'p>,
    /// The target as the IR asks for it, before a descriptor changes its modes.
    requested: Target,
}

impl<'p> World<'p> {
    pub fn new(
        pool: &'p Pool,
        function: &Function,
        target: &Target,
        environment: &Environment,
        addressing: Addressing<'p>,
    ) -> Result<Self, Problem> {
        let target = &target_for(function, &environment.applied_to(function, target));
        let described =
            as_described(*target, environment).map_err(|error| function.place.unsupported(error.to_string()))?;
        let mut machine = Machine::new(pool, target, Wave::any(pool, target));
        let (mut memory, mut dispatch) =
            (Memory::new(pool, addressing, &described, is_callable(function)), Dispatch::new(pool));
        let mut arguments = declare_arguments(pool, function);
        if function.convention == Convention::Kernel {
            dispatch.enter_kernel(function, environment, &mut machine)?;
            let Arguments { pointer, bytes, size } =
                lay_out_arguments(function, environment, &mut arguments, &mut dispatch)?;
            memory.hold_arguments(pointer, bytes, size);
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            if matches!(parameter.ty, Type::Scalar(Scalar::Pointer(_))) && parameter.attributes.by_reference.is_none() {
                memory.promise(function, index, arguments[index][0]);
            }
        }
        let mut contract = Contract::bind(function, machine, arguments, Some((&mut memory, &mut dispatch)))?
            .with_scalars_of_first_lane();
        // The IR has run in the mode that it asks for, and the code runs in the one that it gets.
        contract.machine.retarget(&described);
        memory.scratch = scratch_on_entry(function, environment, &mut contract.machine, &dispatch);
        Ok(Self { contract, memory, dispatch, requested: *target })
    }

    /// The reason, if the processor needs more initialised scalar registers than the kernel asks for.
    pub fn why_started_wrongly(&self) -> Option<&'static str> {
        self.dispatch.is_started_wrongly.then_some(crate::dispatch::STARTED_WRONGLY)
    }

    /// Fails if a kernel's descriptor or metadata would not launch this code as the IR expects.
    pub fn check_launch(&self, function: &Function, environment: &Environment, program: &[Line]) -> Result<(), Fault> {
        check_launch(function, [&self.requested, self.contract.machine.target()], environment, &self.dispatch, program)
    }

    /// The condition under which the IR is defined and the launch is possible. Ask after the machine has run: `reads_lane` says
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
        // In a group of one work-item, this lane is the first.
        for (_, content) in self.contract.inputs.iter().filter(|_| largest_group(function) == 1) {
            facts = facts & wave.in_first_lane(*content).equals(*content);
        }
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

pub(crate) fn check_launch(
    function: &Function,
    [requested, target]: [&Target; 2],
    environment: &Environment,
    dispatch: &Dispatch,
    program: &[Line],
) -> Result<(), Fault> {
    if function.convention != Convention::Kernel {
        return Ok(());
    }

    check_resources(function, [requested, target], environment, dispatch, program)?;
    check_metadata(function, target, environment, dispatch, program.first().map_or(0, |line| line.number))?;
    environment.launch.and_then(|launch| launch.fault.clone()).map_or(Ok(()), Err)
}

pub(crate) fn scratch_on_entry<'p>(
    function: &Function,
    environment: &Environment,
    machine: &mut Machine<'p>,
    dispatch: &Dispatch<'p>,
) -> Scratch<'p> {
    let (mut scratch, pool) = (Scratch::default(), machine.scc.pool());
    let target = *machine.target();
    // Elsewhere a kernel would have to set up flat scratch itself.
    scratch.has_flat_scratch =
        target.has_architected_scratch() || is_callable(function) && !target.has_scratch_descriptor();
    let mut word = |index| machine.read(Register::scalar(index));
    let given = || (word(1).concat(word(0)), Some([word(2), word(3)]));
    if is_callable(function) {
        scratch.descriptor = (!scratch.has_flat_scratch).then(given);
        scratch.frame = Some(machine.read(STACK_POINTER));
    } else if function.convention == Convention::Kernel {
        let switch = if target.has_architected_scratch() {
            Field::EnablePrivateSegment
        } else {
            Field::PrivateSegmentWavefrontOffset
        };
        let size = environment.field(Field::PrivateSegmentFixedSize).filter(|_| environment.field(switch) == Some(1));
        let size = environment.is_described().then_some(size.unwrap_or(0));
        scratch.relocated = (!dispatch.has_scratch_descriptor)
            .then(|| pool.variable("the scratch address", 64, Role::UndefinedContents));
        let descriptor = scratch.relocated.map_or_else(given, |base| (base, None));
        scratch.descriptor = dispatch.scratch_offset.map(|offset| (descriptor.0 + offset.zext(64), descriptor.1));
        (scratch.frame, scratch.size) = (Some(pool.constant(32, 0)), size);
    }
    scratch
}
