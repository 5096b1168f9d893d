//! What each directive asks of the assembler: symbols, data, padding and sections.

use super::directive::{Directive, Effect, Fill, Section};
use super::error::{Parsed, SyntaxError, invalid, unsupported};
use super::symbol::leading_name;
use crate::{Expression, ExpressionError};

const DESCRIPTOR_BYTES: u64 = 64;
const KERNEL_HEADER_BYTES: u64 = 256;
const VALUE_SIZES: [(&str, u8); 4] =
    [(".byte .dc.b", 1), (".short .2byte .value .hword .dc.w", 2), (".long .int .4byte .dc.l", 4), (".quad .8byte", 8)];

#[derive(Clone, Debug)]
pub enum Assembling {
    Nothing,
    Bytes(Vec<u8>),
    /// Values of this many bytes each.
    Values(u8, Vec<Expression>),
    Fill {
        count: Expression,
        size: Expression,
        value: Expression,
    },
    /// Pads to a multiple of the amount, or of its power of two, unless that takes more than `most` bytes.
    Align {
        amount: Expression,
        is_log2: bool,
        fill: Option<(u8, Expression)>,
        most: Option<Expression>,
    },
    /// Pads up to an offset in the section.
    Origin(Expression),
    /// Bytes that only the runtime reads.
    Reserve(u64),
    /// Reserves bytes for Mesa's kernel header, whose fields follow up to the end of the block.
    KernelHeader(u64),
    /// Zeroed memory, or LDS, that the linker places.
    Common {
        size: Expression,
        alignment: Expression,
        is_lds: bool,
    },
    Enter(Section),
    Push(Section),
    Pop,
    Previous,
}

fn malformed(error: ExpressionError) -> SyntaxError {
    invalid(error.to_string())
}

impl Directive {
    fn other(&self, names: &[&str]) -> Option<&str> {
        let Directive::Other { name, arguments, .. } = self else { return None };
        names.iter().any(|known| known.eq_ignore_ascii_case(name)).then_some(arguments)
    }

    /// The symbol to which it gives a value, and that value.
    pub fn assignment(&self) -> Option<(String, Result<Expression, ExpressionError>)> {
        let (symbol, value) = leading_name(self.other(&[".set", ".equ", ".equiv"])?);
        Some((symbol, Expression::read(value)))
    }

    /// The symbol whose memory it sets aside.
    pub fn reserved_symbol(&self) -> Option<String> {
        match self {
            Directive::BeginDescriptor(kernel) => Some(format!("{kernel}.kd")),
            _ => Some(leading_name(self.other(&[".comm", ".lcomm", ".amdgpu_lds"])?).0),
        }
    }

    pub fn assembling(&self) -> Parsed<Assembling> {
        let fill = |count: i64, size: i64, value: i64| Assembling::Fill {
            count: count.into(),
            size: size.into(),
            value: value.into(),
        };
        Ok(match self {
            Directive::Section(section) => Assembling::Enter(section.clone()),
            Directive::Align { log2, fill } => {
                let fill = fill.map(|fill| match fill {
                    Fill::Byte(byte) => (1, i64::from(byte).into()),
                    Fill::Word(word) => (4, i64::from(word).into()),
                });
                Assembling::Align { amount: i64::from(*log2).into(), is_log2: true, fill, most: None }
            }
            Directive::Bytes(bytes) => Assembling::Bytes(bytes.clone()),
            Directive::Zeros(count) => fill(*count as i64, 1, 0),
            Directive::Words { count, word } => fill((*count).into(), 4, (*word).into()),
            Directive::BeginDescriptor(_) => Assembling::Reserve(DESCRIPTOR_BYTES),
            Directive::Other { effect: Effect::None, .. } if self.reserved_symbol().is_none() => Assembling::Nothing,
            Directive::Other { name, arguments, .. } => other(&name.to_ascii_lowercase(), arguments)?,
            _ => Assembling::Nothing,
        })
    }
}

fn other(name: &str, arguments: &str) -> Parsed<Assembling> {
    let list = |text| Expression::read_list(text).map_err(malformed);
    if let Some(&(_, size)) = VALUE_SIZES.iter().find(|(names, _)| names.split(' ').any(|known| known == name)) {
        return Ok(Assembling::Values(size, list(arguments)?));
    }
    let first_of = |text| -> Parsed<_> {
        let mut items = list(text)?.into_iter();
        let first = items.next().ok_or_else(|| invalid(format!("`{name}` lacks a value")))?;
        Ok((first, items.next(), items.next()))
    };
    Ok(match name {
        ".ascii" => Assembling::Bytes(strings(arguments, false)?),
        ".asciz" | ".string" => Assembling::Bytes(strings(arguments, true)?),
        ".float" | ".single" => Assembling::Bytes(floats(arguments, f32::to_le_bytes)?),
        ".double" => Assembling::Bytes(floats(arguments, f64::to_le_bytes)?),
        ".zero" | ".skip" | ".space" => {
            let (count, value, _) = first_of(arguments)?;
            Assembling::Fill { count, size: 1.into(), value: value.unwrap_or(0.into()) }
        }
        ".fill" => {
            let (count, size, value) = first_of(arguments)?;
            Assembling::Fill { count, size: size.unwrap_or(1.into()), value: value.unwrap_or(0.into()) }
        }
        ".p2align" | ".p2alignw" | ".p2alignl" | ".balign" | ".balignw" | ".balignl" | ".align" => {
            let size = if name.ends_with('l') { 4 } else { 1 + u8::from(name.ends_with('w')) };
            let (amount, rest) = Expression::read_start(arguments).map_err(malformed)?;
            let rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
            let mut others = list(rest.strip_prefix(',').unwrap_or(rest))?.into_iter();
            let fill = if rest.starts_with(',') { None } else { others.next().map(|value| (size, value)) };
            Assembling::Align { amount, is_log2: name.starts_with(".p2"), fill, most: others.next() }
        }
        ".org" | "." => Assembling::Origin(Expression::read(arguments.trim_start_matches('=')).map_err(malformed)?),
        ".comm" | ".lcomm" | ".amdgpu_lds" => {
            let (size, alignment, _) = first_of(leading_name(arguments).1)?;
            Assembling::Common { size, alignment: alignment.unwrap_or(4.into()), is_lds: name == ".amdgpu_lds" }
        }
        ".amd_kernel_code_t" => Assembling::KernelHeader(KERNEL_HEADER_BYTES),
        ".pushsection" => Assembling::Push(Section::read(arguments)),
        ".popsection" => Assembling::Pop,
        ".previous" => Assembling::Previous,
        _ => return Err(unsupported(format!("the directive `{name}`"))),
    })
}

fn floats<T: std::str::FromStr, const N: usize>(text: &str, bytes: fn(T) -> [u8; N]) -> Parsed<Vec<u8>> {
    let read = |item: &str| item.trim().parse().map_err(|_| unsupported(format!("the float `{}`", item.trim())));
    Ok(text.split(',').map(read).collect::<Parsed<Vec<T>>>()?.into_iter().flat_map(bytes).collect())
}

fn strings(text: &str, is_terminated: bool) -> Parsed<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    let malformed = || invalid("expected a string in quotes");
    while !rest.is_empty() {
        rest = rest.strip_prefix(b"\"").ok_or_else(malformed)?;
        loop {
            match *rest.split_off_first().ok_or_else(malformed)? {
                b'"' => break,
                b'\\' => bytes.push(escape(&mut rest).ok_or_else(|| invalid("a string has an unknown escape"))?),
                byte => bytes.push(byte),
            }
        }
        bytes.extend(is_terminated.then_some(0));
        rest = rest.trim_ascii_start();
        rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
    }
    Ok(bytes)
}

/// Takes the escape that follows a backslash.
fn escape(rest: &mut &[u8]) -> Option<u8> {
    let (radix, most_digits) = match *rest.first()? {
        b'0'..=b'7' => (8, 3),
        b'x' | b'X' => rest.split_off_first().map(|_| (16, usize::MAX))?,
        _ => {
            let letter = rest.split_off_first()?;
            return b"bfnrt\"\\".iter().position(|known| known == letter).map(|at| b"\x08\x0c\n\r\t\"\\"[at]);
        }
    };
    let digits: Vec<_> = rest.iter().map_while(|&byte| char::from(byte).to_digit(radix)).take(most_digits).collect();
    *rest = &rest[digits.len()..];
    digits
        .into_iter()
        .map(|digit| digit as u8)
        .reduce(|value, digit| value.wrapping_mul(radix as u8).wrapping_add(digit))
}
