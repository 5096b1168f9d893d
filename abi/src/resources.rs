//! The registers and the LDS that a kernel's descriptor must give its code.

use crate::Environment;
use crate::dispatch::{Dispatch, most_items};
use lanesmith_asm::{Field, Key};
use lanesmith_ir::Function;
use lanesmith_isa::{Fault, Features, File, Line, Register, Target, Unit};

/// The bytes of LDS that the function's variables were given.
pub fn static_lds_bytes(function: &Function) -> u32 {
    let sizes = function.attribute("amdgpu-lds-size").unwrap_or_default();
    sizes.split(',').next().and_then(|least| least.trim().parse().ok()).unwrap_or(0)
}

/// The work-items of the largest group that the kernel must run in.
pub fn largest_group(function: &Function) -> u32 {
    function
        .required_group_size
        .map_or(u32::MAX, |sizes| sizes.into_iter().fold(1, u32::saturating_mul))
        .min(most_items(function))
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
    environment
        .field(Field::NextFreeVgpr)
        .map(|count| count.min(environment.field(Field::AccumOffset).unwrap_or(count)))
}

/// The first line that names a register of this file at `end` or past it.
fn first_beyond(program: &[Line], file: File, end: u32, target: &Target) -> Option<(u32, Register)> {
    let is_beyond = |register: &Register| {
        let is_numbered =
            register.is_vector() && !register.is_accumulator() || register.index < target.scalar_registers();
        register.file == file && is_numbered && u32::from(register.index) + u32::from(register.count) > end
    };
    program.iter().find_map(|line| Some((line.number, line.statement.registers().find(is_beyond)?)))
}

/// `requested` is the target as the IR asks for it, and `target` as the descriptor sets it up.
pub(crate) fn check_resources(
    function: &Function,
    [requested, target]: [&Target; 2],
    environment: &Environment,
    dispatch: &Dispatch,
    program: &[Line],
) -> Result<(), Fault> {
    let first_line = program.first().map_or(0, |line| line.number);
    check_vectors(function, target, environment, program, first_line)?;
    check_scalars(target, environment, program)?;
    check_lds(function, target, environment, first_line)?;
    let needed = dispatch.enabled_user_sgprs;
    if let Some(descriptor) = environment.descriptor()
        && let Some(count) = descriptor.get(Field::UserSgprCount).filter(|&count| count < needed.into())
    {
        let reason = format!("the descriptor counts {count} user SGPRs, but enables {needed}");
        return Err(Fault::wrong(descriptor.line_of(Field::UserSgprCount), reason));
    }
    let uses_lds = |line: &&Line| line.statement.access().is_some_and(|access| access.unit == Unit::Shared);
    match program.iter().find(uses_lds).filter(|_| target.splits_groups()) {
        // If the IR asks for the mode too, then no code is right, and this code is not to blame.
        Some(line) if requested.splits_groups() => {
            Err(Fault::unsupported(line.number, "LDS with `+tgsplit`, which leaves none"))
        }
        Some(line) => {
            Err(Fault::wrong(line.number, "LDS is used, but the descriptor sets `tg_split`, which leaves none"))
        }
        None => Ok(()),
    }
}

fn check_vectors(
    function: &Function,
    target: &Target,
    environment: &Environment,
    program: &[Line],
    first_line: u32,
) -> Result<(), Fault> {
    let granule = if target.wave_size() == 32 { 8 } else { 4 };
    let allocated =
        declared_vectors(environment).map_or(256, |count| count.clamp(1, 1 << 16).next_multiple_of(granule));
    if let Some((line, register)) = first_beyond(program, File::Vector, allocated, target) {
        return Err(Fault::wrong(
            line,
            format!("{register} lies outside the {allocated} vector registers of the descriptor"),
        ));
    }
    let items =
        environment.listed(Key::MaxFlatWorkgroupSize).unwrap_or(u64::MAX).min(largest_group(function).into()) as u32;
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
    let Some(numbered) = environment.field(Field::NextFreeSgpr).filter(|_| target.has(Features::GFX8_9)) else {
        return Ok(());
    };
    let reserves = |field| environment.field(field) != Some(0);
    let declared = match environment.is_disassembled() {
        true => 0,
        false => extra_scalars(reserves(Field::ReserveVcc), reserves(Field::ReserveFlatScratch), target),
    };
    let names = |special: Register| {
        program.iter().any(|line| line.statement.registers().any(|named| named.overlaps(special.spanning(2))))
    };
    let needed = extra_scalars(names(Register::VCC), names(Register::FLAT_SCRATCH), target);
    let total = target
        .fixed_scalar_allocation()
        .map_or((numbered.min(1 << 16) + u32::from(declared)).max(1).next_multiple_of(8), u32::from);
    let usable = total - u32::from(needed);
    first_beyond(program, File::Scalar, usable, target).map_or(Ok(()), |(line, register)| {
        Err(Fault::wrong(
            line,
            format!("{register} lies outside the {usable} scalar registers that the descriptor leaves"),
        ))
    })
}

fn check_lds(function: &Function, target: &Target, environment: &Environment, first_line: u32) -> Result<(), Fault> {
    let (needed, most) = (u64::from(static_lds_bytes(function)), u64::from(target.lds_bytes()));
    let (field, key) = (Field::GroupSegmentFixedSize, Key::GroupSegmentFixedSize);
    let described = environment
        .descriptor()
        .map(|descriptor| (descriptor.get(field).unwrap_or(0).into(), descriptor.line_of(field)));
    let listed =
        environment.metadata().and_then(|kernel| Some((kernel.entries.number(key)?, kernel.entries.line_of(key))));
    for (given, line) in described.into_iter().chain(listed) {
        if given < needed {
            return Err(Fault::wrong(
                first_line,
                format!("the kernel is given {given} bytes of LDS, and needs {needed}"),
            ));
        } else if given > most {
            return Err(Fault::wrong(
                line,
                format!("the kernel asks for {given} bytes of LDS, and {} has {most}", target.name()),
            ));
        }
    }
    match needed > most {
        true => Err(Fault::unsupported(
            first_line,
            format!("a kernel with {needed} bytes of LDS, where {} has {most}", target.name()),
        )),
        false => Ok(()),
    }
}
