//! The contract of a function: its arguments in their registers, and the values that its result registers must hold.

use crate::convention::{argument_registers, check_attributes, is_callable, result_registers, target_for};
use crate::dispatch::Dispatch;
use crate::effects::Effects;
use crate::host::MachineHost;
use crate::layout::{Slot, slots};
use lanesmith_bits::{Pool, Role, Term, Variable, Word};
use lanesmith_ir::{Convention, Element, Extension, Function, Parameter, Problem, Scalar, Type};
use lanesmith_isa::{Machine, Register, Target, Wave};

/// Bits that a result register must hold unless they are poison.
#[derive(Clone, Copy)]
pub struct Field<'p> {
    pub low: u32,
    pub value: Element<Term<'p>>,
    /// The index of the result's scalar that these bits belong to.
    pub scalar: usize,
}

/// A result register. Its bits outside the fields may hold anything.
#[derive(Clone)]
pub struct Expected<'p> {
    pub register: Register,
    pub fields: Vec<Field<'p>>,
}

pub struct Contract<'p> {
    /// The machine on entry, in the function's float mode.
    pub machine: Machine<'p>,
    /// The registers that hold arguments, with their contents.
    pub inputs: Vec<(Register, Term<'p>)>,
    pub results: Vec<Expected<'p>>,
    /// The elements of each of [`Function::values`].
    pub values: Vec<Vec<Element<Term<'p>>>>,
    /// True for the inputs on which the IR has undefined behaviour.
    pub undefined: Term<'p>,
    /// Why other results may be right too, in which case a mismatch refutes nothing.
    pub open_ended: Option<String>,
}

/// The scalars of each parameter.
pub(crate) fn declare_arguments<'p>(pool: &'p Pool, function: &Function) -> Vec<Vec<Term<'p>>> {
    let declare = |parameter: &Parameter| {
        let scalars = parameter.ty.scalars();
        let per_lane = !parameter.attributes.inreg && function.convention != Convention::Kernel;
        let declare = |(index, scalar): (usize, &Scalar)| {
            let suffix = if scalars.len() == 1 { String::new() } else { format!("[{index}]") };
            pool.declare(
                Variable { name: format!("%{}{suffix}", parameter.name), role: Role::Input, per_lane },
                scalar.width(),
            )
        };
        scalars.iter().enumerate().map(declare).collect()
    };
    function.parameters.iter().map(declare).collect()
}

impl<'p> Contract<'p> {
    /// The contract of a function that uses only registers. [`World`](crate::World) also takes kernels and memory.
    pub fn new(pool: &'p Pool, function: &Function, target: &Target) -> Result<Self, Problem> {
        if function.convention == Convention::Kernel {
            return Err(function.place.unsupported("a kernel"));
        }
        let target = &target_for(function, target);
        let machine = Machine::new(pool, target, Wave::any(pool, target));
        Self::bind(function, machine, declare_arguments(pool, function), None).map(Self::with_scalars_of_first_lane)
    }

    /// The terms as they are when this lane is the first active one.
    pub fn as_first_lane(&self, terms: &[Term<'p>]) -> Vec<Term<'p>> {
        let mut wave = self.machine.wave.clone();
        let mut arguments = Term::variables(&self.inputs.iter().map(|(_, content)| *content).collect::<Vec<_>>());
        arguments.retain(|&argument| wave.is_read_in_first_lane(argument));
        if arguments.is_empty() {
            return terms.to_vec();
        }
        Term::substitute(
            terms,
            &arguments.into_iter().map(|argument| (wave.in_first_lane(argument), argument)).collect(),
        )
    }

    pub(crate) fn bind(
        function: &Function,
        mut machine: Machine<'p>,
        arguments: Vec<Vec<Term<'p>>>,
        world: Option<(&mut dyn Effects<'p>, &mut Dispatch<'p>)>,
    ) -> Result<Self, Problem> {
        check_attributes(function)?;
        let (pool, inputs) = (machine.scc.pool(), place_arguments(function, &mut machine, &arguments)?);
        let world = world.map(|(effects, dispatch)| (effects as &mut dyn Effects<'p>, dispatch));
        let outcome =
            function.evaluate(pool, &arguments, &mut MachineHost { function, machine: &mut machine, world })?;
        let (ty, extension) = (&function.result, function.result_attributes.extension);
        let results = expected_in(result_registers(function)?, &outcome.result, ty, extension);
        Ok(Self {
            machine,
            inputs,
            results,
            values: outcome.values,
            undefined: outcome.undefined,
            open_ended: outcome.open_ended,
        })
    }

    /// A scalar register can hold the value of only one lane.
    pub(crate) fn with_scalars_of_first_lane(mut self) -> Self {
        let (wave, undefined) = (&mut self.machine.wave, self.undefined);
        let scalars = self.results.iter_mut().filter(|result| !result.register.is_vector());
        for Field { value, .. } in
            scalars.flat_map(|result| &mut result.fields).filter(|field| reads_lanes(field.value.bits))
        {
            *value = Element { bits: wave.in_first_lane(value.bits), poison: wave.in_first_lane(value.poison) };
            self.undefined = self.undefined | wave.in_first_lane(undefined);
        }
        self
    }
}

/// Gives the registers that were filled, with their contents.
pub(crate) fn place_arguments<'p>(
    function: &Function,
    machine: &mut Machine<'p>,
    arguments: &[Vec<Term<'p>>],
) -> Result<Vec<(Register, Term<'p>)>, Problem> {
    let (pool, mut inputs) = (machine.scc.pool(), Vec::new());
    let registers = argument_registers(function, machine.target())?;
    for ((parameter, registers), values) in function.parameters.iter().zip(registers).zip(arguments) {
        let per_lane = !parameter.attributes.inreg;
        // Nothing extends the arguments of a shader.
        let extension = if is_callable(function) { parameter.attributes.extension } else { Extension::None };
        for (slot, register) in slots(&parameter.ty).iter().zip(registers) {
            let elements: Vec<_> = values.iter().copied().map(Element::defined).collect();
            let parts = fields(slot, &elements, &parameter.ty, extension).into_iter().map(|field| field.value.bits);
            let defined = parts.reduce(|low, high| high.concat(low)).expect("a slot is not empty");
            let upper_bits =
                Variable { name: format!("the upper bits of {register}"), role: Role::UndefinedContents, per_lane };
            let content = match 32 - defined.width() {
                0 => defined,
                upper => pool.declare(upper_bits, upper).concat(defined),
            };
            machine.set(register, content);
            inputs.push((register, content));
        }
    }
    Ok(inputs)
}

pub(crate) fn expected_in<'p>(
    registers: Vec<Register>,
    value: &[Element<Term<'p>>],
    ty: &Type,
    extension: Extension,
) -> Vec<Expected<'p>> {
    let expected = |(slot, register)| Expected { register, fields: fields(slot, value, ty, extension) };
    slots(ty).iter().zip(registers).map(expected).collect()
}

fn reads_lanes(term: Term) -> bool {
    Term::variables(&[term]).iter().any(|variable| variable.is_per_lane() && !variable.has_role(Role::Choice))
}

fn fields<'p>(slot: &Slot, value: &[Element<Term<'p>>], ty: &Type, extension: Extension) -> Vec<Field<'p>> {
    let extends = extension != Extension::None && matches!(ty, Type::Scalar(Scalar::Int(_)));
    let field = |piece: &crate::layout::Piece| {
        let Element { bits, poison } = value[piece.scalar];
        let bits = bits.field(piece.from, piece.width);
        let bits = if extends { bits.extend(32, extension == Extension::Sign) } else { bits };
        Field { low: piece.at, value: Element { bits, poison }, scalar: piece.scalar }
    };
    slot.pieces.iter().map(field).collect()
}
