//! Counts the instructions in an answer of cvc5.

use super::grammar::{FLAG_SUFFIX, INSTRUCTION_PREFIX};
use std::collections::{HashMap, HashSet};

enum Expression<'t> {
    Atom(&'t str),
    List(Vec<Expression<'t>>),
}

/// The number of distinct instructions. `None` if the text defines no function.
pub fn instructions(answer: &str) -> Option<u32> {
    let spaced = answer.replace('(', " ( ").replace(')', " ) ");
    let mut seen = HashSet::new();
    expanded(&Expression::List(read(&mut spaced.split_whitespace())), &HashMap::new(), &mut seen);
    answer.contains("define-fun").then_some(seen.len() as u32)
}

/// The expressions up to the bracket that closes their list.
fn read<'t>(tokens: &mut impl Iterator<Item = &'t str>) -> Vec<Expression<'t>> {
    let mut items = Vec::new();
    while let Some(token) = tokens.next().filter(|&token| token != ")") {
        items.push(if token == "(" { Expression::List(read(tokens)) } else { Expression::Atom(token) });
    }
    items
}

/// The expression without `let`. Each instruction in it is added to `seen`.
fn expanded<'t>(expression: &Expression<'t>, bound: &HashMap<&'t str, String>, seen: &mut HashSet<String>) -> String {
    use Expression::{Atom, List};
    let items = match expression {
        Atom(name) => return bound.get(name).map_or(*name, String::as_str).to_owned(),
        List(items) => items,
    };
    if let [Atom("let"), List(bindings), body] = &items[..] {
        let mut inner = bound.clone();
        for binding in bindings {
            if let List(pair) = binding
                && let [Atom(name), value] = &pair[..]
            {
                inner.insert(name, expanded(value, bound, seen));
            }
        }
        return expanded(body, &inner, seen);
    }
    let text = items.iter().map(|item| expanded(item, bound, seen)).collect::<Vec<_>>().join(" ");
    if text.starts_with(INSTRUCTION_PREFIX) {
        // The carry and the sum of the same operands come from one instruction.
        let (name, operands) = text.split_once(' ').unwrap_or((&text, ""));
        seen.insert(format!("{} {operands}", name.trim_end_matches(FLAG_SUFFIX)));
    }
    format!("({text})")
}

#[cfg(test)]
mod tests {
    use super::instructions;

    #[test]
    fn shared_values_and_modifiers_are_free() {
        let count =
            |body: &str| instructions(&format!("((define-fun program ((x (_ BitVec 32))) (_ BitVec 32) {body}))"));
        assert_eq!(count("x"), Some(0));
        assert_eq!(count("(write_8at0_Zero (v_not (read_I32 x)))"), Some(1));
        assert_eq!(count("(v_add (v_not x) (v_not #x01))"), Some(3));
        assert_eq!(count("(let ((_let_1 (v_not x))) (v_add _let_1 (v_not x)))"), Some(2));
        assert_eq!(count("(v_addc (v_add_co x x) x (v_add_co.flag x x))"), Some(2));
        assert_eq!(instructions("infeasible"), None);
    }
}
