//! The state in which a function starts, for a checker that follows the IR and the code itself.

use crate::contract::{Expected, declare_arguments, expected_in, place_arguments};
use crate::convention::{argument_registers, check_attributes, implicit_argument, result_registers, target_for};
use crate::descriptor::as_described;
use crate::dispatch::{Dispatch, FLAT_SCRATCH_BASE};
use crate::environment::Environment;
use crate::memory::Scratch;
use crate::segment::{Arguments, lay_out_arguments};
use crate::world::{check_launch, scratch_on_entry};
use lanesmith_bits::{Pool, Term, Word};
use lanesmith_ir::{Convention, Element, Function, Problem};
use lanesmith_isa::{Fault, Features, Line, Machine, Register, Target, Wave};

pub struct Start<'p> {
    /// The registers on entry, in the modes that the descriptor sets. Those that hold an id or a pointer of a callable
    /// function are filled once [`intrinsic`](Self::intrinsic) has asked for them.
    pub machine: Machine<'p>,
    /// The scalars of each parameter.
    pub arguments: Vec<Vec<Term<'p>>>,
    /// The argument segment of a kernel.
    pub segment: Option<Arguments<'p>>,
    pub scratch: Scratch<'p>,
    /// The target as the IR asks for it.
    pub requested: Target,
    dispatch: Dispatch<'p>,
}

impl<'p> Start<'p> {
    pub fn new(
        pool: &'p Pool,
        function: &Function,
        target: &Target,
        environment: &Environment,
    ) -> Result<Self, Problem> {
        check_attributes(function)?;
        let requested = target_for(function, &environment.applied_to(function, target));
        let described =
            as_described(requested, environment).map_err(|error| function.place.unsupported(error.to_string()))?;
        let (mut machine, mut dispatch) =
            (Machine::new(pool, &described, Wave::any(pool, &described)), Dispatch::new(pool));
        let (mut arguments, mut segment) = (declare_arguments(pool, function), None);
        if function.convention == Convention::Kernel {
            dispatch.enter_kernel(function, environment, &mut machine)?;
            segment = Some(lay_out_arguments(function, environment, &mut arguments, &mut dispatch)?);
        }
        place_arguments(function, &mut machine, &arguments)?;
        let scratch = scratch_on_entry(function, environment, &mut machine, &dispatch);
        Ok(Self { machine, arguments, segment, scratch, requested, dispatch })
    }

    /// The result of an intrinsic that reads the dispatch, by its name after `llvm.amdgcn.`.
    pub fn intrinsic(&mut self, name: &str, function: &Function) -> Option<Term<'p>> {
        self.dispatch.intrinsic(name, function, &mut self.machine)
    }

    /// Notes a load of the IR, which may read a hidden argument that the metadata must list.
    pub fn note_load(&mut self, address: Term<'p>, size: u64) {
        self.dispatch.loads.push((address, size));
    }

    /// Notes that a callee gets the pointer to the hidden arguments, and so may read any.
    pub fn pass_hidden_arguments(&mut self) {
        self.dispatch.passes_hidden = true;
    }

    /// What a kernel must put in `flat_scratch`. gfx8 has the size there, below the offset in units of 256 bytes.
    pub fn flat_scratch(&mut self) -> Option<Term<'p>> {
        let (given, offset) = (self.dispatch.value(FLAT_SCRATCH_BASE, 64), self.dispatch.scratch_offset?);
        Some(match self.machine.target().has(Features::GFX8) {
            true => (given.low(32) + offset).lshr(offset.of(8)).concat(given.high(32)),
            false => given + offset.zext(64),
        })
    }

    /// A condition that holds in every launch.
    pub fn facts(&self) -> Term<'p> {
        self.dispatch.facts
    }

    /// Fails if a kernel's descriptor or metadata would not launch this code as the IR expects.
    pub fn check_launch(&self, function: &Function, environment: &Environment, program: &[Line]) -> Result<(), Fault> {
        if self.dispatch.is_started_wrongly {
            return Err(Fault::wrong(program.first().map_or(0, |line| line.number), crate::dispatch::STARTED_WRONGLY));
        }
        check_launch(function, [&self.requested, self.machine.target()], environment, &self.dispatch, program)
    }
}

/// The registers that must hold a function's result.
pub fn results_of<'p>(function: &Function, value: &[Element<Term<'p>>]) -> Result<Vec<Expected<'p>>, Problem> {
    Ok(expected_in(result_registers(function)?, value, &function.result, function.result_attributes.extension))
}

/// The registers that must hold the arguments of a call.
pub fn arguments_of<'p>(
    callee: &Function,
    target: &Target,
    values: &[Vec<Element<Term<'p>>>],
) -> Result<Vec<Expected<'p>>, Problem> {
    let parameters = callee.parameters.iter().zip(argument_registers(callee, target)?).zip(values);
    let expected = |((parameter, registers), value): ((&lanesmith_ir::Parameter, _), &Vec<_>)| {
        expected_in(registers, value, &parameter.ty, parameter.attributes.extension)
    };
    Ok(parameters.flat_map(expected).collect())
}

/// The first register in which a callee gets the result of an intrinsic that reads the dispatch, unless it does without.
pub fn implicit_register(callee: &Function, intrinsic: &str) -> Option<Register> {
    implicit_argument(callee, &intrinsic.replace('.', "-")).map(Register::scalar)
}
