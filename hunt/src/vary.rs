//! Small changes to a given function.

use crate::builder::{Builder, boundary, is_buildable, signed};
use crate::case::{Case, words};
use fastrand::Rng;

/// Words that can stand for each other.
const FAMILIES: [&str; 12] = [
    "and or xor add sub mul",
    "shl lshr ashr",
    "udiv sdiv urem srem",
    "zext sext",
    "eq ne ult ule ugt uge slt sle sgt sge",
    "fadd fsub fmul",
    "sitofp uitofp",
    "@llvm.smin. @llvm.smax. @llvm.umin. @llvm.umax.",
    "@llvm.uadd. @llvm.usub. @llvm.sadd. @llvm.ssub.",
    "@llvm.ctlz. @llvm.cttz.",
    "@llvm.fshl. @llvm.fshr.",
    "@llvm.bswap. @llvm.bitreverse. @llvm.ctpop.",
];

type Change = fn(&mut Case, usize, &mut Rng) -> Option<()>;

/// With one to three changes. Those that give no valid function are tried again.
pub fn variant(original: &Case, random: &mut Rng) -> Case {
    const TRIES: usize = 40;
    const CHANGES: [Change; 6] = [constant, constant, operation, operand, bank, insertion];
    let (mut case, mut wanted) = (original.clone(), random.usize(1..=3));
    for _ in 0..TRIES {
        let (mut changed, line) = (case.clone(), random.usize(..case.lines.len().max(1)));
        if wanted > 0
            && !case.lines.is_empty()
            && CHANGES[random.usize(..CHANGES.len())](&mut changed, line, random).is_some()
        {
            let changed = changed.tidied();
            if changed.is_valid() {
                (case, wanted) = (changed, wanted - 1);
            }
        }
    }
    case
}

fn constant(case: &mut Case, line: usize, random: &mut Rng) -> Option<()> {
    let line = &mut case.lines[line];
    let (range, width, old) = random.choice(line.constants())?;
    let new = match random.u32(..4) {
        0 => boundary(random, width),
        1 => old.wrapping_add(random.choice([-8, 8])?),
        2 => old.wrapping_add(random.choice([-1, 1])?),
        _ => random.choice([old << 1, old >> 1, old << 8, old >> 8, !old])?,
    };
    line.text.replace_range(range, &signed(new, width).to_string());
    Some(())
}

fn operation(case: &mut Case, line: usize, random: &mut Rng) -> Option<()> {
    let line = &mut case.lines[line];
    let text = line.without_flags();
    let own = |range: std::ops::Range<usize>| {
        let is_word = |member: &&str| {
            if member.ends_with('.') {
                text[range.clone()].starts_with(member)
            } else {
                text[range.clone()] == **member
            }
        };
        FAMILIES
            .iter()
            .find_map(|family| Some((range.start..range.start + family.split(' ').find(is_word)?.len(), *family)))
    };
    let (range, family) = words(&text).into_iter().find_map(own)?;
    line.text =
        [&text[..range.start], random.choice(family.split(' ').collect::<Vec<_>>())?, &text[range.end..]].concat();
    Some(())
}

fn operand(case: &mut Case, line: usize, random: &mut Rng) -> Option<()> {
    let text = &case.lines[line].text;
    let range = random
        .choice(words(text).into_iter().filter(|word| text[word.clone()].starts_with('%')).collect::<Vec<_>>())?;
    let old = case.values().find(|value| value.name == text[range.clone()])?;
    let earlier =
        case.parameters.iter().chain(&case.lines[..line]).filter(|value| value.ty == old.ty && value.name != old.name);
    let new = random.choice(earlier.collect::<Vec<_>>())?.name.clone();
    case.lines[line].text.replace_range(range, &new);
    Some(())
}

fn bank(case: &mut Case, _: usize, random: &mut Rng) -> Option<()> {
    let is_kernel = case.prefix.contains("kernel");
    let marks = &mut random.choice(&mut case.parameters).filter(|_| !is_kernel)?.text;
    *marks = marks.strip_suffix("inreg ").map_or(format!("{marks}inreg "), str::to_owned);
    Some(())
}

/// Gives the users of a value an idiom on it instead.
fn insertion(case: &mut Case, line: usize, random: &mut Rng) -> Option<()> {
    let name = case.lines[line].operands().next()?.to_owned();
    let later = case.lines.split_off(line);
    let ty = case.values().find(|value| value.name == name).map(|value| value.ty.clone()).filter(is_buildable)?;
    let (mut builder, known) = (Builder::new(random, case.clone(), 1), case.parameters.len());
    let new = builder.computed(&ty);
    *case = builder.case;
    if let Some(leaf) = case.parameters[known..].iter().find(|own| own.ty == ty).map(|own| own.name.clone()) {
        case.replace_uses(line, &leaf, &name);
    }
    let first = case.lines.len();
    case.lines.extend(later);
    case.replace_uses(first, &name, &new);
    Some(())
}
