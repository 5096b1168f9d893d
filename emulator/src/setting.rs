//! Reads the assignments of `--set`.

use lanesmith_bits::{Format, ones};
use lanesmith_isa::{Register, UnknownRegister};
use std::str::FromStr;

/// An assignment such as `v0=0x3c00`, `s[2:3]=-7`, `v1=1.5h` or `scc=1`.
#[derive(Clone, Copy)]
pub enum Setting {
    Register(Register, u128),
    Scc(bool),
}

#[derive(Debug, thiserror::Error)]
pub enum SettingError {
    #[error("expected REGISTER=VALUE, such as v0=0x3c00")]
    NoAssignment,
    #[error(transparent)]
    Register(#[from] UnknownRegister),
    #[error("`{0}` cannot be set")]
    Fixed(String),
    #[error("set at most four registers with one value")]
    TooWide,
    #[error("`{text}` is not a number of {width} bits")]
    NotANumber { text: String, width: u32 },
    #[error("`{text}` does not fit {width} bits")]
    OutOfRange { text: String, width: u32 },
}

impl Setting {
    pub(crate) fn as_register(&self) -> (Register, u128) {
        match *self {
            Setting::Register(register, bits) => (register, bits),
            Setting::Scc(is_set) => (Register::SCC, is_set.into()),
        }
    }
}

impl FromStr for Setting {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let (name, value) = text.split_once('=').ok_or(SettingError::NoAssignment)?;
        let (name, value) = (name.trim().to_ascii_lowercase(), value.trim().to_ascii_lowercase());
        if name == "scc" {
            return number(&value, 1).map(|bit| Setting::Scc(bit == 1));
        }
        let register: Register = name.parse()?;
        if register.is_null() || register.overlaps(Register::EXEC.spanning(2)) {
            return Err(SettingError::Fixed(name));
        }
        if register.count > 4 {
            return Err(SettingError::TooWide);
        }
        number(&value, 32 * u32::from(register.count)).map(|bits| Setting::Register(register, bits))
    }
}

fn number(text: &str, width: u32) -> Result<u128, SettingError> {
    let (negative, unsigned) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let prefixed =
        [("0x", 16), ("0b", 2)].into_iter().find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((unsigned, 10));
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return float(text, width).ok_or_else(|| SettingError::NotANumber { text: text.into(), width });
    }
    let most = if negative { 1 << (width - 1) } else { ones(width) };
    let magnitude = u128::from_str_radix(digits, radix).ok().filter(|&magnitude| magnitude <= most);
    let magnitude = magnitude.ok_or_else(|| SettingError::OutOfRange { text: text.into(), width })?;
    Ok(if negative { magnitude.wrapping_neg() & ones(width) } else { magnitude })
}

fn float(text: &str, width: u32) -> Option<u128> {
    let narrow = |suffix, format: Format| Some(format.encode(text.strip_suffix(suffix)?.parse().ok()?));
    match width {
        32 => narrow("h", Format::F16)
            .or(narrow("bf", Format::Bf16))
            .or(text.parse::<f32>().ok().map(|x| x.to_bits().into())),
        64 => text.parse::<f64>().ok().map(|x| x.to_bits().into()),
        _ => None,
    }
}
