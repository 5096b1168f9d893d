//! Atoms and their bounds as linear integer arithmetic in SMT-LIB.

use super::atoms::{Atom, Atoms, Bounds};
use super::polynomial::{Monomial, Polynomial};
use num_bigint::BigInt;
use num_traits::Signed;
use std::collections::BTreeSet;
use std::fmt::Write;

struct Writer<'a> {
    atoms: &'a Atoms,
    declared: BTreeSet<Monomial>,
    text: String,
}

/// A script that asserts that `condition` is 1.
pub(super) fn script(atoms: &Atoms, condition: &Polynomial) -> String {
    let mut writer = Writer { atoms, declared: BTreeSet::new(), text: String::new() };
    let condition = writer.sum(condition);
    let mut learnt: Vec<_> = atoms.learnt.iter().collect();
    learnt.retain(|(value, _)| value.0.keys().flatten().all(|&atom| writer.declared.contains(&vec![atom])));
    learnt.sort();
    for (value, bounds) in learnt {
        let value = writer.sum(value);
        writer.bound(&value, bounds);
    }
    writer.text + &format!("(assert (= {condition} 1))")
}

fn number(value: &BigInt) -> String {
    if value.is_negative() { format!("(- {})", value.abs()) } else { value.to_string() }
}

impl Writer<'_> {
    fn bound(&mut self, value: &str, (least, most): &Bounds) {
        _ = writeln!(self.text, "(assert (<= {} {value} {}))", number(least), number(most));
    }

    fn sum(&mut self, value: &Polynomial) -> String {
        let parts = value.0.iter().map(|(monomial, coefficient)| match monomial.is_empty() {
            true => number(coefficient),
            false => format!("(* {} {})", number(coefficient), self.monomial(monomial)),
        });
        format!("(+ 0 {} 0)", parts.collect::<Vec<_>>().join(" "))
    }

    fn monomial(&mut self, monomial: &Monomial) -> String {
        let name: String = monomial.iter().map(|atom| format!("a{atom}")).collect();
        if !self.declared.insert(monomial.clone()) {
            return name;
        }
        _ = writeln!(self.text, "(declare-const {name} Int)");
        self.bound(&name, &self.atoms.monomial_bounds(monomial));
        if let Some(definition) = self.definition(&name, monomial) {
            _ = writeln!(self.text, "(assert {definition})");
        }
        name
    }

    fn definition(&mut self, name: &str, monomial: &Monomial) -> Option<String> {
        let &[atom] = &monomial[..] else {
            monomial.iter().for_each(|&atom| _ = self.monomial(&vec![atom]));
            let mut rest = monomial.clone();
            let bit = rest.remove(monomial.iter().position(|&atom| self.atoms.is_bit(atom))?);
            return Some(format!("(= {name} (ite (= a{bit} 1) {} 0))", self.monomial(&rest)));
        };
        Some(match &self.atoms.all[atom].0 {
            Atom::Floor(value, divisor) => {
                format!("(<= 0 (- {} (* {divisor} {name})) {})", self.sum(value), divisor - 1)
            }
            Atom::IsZero(value) => format!("(= (= {name} 1) (= {} 0))", self.sum(value)),
            Atom::Select([condition, a, b]) => {
                format!("(= {name} (ite (= {} 1) {} {}))", self.sum(condition), self.sum(a), self.sum(b))
            }
            Atom::Opaque(_, _, operands) => {
                operands.iter().for_each(|operand| _ = self.sum(operand));
                return None;
            }
            Atom::Slice(..) | Atom::Division { .. } => return None,
        })
    }
}
