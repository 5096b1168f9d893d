//! Lays out the kernel's arguments, and gives each buffer and each piece of dynamic LDS its address.

use super::dispatch::{Argument, LaunchError};
use crate::memory::slot;
use lanesmith_asm::{Entries, Hidden, KernelMetadata, Key, Value, ValueKind};
use std::ops::Range;

const MAX_BYTES: u64 = 1 << 20;
/// Each buffer takes a slot of the address space.
const MAX_ARGUMENTS: usize = 4000;

pub(crate) struct Buffer<'d> {
    pub argument: usize,
    pub address: u64,
    pub bytes: &'d [u8],
    /// For a buffer of three-element vectors, the bytes of an element. The fourth element is padding.
    padded_element: Option<usize>,
}

impl Buffer<'_> {
    pub fn is_padding(&self, offset: usize) -> bool {
        self.padded_element.is_some_and(|size| offset / size % 4 == 3)
    }
}

#[derive(Default)]
pub(super) struct Segment<'d> {
    pub bytes: Vec<u8>,
    pub buffers: Vec<Buffer<'d>>,
    /// The fixed and the dynamic LDS.
    pub lds_bytes: u64,
    pub hidden: Vec<(Hidden, Range<usize>)>,
    /// Where the hidden arguments start, listed or not.
    pub hidden_start: usize,
}

/// An argument as the metadata lists it.
struct Parameter<'m> {
    kind: ValueKind,
    bytes: Range<usize>,
    type_name: &'m str,
    alignment: u64,
}

impl<'m> Parameter<'m> {
    fn new(entries: &'m Entries) -> Result<Self, LaunchError> {
        let (start, size) = (entries.number(Key::Offset).unwrap_or(0), entries.number(Key::Size).unwrap_or(0));
        let kind = if let Some(Value::Kind(kind)) = entries.get(Key::ValueKind) { *kind } else { ValueKind::ByValue };
        let end = within_limit(start.saturating_add(size))?;
        let alignment = entries.number(Key::PointeeAlign).unwrap_or(1).clamp(1, MAX_BYTES);
        Ok(Self { kind, bytes: start as usize..end, type_name: entries.name(Key::TypeName).unwrap_or(""), alignment })
    }

    /// Without metadata, each argument lies at the next multiple of its size.
    fn natural(argument: &Argument, after: usize) -> Self {
        let (kind, size) = match argument {
            Argument::Value(bytes) => (ValueKind::ByValue, bytes.len()),
            Argument::Buffer(_) => (ValueKind::GlobalBuffer, 8),
            Argument::Local(_) => (ValueKind::DynamicSharedPointer, 4),
        };
        let start = after.next_multiple_of(size.next_power_of_two());
        Self { kind, bytes: start..start + size, type_name: "", alignment: 1 }
    }

    fn describe(&self) -> String {
        let kind = match self.kind {
            ValueKind::ByValue => format!("a value of size {}", self.bytes.len()),
            ValueKind::GlobalBuffer => "a buffer".into(),
            ValueKind::DynamicSharedPointer => "dynamic LDS".into(),
            other => format!("of the kind `{other}`"),
        };
        if self.type_name.is_empty() { kind } else { format!("{kind} ({})", self.type_name) }
    }

    /// The bytes of an element, if the OpenCL type is a vector of three or a pointer to such.
    fn padded_element(&self) -> Option<usize> {
        match self.type_name.trim_end_matches('*').trim_start_matches('u').strip_suffix('3')? {
            "char" => Some(1),
            "short" | "half" => Some(2),
            "int" | "float" => Some(4),
            "long" | "double" => Some(8),
            _ => None,
        }
    }
}

fn within_limit(bytes: u64) -> Result<usize, LaunchError> {
    let too_large = LaunchError::TooLarge { what: "the segment of arguments", bytes, most: MAX_BYTES };
    if bytes > MAX_BYTES { Err(too_large) } else { Ok(bytes as usize) }
}

impl<'d> Segment<'d> {
    pub fn new(
        metadata: Option<&KernelMetadata>,
        arguments: &'d [Argument],
        fixed_lds: u32,
    ) -> Result<Self, LaunchError> {
        let mut segment = Self { lds_bytes: fixed_lds.into(), ..Self::default() };
        let mut parameters = Vec::<Parameter>::new();
        for entries in metadata.into_iter().flat_map(|metadata| &metadata.arguments) {
            match Parameter::new(entries)? {
                Parameter { kind: ValueKind::Hidden(hidden), bytes, .. } => segment.hidden.push((hidden, bytes)),
                explicit => parameters.push(explicit),
            }
        }
        if metadata.is_none_or(|metadata| metadata.arguments.is_empty()) {
            for argument in arguments {
                parameters.push(Parameter::natural(argument, parameters.last().map_or(0, |last| last.bytes.end)));
            }
        }
        // HIP and Triton give the size of dynamic LDS beside the arguments, and not as one.
        let (listed, extra) = arguments.split_at(parameters.len().min(arguments.len()));
        match extra {
            _ if arguments.len() > MAX_ARGUMENTS => {
                return Err(LaunchError::Unsupported(format!("more than {MAX_ARGUMENTS} arguments")));
            }
            [Argument::Local(bytes)] => segment.lds_bytes = segment.lds_bytes.next_multiple_of(16) + u64::from(*bytes),
            [] if listed.len() == parameters.len() => {}
            _ => {
                let wanted = parameters.iter().map(Parameter::describe).collect();
                return Err(LaunchError::ArgumentCount { wanted, given: arguments.len() });
            }
        }
        let explicit_end = parameters.iter().map(|parameter| parameter.bytes.end).max().unwrap_or(0);
        let end = segment.hidden.iter().map(|(_, bytes)| bytes.end).fold(explicit_end, usize::max);
        segment.bytes.resize(within_limit(end as u64)?.next_multiple_of(4), 0);
        segment.hidden_start = explicit_end.next_multiple_of(8);
        for (index, (parameter, argument)) in parameters.iter().zip(listed).enumerate() {
            segment.pass(index, parameter, argument)?;
        }
        Ok(segment)
    }

    fn pass(&mut self, index: usize, parameter: &Parameter, argument: &'d Argument) -> Result<(), LaunchError> {
        let size = parameter.bytes.len();
        let fills =
            |bytes: &[u8]| bytes.len() == size || parameter.padded_element().is_some() && 4 * bytes.len() == 3 * size;
        match (parameter.kind, argument) {
            (ValueKind::ByValue, Argument::Value(bytes) | Argument::Buffer(bytes)) if fills(bytes) => {
                self.set(parameter.bytes.clone(), bytes);
            }
            // A value in place of a buffer is its address, such as a null pointer.
            (ValueKind::GlobalBuffer, Argument::Value(bytes)) if bytes.len() == size => {
                self.set(parameter.bytes.clone(), bytes)
            }
            (ValueKind::GlobalBuffer | ValueKind::ByValue, Argument::Buffer(bytes)) if size == 8 => {
                let (address, padded_element) =
                    (slot::address(slot::FIRST_BUFFER + index as u64), parameter.padded_element());
                self.buffers.push(Buffer { argument: index, address, bytes, padded_element });
                self.set(parameter.bytes.clone(), &address.to_le_bytes());
            }
            (ValueKind::DynamicSharedPointer, Argument::Local(bytes)) => {
                let address = self.lds_bytes.next_multiple_of(parameter.alignment.max(4));
                self.lds_bytes = address + u64::from(*bytes);
                self.set(parameter.bytes.clone(), &address.to_le_bytes());
            }
            (ValueKind::Image | ValueKind::Sampler | ValueKind::Pipe | ValueKind::Queue, _) => {
                return Err(LaunchError::Unsupported(format!("argument {index} is {}", parameter.describe())));
            }
            _ => {
                let given = Parameter::natural(argument, 0).describe();
                return Err(LaunchError::ArgumentKind { index, wanted: parameter.describe(), given });
            }
        }
        Ok(())
    }

    /// Writes as many of the bytes as fit the place.
    pub fn set(&mut self, place: Range<usize>, bytes: &[u8]) {
        self.bytes.resize(self.bytes.len().max(place.end), 0);
        self.bytes[place].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
    }
}
