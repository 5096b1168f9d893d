//! The simple conditions from which preconditions are made. The selector can decide each from constants, known bits and
//! sign bits.

use crate::pattern::appearances;
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Binary, Bv, Format, Op, Sampler, ones};
use lanesmith_patterns::{Dag, Placeholder, Record, Rule};

/// The subject of a precondition, ordered by how often the selector can decide it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Subject {
    Constants,
    /// The upper bits of a value, or the bits that a constant masks.
    Range,
    /// Any other bits of a value.
    Bits,
}

pub(super) struct Atom {
    pub subject: Subject,
    pub condition: Dag,
    /// Whether it says that a float constant is normal.
    pub is_normality: bool,
    /// An equation for one placeholder that makes the condition likely to hold.
    repair: Dag,
}

/// The atoms about a rule's placeholders, simplest first.
pub(super) fn atoms(rule: &Rule) -> Vec<Atom> {
    let name =
        |placeholder: &Placeholder| format!("{}{}", if placeholder.is_constant { '#' } else { '$' }, placeholder.name);
    let words = rule.placeholders.iter().filter(|placeholder| placeholder.width >= 8).collect_vec();
    let alone =
        words.iter().flat_map(|placeholder| if placeholder.is_constant { of_constant } else { of_value }(&name(placeholder), placeholder.width));
    let pairs = iproduct!(&words, &words).filter(|(a, b)| a != b && a.width == b.width).flat_map(|(a, b)| {
        let (x, y) = (name(a), name(b));
        match (a.is_constant, b.is_constant) {
            (true, true) => of_constants(&x, &y, a.width),
            (false, true) => {
                [y.clone(), format!("(not {y})"), format!("(shl -1, {y})")].map(|mask| cleared(&x, &mask)).into()
            }
            (false, false) if x < y && words.len() <= 6 => vec![cleared(&x, &y)],
            _ => Vec::new(),
        }
    });
    let floats = [Format::F16, Format::F32, Format::F64].into_iter().filter(|&format| {
        rule.source.contains(&|dag| matches!(dag, Dag::Node((Op::Float(_, used), _), _) if *used == format))
    });
    let floats = floats.map(|format| {
        let constants =
            words.iter().filter(|placeholder| placeholder.is_constant && placeholder.width == format.width());
        of_floats(&constants.map(|placeholder| name(placeholder)).collect_vec(), format)
    });
    let (normal, ordered): (Vec<_>, Vec<_>) = floats.unzip();
    let (normal, ordered) = (normal.concat(), ordered.concat());
    let normalities = normal.len();
    let when = normal.into_iter().chain(ordered).chain(alone).chain(pairs).flatten().collect();
    let read = Rule::new(Record { when, ..rule.record.clone() }).map(|rule| rule.conditions).unwrap_or_default();
    let subject = |condition: &Dag| {
        let is_low_mask = |dag: &Dag| matches!(dag, Dag::Number(mask) if mask.signed() > 0);
        match appearances(condition).into_iter().filter(|&index| !rule.placeholders[index].is_constant).count() {
            0 => Subject::Constants,
            1 if !condition.contains(&is_low_mask) => Subject::Range,
            _ => Subject::Bits,
        }
    };
    read.into_iter()
        .tuples()
        .enumerate()
        .map(|(index, (condition, repair))| Atom {
            subject: subject(&condition),
            is_normality: index < normalities,
            condition,
            repair,
        })
        .collect()
}

/// A condition and its repair, in the syntax of rules.
type Texts = [String; 2];

fn repaired(condition: String, name: &str, value: String) -> Texts {
    [condition, format!("(eq {name}, {value})")]
}

fn defined(name: &str, value: String) -> Texts {
    repaired(format!("(eq {name}, {value})"), name, value)
}

fn cleared(name: &str, mask: &str) -> Texts {
    repaired(format!("(eq (and {name}, {mask}), 0)"), name, format!("(sub {name}, (and {name}, {mask}))"))
}

fn extended(name: &str, width: u32, from: u32) -> Texts {
    let value = format!("(sext:i{width} (trunc:i{from} {name}))");
    repaired(format!("(eq {value}, {name})"), name, value)
}

fn differs(name: &str, value: u128) -> Texts {
    repaired(format!("(not (eq {name}, {value:#x}))"), name, name.into())
}

fn of_value(name: &str, width: u32) -> Vec<Texts> {
    let upper = (1..width).rev().map(|bits| ones(width) & !ones(bits));
    let masks = upper.chain((1..=5).chain([8, 16]).filter(|&bits| bits < width).map(ones)).chain([16, 32]);
    let signed = (1..width).rev().map(|bits| extended(name, width, bits));
    masks.map(|mask| cleared(name, &format!("{mask:#x}"))).chain(signed).chain([differs(name, 0)]).collect()
}

fn of_constant(c: &str, width: u32) -> Vec<Texts> {
    let powers = (6..width.min(33)).map(|bits| 1u128 << bits).chain([1 << (width - 1)]);
    let below = (1..=33).chain(powers).unique().collect_vec().into_iter().rev();
    let mut texts = [0, ones(width), ones(width - 1), 1 << (width - 1)].map(|value| differs(c, value)).to_vec();
    texts.extend(below.map(|end| repaired(format!("(ult {c}, {end:#x})"), c, format!("(urem {c}, {end:#x})"))));
    texts.extend(
        [1, 7, 8, 15, 16, 23, 24, 31].map(|end| repaired(format!("(ult {end}, {c})"), c, format!("(add {c}, {end})"))),
    );
    texts.extend([
        repaired(format!("(slt {c}, 0)"), c, format!("(not {c})")),
        repaired(format!("(eq (and {c}, (add {c}, 1)), 0)"), c, format!("(sub (shl 1, {c}), 1)")),
        repaired(format!("(eq (and {c}, (sub {c}, 1)), 0)"), c, format!("(shl 1, {c})")),
        repaired(format!("(eq (or {c}, (sub {c}, 1)), -1)"), c, format!("(shl -1, {c})")),
        repaired(format!("(eq (and (add (or {c}, (sub {c}, 1)), 1), {c}), 0)"), c, format!("(shl 15, {c})")),
    ]);
    texts.extend([1, 3, 7, 15, 31, 16, 32].map(|mask| cleared(c, &mask.to_string())));
    texts.extend([24, 16, 8].into_iter().filter(|&bits| bits < width).map(|bits| extended(c, width, bits)));
    texts.extend([1, -1, 2, 8, 16, 24, 31, 32].map(|value: i32| defined(c, value.to_string())));
    texts
}

/// That each constant is normal, and that each is below another.
fn of_floats(constants: &[String], format: Format) -> (Vec<Texts>, Vec<Texts>) {
    let (ty, least) = (format!("f{}", format.width()), 1u128 << format.fraction_width());
    let magnitude = |c: &String| format!("(and {c}, {:#x})", ones(format.width() - 1));
    let is_normal = |c: &String| format!("(ult (sub {}, {least:#x}), {:#x})", magnitude(c), format.infinity() - least);
    let normal = constants.iter().map(|c| repaired(is_normal(c), c, format!("(or (srl {c}, 2), {least:#x})")));
    let ordered = constants.iter().permutations(2).map(|pair| {
        let (c, d) = (pair[0], pair[1]);
        repaired(format!("(flt:{ty} {c}, {d})"), c, format!("(fminnum:{ty} {c}, (sub {d}, 1))"))
    });
    (normal.collect(), ordered.collect())
}

fn of_constants(c: &str, d: &str, width: u32) -> Vec<Texts> {
    let mut texts = vec![cleared(c, d), cleared(c, &format!("(not {d})"))];
    for (less, least) in [("ult", "umin"), ("slt", "smin")] {
        texts.push(repaired(format!("(not ({less} {d}, {c}))"), c, format!("({least} {c}, {d})")));
        texts.push(repaired(format!("({less} {c}, {d})"), c, format!("({least} {c}, (sub {d}, 1))")));
    }
    for (size, end) in iproduct!([d.to_owned(), format!("(ctpop {d})")], [33, 32, 17, 16]) {
        texts.push(repaired(format!("(ult (add {c}, {size}), {end})"), c, format!("(urem {c}, (sub {end}, {size}))")));
    }
    texts.extend([
        repaired(format!("(eq (srl (shl {c}, {d}), {d}), {c})"), c, format!("(srl {c}, {d})")),
        repaired(format!("(eq (srl {c}, (sub 16, {d})), 0)"), c, format!("(and {c}, (srl 0xff, {d}))")),
        repaired(format!("(eq (srl {c}, {d}), 0)"), c, format!("(and {c}, (not (shl -1, {d})))")),
    ]);
    let formulas = [
        "X",
        "(not X)",
        "(sub 0, X)",
        "(sub W, X)",
        "(add X, 1)",
        "(shl 1, X)",
        "(shl -1, X)",
        "(srl -1, X)",
        "(not (shl -1, X))",
    ];
    texts.extend(formulas.map(|formula| defined(c, formula.replace('X', d).replace('W', &width.to_string()))));
    texts
}

/// Makes an equation hold, if one of its sides is a placeholder.
fn impose(equation: &Dag, point: &mut [Bv]) {
    if let Dag::Node((Op::Binary(Binary::Eq), _), sides) = equation
        && let [Dag::Placeholder(index), value] | [value, Dag::Placeholder(index)] = &sides[..]
    {
        point[*index] = value.value(point);
    }
}

/// Changes a point so that a few random atoms hold, and then so that the rule's equations do.
pub(super) fn nudge(point: &mut [Bv], atoms: &[Atom], rule: &Rule, sampler: &mut Sampler) {
    for _ in 0..if atoms.is_empty() { 0 } else { sampler.below(3 * point.len() as u32 + 1) } {
        impose(&atoms[sampler.below(atoms.len() as u32) as usize].repair, point);
    }
    rule.conditions.iter().for_each(|condition| impose(condition, point));
}

/// Whether the pattern shifts by this constant. An amount is read modulo the width, so larger values add nothing.
pub(super) fn is_amount(pattern: &Dag, constant: usize) -> bool {
    pattern.contains(&|dag| {
        matches!(dag, Dag::Node((Op::Binary(op), _), parts) if op.is_shift() && parts[1] == Dag::Placeholder(constant))
    })
}

/// Draws a constant as programs have them: a count, a mask or anything else.
pub(super) fn any_constant(width: u32, sampler: &mut Sampler) -> Bv {
    let bits = match sampler.below(4) {
        0 => sampler.below(width + 1).into(),
        1 => ones(sampler.below(width + 1)),
        _ => sampler.value(width),
    };
    Bv::new(width, bits)
}
