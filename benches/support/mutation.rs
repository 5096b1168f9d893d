//! Seeded changes to one line of assembly.

use lanesmith_bits::Sampler;
use lanesmith_isa::{Opcode, Target};

const MODIFIER_SWAPS: [(&str, &str); 12] = [
    (" clamp", ""),
    ("WORD_0", "WORD_1"),
    ("WORD_1", "DWORD"),
    ("BYTE_0", "BYTE_2"),
    ("BYTE_1", "BYTE_3"),
    ("UNUSED_PAD", "UNUSED_SEXT"),
    (".l", ".h"),
    (".h", ".l"),
    (":[0", ":[1"),
    (":[1", ":[0"),
    ("|", ""),
    ("-v", "v"),
];
const WIDTH_NAMES: [&str; 14] =
    ["ubyte", "sbyte", "ushort", "sshort", "dword", "byte", "short", "u8", "i8", "u16", "i16", "b8", "b16", "b32"];

pub fn pick<'a, T>(sampler: &mut Sampler, choices: &'a [T]) -> Option<&'a T> {
    choices.get(sampler.below(choices.len().max(1) as u32) as usize)
}

/// The line with one number changed: that of a register, or else a constant.
fn renumbered(line: &str, register: bool, sampler: &mut Sampler) -> Option<String> {
    let words = line
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(|word| (word.as_ptr() as usize - line.as_ptr() as usize, word));
    let number = |word: &str| match register {
        true => word.strip_prefix(['v', 's'])?.parse::<u64>().ok(),
        false => word.strip_prefix("0x").map_or(word.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok()),
    };
    let candidates: Vec<_> = words.filter_map(|(at, word)| Some((at, word, number(word)?))).collect();
    let &(at, word, old) = pick(sampler, &candidates)?;
    let new = match register {
        true => format!("{}{}", &word[..1], (old + u64::from(sampler.below(7))).saturating_sub(3)),
        false => (old ^ 1 << sampler.below(old.max(4).ilog2() + 1)).to_string(),
    };
    Some(format!("{}{new}{}", &line[..at], &line[at + word.len()..]))
}

/// Changes a register if `kind` is 0, a constant if 1, the opcode if 2 and a modifier if 3. Any other deletes the line.
pub fn mutated(line: &str, kind: u32, target: &Target, sampler: &mut Sampler) -> Option<String> {
    let (mnemonic, operands) = line.split_once(' ')?;
    match kind {
        0 | 1 => renumbered(line, kind == 0, sampler),
        2 if !mnemonic.starts_with(['v', 's']) => {
            Some(format!("{}_{} {operands}", mnemonic.rsplit_once('_')?.0, pick(sampler, &WIDTH_NAMES)?))
        }
        2 => {
            let suffix = ["_e32", "_e64", "_sdwa"].into_iter().find(|suffix| mnemonic.ends_with(suffix)).unwrap_or("");
            Some(format!("{}{suffix} {operands}", pick(sampler, Opcode::all())?.spelling(target)))
        }
        3 => Some(match pick(sampler, &MODIFIER_SWAPS).filter(|(old, _)| line.contains(old)) {
            Some((old, new)) => line.replacen(old, new, if *old == "|" { 2 } else { 1 }),
            None if sampler.below(2) == 0 => format!("{line} clamp"),
            None => line.replacen(", v", ", -v", 1),
        }),
        _ => Some(String::new()),
    }
}
