//! What a kernel's descriptor and metadata must give its code: registers, LDS and arguments.

use crate::dispatch::most_items;
use crate::{Environment, Segment};
use lanesmith_ir::{Convention, Function};
use lanesmith_isa::{Fault, Features, File, Line, Register, Target};

/// The bytes of LDS that the function's variables were given.
pub fn static_lds_bytes(function: &Function) -> u32 {
    let sizes = function.attribute("amdgpu-lds-size").unwrap_or_default();
    sizes.split(',').next().and_then(|least| least.trim().parse().ok()).unwrap_or(0)
}

/// The work-items of the largest group that the kernel must run in.
pub fn largest_group(function: &Function) -> u32 {
    function.required_group_size.map_or(u32::MAX, |sizes| sizes.iter().product()).min(most_items(function))
}

/// The scalar registers that gfx8 and gfx9 keep above the numbered ones: VCC, then XNACK's mask, then flat scratch.
pub fn extra_scalars(has_vcc: bool, has_flat_scratch: bool, target: &Target) -> u16 {
    match target.has(Features::GFX8_9) {
        true if has_flat_scratch || target.has_architected_scratch() => 6,
        true if target.may_replay() => 4,
        _ => 2 * u16::from(has_vcc),
    }
}

/// The vector registers that the descriptor asks for, if it gives a number.
pub fn declared_vectors(environment: &Environment) -> Option<u32> {
    environment.field("next_free_vgpr").map(|count| count.min(environment.field("accum_offset").unwrap_or(count)))
}

/// The first line that names a register of this file at `end` or past it.
fn first_beyond(program: &[Line], file: File, end: u32, target: &Target) -> Option<(u32, Register)> {
    let is_beyond = |register: &Register| {
        let is_numbered = register.is_vector() || register.index < target.scalar_registers();
        register.file == file && is_numbered && u32::from(register.index) + u32::from(register.count) > end
    };
    program.iter().find_map(|line| Some((line.number, line.statement.registers().find(is_beyond)?)))
}

pub fn check_resources(
    function: &Function,
    target: &Target,
    environment: &Environment,
    program: &[Line],
) -> Result<(), Fault> {
    if function.convention != Convention::Kernel {
        return Ok(());
    }
    let first_line = program.first().map_or(0, |line| line.number);
    check_vectors(function, target, environment, program, first_line)?;
    check_scalars(target, environment, program)?;
    shortfall(function, target, environment).map_or(Ok(()), |reason| Err(Fault::wrong(first_line, reason)))
}

fn check_vectors(
    function: &Function,
    target: &Target,
    environment: &Environment,
    program: &[Line],
    first_line: u32,
) -> Result<(), Fault> {
    let granule = if target.wave_size() == 32 { 8 } else { 4 };
    let allocated = declared_vectors(environment).map_or(256, |count| count.max(1).next_multiple_of(granule));
    if let Some((line, register)) = first_beyond(program, File::Vector, allocated, target) {
        return Err(Fault::wrong(
            line,
            format!("{register} lies outside the {allocated} vector registers of the descriptor"),
        ));
    }
    let items = largest_group(function).min(environment.listed("max_flat_workgroup_size").unwrap_or(u32::MAX));
    let most = u32::from(target.vector_registers_for_group(items));
    let too_many = format!("a group of {items} work-items does not fit with more than {most} vector registers each");
    match first_beyond(program, File::Vector, most, target) {
        Some((line, register)) => Err(Fault::wrong(line, format!("{register} is used, but {too_many}"))),
        None if declared_vectors(environment) > Some(most) => {
            Err(Fault::wrong(first_line, format!("the descriptor asks for too much: {too_many}")))
        }
        None => Ok(()),
    }
}

/// From gfx10 on, a wave gets all of them.
fn check_scalars(target: &Target, environment: &Environment, program: &[Line]) -> Result<(), Fault> {
    let Some(numbered) = environment.field("next_free_sgpr").filter(|_| target.has(Features::GFX8_9)) else {
        return Ok(());
    };
    let reserves = |name| environment.field(name) != Some(0);
    let declared = match environment.is_disassembled() {
        true => 0,
        false => extra_scalars(reserves("reserve_vcc"), reserves("reserve_flat_scratch"), target),
    };
    let names = |special: Register| {
        program.iter().any(|line| line.statement.registers().any(|named| named.overlaps(special.spanning(2))))
    };
    let needed = extra_scalars(names(Register::VCC), names(Register::FLAT_SCRATCH), target);
    let total =
        target.fixed_scalar_allocation().map_or((numbered + u32::from(declared)).max(1).next_multiple_of(8), u32::from);
    let usable = total - u32::from(needed);
    first_beyond(program, File::Scalar, usable, target).map_or(Ok(()), |(line, register)| {
        Err(Fault::wrong(
            line,
            format!("{register} lies outside the {usable} scalar registers that the descriptor leaves"),
        ))
    })
}

/// What the descriptor or the metadata gives less of than the IR needs.
fn shortfall(function: &Function, target: &Target, environment: &Environment) -> Option<String> {
    let (lds, segment) = (static_lds_bytes(function), Segment::new(function, environment).ok()?);
    let described = environment.is_described().then(|| environment.field("group_segment_fixed_size").unwrap_or(0));
    if let Some(given) =
        [described, environment.listed("group_segment_fixed_size")].into_iter().flatten().find(|&given| given < lds)
    {
        return Some(format!("the kernel is given {given} bytes of LDS, and needs {lds}"));
    }
    let sizes =
        [environment.field("kernarg_size").filter(|&size| size != 0), environment.listed("kernarg_segment_size")];
    let is_waived = ["amdgpu-no-implicitarg-ptr", "amdgpu-implicitarg-num-bytes"]
        .iter()
        .any(|name| function.attribute(name).is_some());
    let reads_hidden = !is_waived && function.intrinsics().any(|name| name == "amdgcn.implicitarg.ptr");
    let needed = if reads_hidden { segment.implicit + 1 } else { segment.end() };
    if let Some(given) = sizes.into_iter().flatten().find(|&size| u64::from(size) < needed) {
        return Some(format!("the kernel is given {given} bytes of arguments, and needs at least {needed}"));
    }
    if environment.listed("wavefront_size").is_some_and(|size| size != target.wave_size()) {
        return Some("the metadata gives another wave size than the code has".into());
    }
    let is_listed = environment.listed("kernarg_segment_size").is_some();
    function.parameters.iter().zip(&segment.parameters).enumerate().filter(|_| is_listed).find_map(
        |(index, (parameter, span))| {
            let [offset, size] =
                ["offset", "size"].map(|field| environment.listed(&format!("args.{index}.{field}")).map(u64::from));
            (offset != Some(span.start) || size != Some(span.end - span.start))
                .then(|| format!("the metadata does not put %{} at bytes {span:?} of the arguments", parameter.name))
        },
    )
}
