//! The registers in which a call passes its arguments, in the order that both sides list them.

use itertools::Itertools;
use lanesmith_abi::{arguments_of, implicit_register, is_preserved};
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::{Effect, Element, Flow, Function, Problem, Type};
use lanesmith_isa::{Features, Register, Target};

/// The intrinsics whose values a callee gets from its caller.
pub(crate) const IMPLICIT_INPUTS: [&str; 10] = [
    "dispatch.ptr",
    "queue.ptr",
    "implicitarg.ptr",
    "dispatch.id",
    "workgroup.id.x",
    "workgroup.id.y",
    "workgroup.id.z",
    "workitem.id.x",
    "workitem.id.y",
    "workitem.id.z",
];

pub(crate) fn callees(flow: &Flow) -> impl Iterator<Item = &Function> {
    (flow.function.parameters.len()..flow.value_count()).filter_map(|index| match flow.step(index).effect {
        Some(Effect::Call(callee)) => Some(&**callee),
        _ => None,
    })
}

pub(crate) fn name(callee: &Function) -> String {
    format!("the call of @{}", callee.name)
}

/// The registers of an implicit input and its lowest bit there, unless the callee does without or reads the hardware's.
pub(crate) fn implicit_input(callee: &Function, intrinsic: &str, target: &Target) -> Option<(Register, u32)> {
    match intrinsic.strip_prefix("workitem.id.") {
        Some(axis) if callee.attribute(&format!("amdgpu-no-workitem-id-{axis}")).is_some() => None,
        Some(axis) => Some((Register::vector(31), 10 * "xyz".find(axis)? as u32)),
        None if intrinsic.starts_with("workgroup") => {
            implicit_register(callee, intrinsic).filter(|_| !target.has(Features::GFX12)).map(|register| (register, 0))
        }
        None => Some((implicit_register(callee, intrinsic)?.spanning(2), 0)),
    }
}

pub(crate) fn blank<'p>(pool: &'p Pool, ty: &Type) -> Vec<Element<lanesmith_bits::Term<'p>>> {
    ty.scalars().iter().map(|scalar| Element::defined(pool.constant(scalar.width(), 0))).collect()
}

pub(crate) fn explicit_registers(callee: &Function, target: &Target) -> Result<Vec<Register>, Problem> {
    let pool = Pool::new(Level::Constant);
    let values = callee.parameters.iter().map(|parameter| blank(&pool, &parameter.ty)).collect_vec();
    Ok(arguments_of(callee, target, &values)?.iter().map(|expected| expected.register).collect())
}

pub(crate) fn result_registers(function: &Function) -> Result<Vec<Register>, Problem> {
    let pool = Pool::new(Level::Constant);
    Ok(lanesmith_abi::results_of(function, &blank(&pool, &function.result))?
        .iter()
        .map(|expected| expected.register)
        .collect())
}

pub(crate) const STACK_POINTER: Register = Register::scalar(32);
pub(crate) const RETURN_ADDRESS: Register = Register::scalar(30).spanning(2);

/// The registers that a call may change, given the function that is called or one with its convention.
pub(crate) fn lost_in_call(callee: &Function, target: &Target) -> impl Iterator<Item = Register> {
    let scalars = (0..target.scalar_registers()).map(Register::scalar).chain([
        Register::VCC.spanning(2),
        Register::M0,
        Register::SCC,
    ]);
    let vectors = (0..Register::FIRST_ACCUMULATOR + 32).map(Register::vector);
    let is_lost = |register: &Register| {
        !is_preserved(callee, target, *register) || register.overlaps(RETURN_ADDRESS) || register.is_accumulator()
    };
    scalars.chain(vectors).filter(is_lost)
}
