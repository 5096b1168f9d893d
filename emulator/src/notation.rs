//! Reads the arguments of `--arg`, and prints the elements of a buffer.

use crate::launch::Argument;
use lanesmith_bits::{Bv, Format, Word, ones};
use std::fmt;

/// For all the buffers of a dispatch together. A run needs about five times as much.
pub const MAX_BUFFER_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Integer { width: u32, signed: bool },
    Float(Format),
}

/// An argument, with the type in which it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypedArgument {
    pub argument: Argument,
    pub element: Element,
}

#[derive(Debug, thiserror::Error)]
pub enum NotationError {
    #[error("expected a value (i32=7), a buffer (f32[]=1,2,3 or u8[4096] or @FILE) or dynamic LDS (local=512)")]
    Shape,
    #[error("`{0}` is not a type: they are i8 to i64, u8 to u64, f16, bf16, f32 and f64")]
    Type(String),
    #[error("`{0}` is not a count")]
    Count(String),
    #[error("`{text}` is not a value of the type {element}")]
    Value { text: String, element: Element },
    #[error("{given} values for {count} elements: give them all, or one to repeat")]
    Length { given: usize, count: u64 },
    #[error("the buffers may have {MAX_BUFFER_BYTES} bytes in all")]
    TooLarge,
    #[error("not a valid .npy file: {0}")]
    Npy(#[from] std::io::Error),
    #[error("the array {0}")]
    Array(&'static str),
}

impl Element {
    pub const BYTE: Self = Self::Integer { width: 8, signed: false };

    fn all() -> impl Iterator<Item = Self> {
        let integers =
            [8, 16, 32, 64].into_iter().flat_map(|width| [true, false].map(|signed| Self::Integer { width, signed }));
        integers.chain(Format::ALL.map(Self::Float))
    }

    fn named(name: &str) -> Result<Self, NotationError> {
        Self::all().find(|element| element.to_string() == name).ok_or_else(|| NotationError::Type(name.into()))
    }

    pub fn size(self) -> usize {
        match self {
            Self::Integer { width, .. } => width as usize / 8,
            Self::Float(format) => format.width() as usize / 8,
        }
    }

    /// A hexadecimal number gives the bits, whatever the type.
    fn bits(self, text: &str) -> Option<u128> {
        let width = 8 * self.size() as u32;
        if let Some(digits) = text.strip_prefix("0x") {
            return u128::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ones(width));
        }
        let Self::Float(format) = self else {
            let (number, is_signed) = (text.parse::<i128>().ok()?, matches!(self, Self::Integer { signed: true, .. }));
            let value = Bv::new(width, number as u128);
            return (number == if is_signed { value.signed() } else { value.bits() as i128 }).then(|| value.bits());
        };
        // Rounding to f64 first could move an f32 by one unit.
        let bits = if format == Format::F32 {
            text.parse::<f32>().ok()?.to_bits().into()
        } else {
            format.encode(text.parse().ok()?)
        };
        (bits & ones(width - 1) != format.infinity() || text.contains("inf")).then_some(bits)
    }

    fn encode(self, list: &str) -> Result<Vec<u8>, NotationError> {
        let one = |text: &str| {
            let bits =
                self.bits(text.trim()).ok_or_else(|| NotationError::Value { text: text.into(), element: self })?;
            Ok(bits.to_le_bytes()[..self.size()].to_vec())
        };
        list.split(',').map(one).collect::<Result<Vec<_>, _>>().map(|values| values.concat())
    }

    /// One element, as `--arg` reads it.
    pub fn show(self, bytes: &[u8]) -> String {
        let value = Bv::new(8 * self.size() as u32, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte)));
        match self {
            Self::Integer { signed: true, .. } => value.signed().to_string(),
            Self::Integer { .. } => value.bits().to_string(),
            Self::Float(Format::F64) => format!("{:?}", f64::from_bits(value.bits() as u64)).to_lowercase(),
            Self::Float(Format::F32) => format!("{:?}", f32::from_bits(value.bits() as u32)).to_lowercase(),
            Self::Float(format) => Self::Float(Format::F32)
                .show(&format.of(value).convert(Format::F32).bits.low(32).bits().to_le_bytes()[..4]),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer { width, signed } => write!(out, "{}{width}", if *signed { 'i' } else { 'u' }),
            Self::Float(Format::Bf16) => out.write_str("bf16"),
            Self::Float(format) => write!(out, "f{}", format.width()),
        }
    }
}

impl std::str::FromStr for TypedArgument {
    type Err = NotationError;

    fn from_str(text: &str) -> Result<Self, NotationError> {
        let text = text.to_ascii_lowercase();
        let (head, values) =
            text.split_once('=').map_or((text.trim(), None), |(head, values)| (head.trim(), Some(values.trim())));
        let count = |text: &str| {
            lanesmith_isa::integer(text.trim())
                .and_then(|count| u64::try_from(count).ok())
                .ok_or_else(|| NotationError::Count(text.into()))
        };
        if let ("local", Some(bytes)) = (head, values) {
            let bytes = count(bytes)?.try_into().map_err(|_| NotationError::Count(bytes.into()))?;
            return Ok(Self { argument: Argument::Local(bytes), element: Element::BYTE });
        }
        let (name, length) = match head.split_once('[') {
            Some((name, rest)) => (name.trim(), Some(rest.strip_suffix(']').ok_or(NotationError::Shape)?.trim())),
            None => (head, None),
        };
        if values.is_none() && length.is_none_or(str::is_empty) {
            return Err(NotationError::Shape);
        }
        let element = Element::named(name)?;
        let given = values.map_or(Ok(vec![0; element.size()]), |list| element.encode(list))?;
        let argument = match length.filter(|length| !length.is_empty()).map(count).transpose()? {
            _ if length.is_none() => Argument::Value(given),
            Some(count) if count > MAX_BUFFER_BYTES / element.size() as u64 => return Err(NotationError::TooLarge),
            Some(count) if values.is_none() => Argument::Buffer(vec![0; count as usize * element.size()]),
            Some(count) if given.len() == element.size() => Argument::Buffer(given.repeat(count as usize)),
            Some(count) if given.len() != count as usize * element.size() => {
                return Err(NotationError::Length { given: given.len() / element.size(), count });
            }
            _ => Argument::Buffer(given),
        };
        Ok(Self { argument, element })
    }
}

impl TypedArgument {
    pub fn of_bytes(bytes: Vec<u8>) -> Self {
        Self { argument: Argument::Buffer(bytes), element: Element::BYTE }
    }

    /// The data of a NumPy array.
    pub fn of_npy(mut file: &[u8]) -> Result<Self, NotationError> {
        let header = npyz::NpyHeader::from_reader(&mut file)?;
        let npyz::DType::Plain(ty) = header.dtype() else {
            return Err(NotationError::Array("has records; save its bytes with `tofile`"));
        };
        let size = ty.num_bytes().ok_or(NotationError::Array("holds objects, not numbers"))?;
        let count = header.shape().iter().try_fold(size as u64, |all, &length| all.checked_mul(length));
        if ty.endianness() == npyz::Endianness::Big && size > 1 {
            return Err(NotationError::Array("is big-endian, and the GPU is not"));
        } else if header.order() == npyz::Order::Fortran
            && header.shape().iter().filter(|&&length| length > 1).count() > 1
        {
            return Err(NotationError::Array(
                "is in Fortran order; save `numpy.ascontiguousarray` of it or of its transpose",
            ));
        } else if count != Some(file.len() as u64) {
            return Err(NotationError::Array("does not have as many bytes as its shape says"));
        }
        let element = Element::named(&format!("{}{}", ty.type_char(), 8 * size)).unwrap_or(Element::BYTE);
        Ok(Self { argument: Argument::Buffer(file.to_vec()), element })
    }
}
