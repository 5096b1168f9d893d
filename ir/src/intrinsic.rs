//! The names of intrinsics, which end in the types that they are overloaded on.

use crate::types::{Scalar, Type};
use lanesmith_bits::Format;

/// The name without its type suffixes, such as `uadd.sat` for `uadd.sat.v2i16`.
pub fn stem(mut name: &str) -> &str {
    let is_type = |part: &str| {
        let rest = part.trim_start_matches(['i', 'f', 'v', 'p', 'b']);
        (1..=2).contains(&(part.len() - rest.len())) && rest.starts_with(|first: char| first.is_ascii_digit())
    };
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = rest;
    }
    name
}

/// The suffix for a scalar or vector type, such as `.v2i16`.
pub(crate) fn suffix(ty: &Type) -> String {
    let count = if let Type::Vector(count, _) = ty { format!("v{count}") } else { String::new() };
    match ty.scalar() {
        Some(Scalar::Float(Format::Bf16)) => format!(".{count}bf16"),
        Some(Scalar::Float(format)) => format!(".{count}f{}", format.width()),
        Some(Scalar::Pointer(space)) => format!(".{count}p{space}"),
        _ => format!(".{count}i{}", ty.element_width()),
    }
}
