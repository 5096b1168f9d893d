//! Builds the dags of one rule, and folds their constants.

use lanesmith_bits::{Binary, Bv, Format, Op, Ternary, Unary, Word};
use lanesmith_patterns::{Dag, Placeholder};

#[derive(Clone, Default)]
pub struct Dags {
    pub placeholders: Vec<Placeholder>,
}

pub fn number(width: u32, bits: impl Into<i128>) -> Dag {
    Dag::Number(Bv::new(width, bits.into() as u128))
}

pub fn constant(dag: &Dag) -> Option<Bv> {
    if let Dag::Number(value) = dag { Some(*value) } else { None }
}

pub fn is_never(condition: &Dag) -> bool {
    *condition == number(1, 0)
}

pub fn node(op: Op, width: u32, operands: Vec<Dag>) -> Dag {
    let truth = |dag: &Dag| constant(dag).filter(|value| value.width() == 1).map(|value| value.bits() == 1);
    match (op, operands.as_slice()) {
        // The value of a float operation depends on the mode.
        (Op::Float(..), _) => {}
        (_, all) if all.iter().all(|dag| constant(dag).is_some()) => {
            return Dag::Number(Dag::Node((op, width), operands).value(&[]));
        }
        (Op::Ternary(Ternary::Select), [condition, set, clear]) if truth(condition).is_some() || set == clear => {
            return if truth(condition) == Some(true) { set.clone() } else { clear.clone() };
        }
        (Op::Binary(logic @ (Binary::And | Binary::Or)), [a, b]) => {
            if let Some((known, rest)) = [(a, b), (b, a)].into_iter().find(|(known, _)| truth(known).is_some()) {
                return if truth(known) == Some(logic == Binary::And) { rest.clone() } else { known.clone() };
            }
        }
        (Op::Unary(Unary::Not), [Dag::Node((Op::Unary(Unary::Not), _), inner)]) => return inner[0].clone(),
        _ => {}
    }
    Dag::Node((op, width), operands)
}

pub fn not(condition: Dag) -> Dag {
    node(Op::Unary(Unary::Not), 1, vec![condition])
}

pub fn all(conditions: impl IntoIterator<Item = Dag>) -> Dag {
    conditions.into_iter().fold(number(1, 1), |a, b| node(Op::Binary(Binary::And), 1, vec![a, b]))
}

pub fn any(conditions: impl IntoIterator<Item = Dag>) -> Dag {
    conditions.into_iter().fold(number(1, 0), |a, b| node(Op::Binary(Binary::Or), 1, vec![a, b]))
}

pub fn format_name(format: Format) -> String {
    format!("{format:?}").to_lowercase()
}

/// A formula with the name and the constants of a float format in place of `F`, `SIGN`, `ONE`, `INF`, `QUIET` and
/// `NORMAL`, the least normal number.
pub fn in_format(formula: &str, format: Format) -> String {
    let constants = [
        ("SIGN", 1 << (format.width() - 1)),
        ("ONE", format.power_of_two(0)),
        ("INF", format.infinity()),
        ("QUIET", format.quiet_bit()),
        ("NORMAL", 1 << format.fraction_width()),
    ];
    let typed = formula.replace(":F", &format!(":{}", format_name(format)));
    constants.iter().fold(typed, |text, (name, bits)| text.replace(name, &format!("i{}:{bits:#x}", format.width())))
}

impl Dags {
    pub fn width(&self, dag: &Dag) -> u32 {
        dag.width(&self.placeholders)
    }

    pub fn placeholder(&mut self, wanted: &str, width: u32, is_constant: bool) -> Dag {
        let mut name = wanted.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let names_result =
            |name: &str| ["r", "lo", "hi", "t", "c"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit()));
        while names_result(&name) || self.placeholders.iter().any(|known| known.name == name) {
            name.push('_');
        }
        self.placeholders.push(Placeholder { name, width, is_constant });
        Dag::Placeholder(self.placeholders.len() - 1)
    }

    /// The value of a formula in the syntax of rules, in which `$0` is the first operand. `None` if the operands'
    /// widths do not suit it.
    pub fn formula(&self, text: &str, operands: &[&Dag]) -> Option<Dag> {
        fn instance(dag: &Dag, operands: &[&Dag]) -> Dag {
            match dag {
                Dag::Placeholder(index) => operands[*index].clone(),
                Dag::Node((op, width), below) => {
                    node(*op, *width, below.iter().map(|dag| instance(dag, operands)).collect())
                }
                leaf => leaf.clone(),
            }
        }
        let formal = |(index, operand): (usize, &&Dag)| Placeholder {
            name: index.to_string(),
            width: self.width(operand),
            is_constant: false,
        };
        Some(instance(&Dag::read(text, operands.iter().enumerate().map(formal).collect()).ok()?, operands))
    }

    pub fn select(&self, condition: Dag, set: Dag, clear: Dag) -> Dag {
        node(Op::Ternary(Ternary::Select), self.width(&set), vec![condition, set, clear])
    }

    pub fn field(&self, dag: &Dag, low: u32, width: u32) -> Dag {
        match dag {
            _ if width == self.width(dag) => dag.clone(),
            Dag::Node((Op::Extract(inner), _), whole) => self.field(&whole[0], low + u32::from(*inner), width),
            Dag::Node((Op::Concat, _), parts) if low + width <= self.width(&parts[1]) => {
                self.field(&parts[1], low, width)
            }
            Dag::Node((Op::Concat, _), parts) if low >= self.width(&parts[1]) => {
                self.field(&parts[0], low - self.width(&parts[1]), width)
            }
            _ => node(Op::Extract(low as u8), width, vec![dag.clone()]),
        }
    }

    pub fn resized(&self, dag: &Dag, width: u32, is_signed: bool) -> Dag {
        match self.width(dag) {
            from if from >= width => self.field(dag, 0, width),
            _ if is_signed => node(Op::SignExtend, width, vec![dag.clone()]),
            from => node(Op::Concat, width, vec![number(width - from, 0), dag.clone()]),
        }
    }

    /// Joins parts of one width, lowest first. Their number is a power of two.
    pub fn joined(&self, parts: &[Dag]) -> Dag {
        if let [whole] = parts {
            return whole.clone();
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let (low, high) = (self.joined(low), self.joined(high));
        let half = self.width(&low);
        match (&low, &high) {
            (Dag::Node((Op::Extract(a), _), first), Dag::Node((Op::Extract(b), _), second))
                if first == second && u32::from(*a) + half == u32::from(*b) =>
            {
                self.field(&first[0], (*a).into(), 2 * half)
            }
            _ => node(Op::Concat, 2 * half, vec![high, low]),
        }
    }

    /// The text of a dag. A number that stands alone shows its width.
    pub fn text(&self, dag: &Dag) -> String {
        match constant(dag).filter(|value| value.width() != 32) {
            Some(value) => format!("i{}:{:#x}", value.width(), value.bits()),
            None => dag.write(&self.placeholders),
        }
    }
}
