//! The segment of memory that holds the arguments of a kernel.

use crate::dispatch::Dispatch;
use crate::environment::{Environment, System};
use lanesmith_bits::{Role, Term, Word};
use lanesmith_ir::{Element, Extension, Function, Problem, Scalar, Type, to_bytes};
use std::ops::Range;

/// The offset of the first argument if the triple names no system.
const UNNAMED_SYSTEM_OFFSET: u64 = 36;
const MAX_BYTES: u64 = 1 << 20;

pub struct Segment {
    /// The bytes of each parameter.
    pub parameters: Vec<Range<u64>>,
    /// The offset of the hidden arguments, which the runtime adds.
    pub implicit: u64,
    /// The largest alignment of a parameter.
    pub alignment: u64,
}

impl Segment {
    pub fn new(function: &Function, environment: &Environment) -> Result<Self, Problem> {
        let system = environment.system(function);
        let start = if system == System::Unnamed { UNNAMED_SYSTEM_OFFSET } else { 0 };
        let (mut parameters, mut end, mut largest) = (Vec::new(), 0u64, 1);
        for parameter in &function.parameters {
            let by_reference = parameter.attributes.by_reference.as_ref();
            let ty = by_reference.unwrap_or(&parameter.ty);
            let alignment = by_reference.and(parameter.attributes.alignment).unwrap_or(ty.alignment());
            let offset = end.next_multiple_of(alignment);
            (end, largest) = (offset.saturating_add(ty.size()), largest.max(alignment));
            if end > MAX_BYTES || by_reference.is_some() && parameter.ty != Type::Scalar(Scalar::Pointer(4)) {
                return Err(function.place.unsupported(format!("the kernel argument %{}", parameter.name)));
            }
            parameters.push(start + offset..start + end);
        }
        let implicit = start + end.next_multiple_of(if system == System::Hsa { 8 } else { 4 });
        Ok(Self { parameters, implicit, alignment: largest })
    }

    /// The offset at which the last parameter ends.
    pub fn end(&self) -> u64 {
        self.parameters.last().map_or(self.implicit, |last| last.end)
    }
}

/// The explicit arguments of a kernel, by their offsets from `pointer`, in a segment of `size` bytes.
pub struct Arguments<'p> {
    pub pointer: Term<'p>,
    pub bytes: Vec<(i64, Term<'p>)>,
    pub size: u64,
}

/// Puts the arguments in the segment, and makes each `byref` one a pointer into it.
pub(crate) fn lay_out_arguments<'p>(
    function: &Function,
    environment: &Environment,
    arguments: &mut [Vec<Term<'p>>],
    dispatch: &mut Dispatch<'p>,
) -> Result<Arguments<'p>, Problem> {
    let segment = Segment::new(function, environment)?;
    let (pointer, mut bytes) = (dispatch.value("kernarg.segment.ptr", 64), Vec::new());
    for ((parameter, scalars), span) in function.parameters.iter().zip(arguments).zip(&segment.parameters) {
        if parameter.attributes.by_reference.is_some() {
            *scalars = vec![pointer + pointer.of(span.start.into())];
            continue;
        }
        let mut rest = scalars.iter().copied().map(Element::defined);
        for (inner, member) in parameter.ty.members() {
            for (at, byte) in
                (span.start + inner..).zip(to_bytes(&rest.by_ref().take(member.count()).collect::<Vec<_>>()))
            {
                // llc masks the padding of a narrow integer and takes that of a wide one as zero. No source says who is right.
                let role = if member.scalar().map_or(0, Scalar::width) > 32 {
                    Role::Unconstrained
                } else {
                    Role::UndefinedContents
                };
                let padding =
                    |width| pointer.pool().variable(format!("the padding of argument byte {at}"), width, role);
                let byte = match (8 - byte.bits.width(), parameter.attributes.extension) {
                    (spare @ 1.., Extension::None) => padding(spare).concat(byte.bits),
                    (_, extension) => byte.bits.extend(8, extension == Extension::Sign),
                };
                bytes.push((at as i64, byte));
            }
        }
    }
    dispatch.define("implicitarg.ptr", pointer + pointer.of(segment.implicit.into()));
    dispatch.facts = dispatch.facts & pointer.low(4).is_zero();
    Ok(Arguments { pointer, bytes, size: segment.end() })
}
