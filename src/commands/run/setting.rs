//! Reads the assignments of `--set`.

use lanesmith_bits::{Format, ones};
use lanesmith_isa::Register;

#[derive(Clone, Copy)]
pub enum Setting {
    Register(Register, u128),
    Scc(bool),
}

pub fn read(text: &str) -> Result<Setting, String> {
    let (name, value) = text.split_once('=').ok_or("expected REGISTER=VALUE, such as v0=0x3c00")?;
    let (name, value) = (name.trim().to_ascii_lowercase(), value.trim().to_ascii_lowercase());
    if name == "scc" {
        return number(&value, 1).map(|bit| Setting::Scc(bit == 1));
    }
    let register = name.parse::<Register>().map_err(|error| error.to_string())?;
    if register.is_null() || register.overlaps(Register::EXEC.spanning(2)) {
        return Err(format!("`{name}` cannot be set"));
    }
    if register.count > 4 {
        return Err("set at most four registers with one value".into());
    }
    number(&value, 32 * u32::from(register.count)).map(|bits| Setting::Register(register, bits))
}

fn number(text: &str, width: u32) -> Result<u128, String> {
    let (negative, unsigned) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let prefixed =
        [("0x", 16), ("0b", 2)].into_iter().find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((unsigned, 10));
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return float(text, width).ok_or_else(|| format!("`{text}` is not a number of {width} bits"));
    }
    let most = if negative { 1 << (width - 1) } else { ones(width) };
    let magnitude = u128::from_str_radix(digits, radix).ok().filter(|&magnitude| magnitude <= most);
    let magnitude = magnitude.ok_or_else(|| format!("`{text}` does not fit {width} bits"))?;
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
