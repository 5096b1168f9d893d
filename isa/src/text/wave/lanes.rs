//! Reads the moves between lanes.

use super::words::{Read, Words, arguments, literal_bytes};
use crate::text::error::{Parsed, unsupported};
use crate::text::modifiers::bit_list;
use crate::text::operands::{integer, register, split};
use crate::{Action, Features, Fetch, Pattern, Permute, Register, Swizzle, Ty};

pub(super) fn read(words: &Words) -> Option<Read> {
    let name = words.mnemonic.strip_suffix("_e64").unwrap_or(words.mnemonic);
    Some(match (words.mnemonic, name.strip_suffix("_e32").unwrap_or(name)) {
        ("v_readlane_b32" | "v_writelane_b32", _) if !is_spill(words) => lane_move(words),
        ("v_permlane64_b32" | "v_permlane64_b32_e32", _) => other_half(words),
        ("ds_swizzle_b32", _) => swizzle(words),
        ("ds_permute_b32" | "ds_bpermute_b32" | "ds_bpermute_fi_b32", _) => addressed(words),
        (_, "v_permlane16_swap_b32") => swap_blocks(words, 16),
        (_, "v_permlane32_swap_b32") => swap_blocks(words, 32),
        _ => match name {
            "v_permlane16_b32" | "v_permlanex16_b32" => row(words),
            "v_permlane16_var_b32" | "v_permlanex16_var_b32" => row_by_lane(words),
            _ => return None,
        },
    })
}

/// Whether it has a plain lane and plain registers, so that the model of one lane can follow it.
fn is_spill(words: &Words) -> bool {
    let items = split(words.operands);
    let lane = items.get(2).and_then(|lane| integer(lane));
    lane.is_some_and(|lane| (0..words.target.wave_size().into()).contains(&lane))
        && !items.into_iter().filter_map(register).any(Register::is_beyond_one_lane)
}

fn lane_move(words: &Words) -> Read {
    let ([to, from, lane], is_new) = (words.exactly()?, words.target.has(Features::GFX10_UP));
    let lane = words.scalar_source(lane, Ty::I32)?;
    if literal_bytes(lane, Ty::I32) != 0 {
        return Err(words.invalid("the lane cannot be a literal"));
    }
    if words.mnemonic == "v_readlane_b32" {
        let to = words.scalar(to, 1)?;
        return match to == Register::M0 {
            true => Err(words.invalid("it cannot write M0")),
            false => Ok(words.instruction(8, Action::ReadLane { to, from: words.vector(from)?, lane })),
        };
    }
    let (to, from) = (words.vector(to)?, words.scalar_source(from, Ty::I32)?);
    let literal = literal_bytes(from, Ty::I32);
    let has_two_scalars =
        from.register().zip(lane.register()).is_some_and(|(from, lane)| from != lane && lane != Register::M0);
    if !is_new && (literal != 0 || has_two_scalars) {
        return Err(words.invalid("too many scalar values for the constant bus"));
    }
    Ok(words.instruction(8 + literal, Action::WriteLane { to, from, lane }))
}

fn permute(words: &Words, bytes: u32, [to, from]: [&str; 2], pattern: Pattern, fetch: Fetch) -> Read {
    Ok(words.instruction(
        bytes,
        Action::Permute(Permute { to: words.vector(to)?, from: words.vector(from)?, pattern, fetch }),
    ))
}

/// These instructions keep `fi` and `bound_ctrl` in the first two bits of `op_sel`.
fn fetch_by_op_sel(words: &Words, modifiers: &[&str]) -> Parsed<Fetch> {
    let bits = match modifiers {
        [] => Some(0),
        [item] => item.strip_prefix("op_sel:").and_then(bit_list).filter(|&bits| bits < 4),
        _ => None,
    };
    let bits = bits.ok_or_else(|| words.unknown_modifier(&modifiers.join(" ")))?;
    Ok(Fetch { reads_inactive: bits & 1 != 0, fills_zero: bits & 2 != 0 })
}

fn row(words: &Words) -> Read {
    words.needs(Features::GFX10_UP)?;
    let ([to, from, low, high], modifiers) = words.with_modifiers()?;
    let selectors = [words.scalar_source(low, Ty::I32)?, words.scalar_source(high, Ty::I32)?];
    let literals = selectors.map(|selector| literal_bytes(selector, Ty::I32));
    if literals == [4, 4] && low != high {
        return Err(words.invalid("an instruction has only one literal"));
    }
    let pattern = Pattern::Row { crosses: words.mnemonic.contains("x16"), selectors };
    permute(words, 8 + literals[0].max(literals[1]), [to, from], pattern, fetch_by_op_sel(words, &modifiers)?)
}

fn row_by_lane(words: &Words) -> Read {
    words.needs(Features::GFX12)?;
    let ([to, from, selector], modifiers) = words.with_modifiers()?;
    let pattern = Pattern::RowByLane { crosses: words.mnemonic.contains("x16"), selector: words.vector(selector)? };
    permute(words, 8, [to, from], pattern, fetch_by_op_sel(words, &modifiers)?)
}

fn other_half(words: &Words) -> Read {
    words.needs(Features::GFX11_UP)?;
    permute(words, 4, words.exactly()?, Pattern::OtherHalf, Fetch { reads_inactive: true, fills_zero: false })
}

fn swap_blocks(words: &Words, lanes: u8) -> Read {
    words.needs(Features::GFX950)?;
    let (registers, modifiers) = words.with_modifiers()?;
    let is_known = matches!(
        modifiers[..],
        [] | ["bound_ctrl:0" | "bound_ctrl:1" | "fi:0" | "fi:1"] | ["bound_ctrl:0" | "bound_ctrl:1", "fi:0" | "fi:1"]
    );
    if !is_known || !modifiers.is_empty() && words.mnemonic.ends_with("_e32") {
        return Err(words.unknown_modifier(&modifiers.join(" ")));
    }
    let fills_zero = modifiers.iter().any(|item| item.starts_with("bound_ctrl"));
    let fetch = Fetch { reads_inactive: modifiers.contains(&"fi:1"), fills_zero };
    let bytes = if modifiers.is_empty() && !words.mnemonic.ends_with("_e64") { 4 } else { 8 };
    permute(words, bytes, registers, Pattern::SwapBlocks { lanes }, fetch)
}

/// From gfx90a on, the data of an LDS instruction may lie in accumulation registers.
fn data(words: &Words, text: &str) -> Parsed<Register> {
    words.vector(text).or_else(|error| words.needs(Features::GFX90A).and(words.accumulator(text)).map_err(|_| error))
}

/// The value of the only modifier, `offset`.
fn offset<'t>(words: &Words, modifiers: &[&'t str]) -> Parsed<&'t str> {
    let value = match modifiers {
        [] => Some("0"),
        [item] => item.strip_prefix("offset:"),
        _ => None,
    };
    value.ok_or_else(|| words.unknown_modifier(&modifiers.join(" ")))
}

fn addressed(words: &Words) -> Read {
    let (target, reads_inactive) = (words.target, words.mnemonic == "ds_bpermute_fi_b32");
    words.needs(if reads_inactive { Features::GFX12 } else { Features::ANY })?;
    let ([to, address, from], modifiers) = words.with_modifiers()?;
    let (to, from) = (data(words, to)?, data(words, from)?);
    if to.is_accumulator() != from.is_accumulator() {
        return Err(words.invalid("the data and the destination lie in different register files"));
    }
    let pattern = Pattern::Addressed {
        scatters: words.mnemonic == "ds_permute_b32",
        address: words.vector(address)?,
        offset: words.number(offset(words, &modifiers)?, 0..=0xffff)? as u16,
        reach: if target.has(Features::GFX10 | Features::GFX11) { 32 } else { target.wave_size() as u8 },
    };
    Ok(words.instruction(
        8,
        Action::Permute(Permute { to, from, pattern, fetch: Fetch { reads_inactive, fills_zero: true } }),
    ))
}

fn swizzle(words: &Words) -> Read {
    let ([to, from], modifiers) = words.with_modifiers()?;
    let text = offset(words, &modifiers)?;
    let bits = match arguments(text, "swizzle") {
        Some(arguments) => named_swizzle(&arguments).ok_or_else(|| words.unknown_modifier(text))?,
        None => words.number(text, 0..=0xffff)? as u16,
    };
    if bits >= Swizzle::ROTATE && words.target.has(Features::GFX8) {
        return Err(unsupported("a swizzle mode that came with gfx9"));
    }
    let (pattern, fetch) = (Pattern::Swizzle(Swizzle(bits)), Fetch { reads_inactive: false, fills_zero: true });
    Ok(words
        .instruction(8, Action::Permute(Permute { to: data(words, to)?, from: words.vector(from)?, pattern, fetch })))
}

/// The bits of a swizzle macro, by LLVM's AMDGPUModifierSyntax.
fn named_swizzle(arguments: &[&str]) -> Option<u16> {
    let masks = |and: u16, or: u16, xor: u16| and | or << 5 | xor << 10;
    if let ["BITMASK_PERM", quoted] = arguments {
        let letters = quoted.strip_prefix('"')?.strip_suffix('"').filter(|letters| letters.len() == 5)?;
        let bits = [('0', 0), ('1', masks(0, 1, 0)), ('p', masks(1, 0, 0)), ('i', masks(1, 0, 1))];
        let bit = |letter| bits.iter().find(|(known, _)| *known == letter).map(|(_, bit)| *bit);
        return letters.chars().try_fold(0, |higher, letter| Some(higher << 1 | bit(letter)?));
    }
    let (mode, numbers) = arguments.split_first()?;
    let numbers = numbers.iter().map(|text| integer(text)?.try_into().ok()).collect::<Option<Vec<u16>>>()?;
    Some(match (*mode, &numbers[..]) {
        ("QUAD_PERM", &[a @ 0..4, b @ 0..4, c @ 0..4, d @ 0..4]) => Swizzle::QUAD | a | b << 2 | c << 4 | d << 6,
        ("BROADCAST", &[size @ 2..=32, lane]) if size.is_power_of_two() && lane < size => masks(32 - size, lane, 0),
        ("SWAP", &[size @ 1..=16]) if size.is_power_of_two() => masks(31, 0, size),
        ("REVERSE", &[size @ 2..=32]) if size.is_power_of_two() => masks(31, 0, size - 1),
        ("FFT", &[mask @ 0..32]) => Swizzle::FFT | mask,
        ("ROTATE", &[right @ 0..2, lanes @ 0..32]) => Swizzle::ROTATE | masks(0, lanes, right),
        _ => return None,
    })
}
