//! The same rule at other widths, and on both halves of a word.

use crate::no_rule::read_rule;
use itertools::Itertools;
use lanesmith_patterns::{Placeholder, Record, Rule};

/// A rule's text as words and the punctuation between them.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |letter: u8| letter.is_ascii_alphanumeric() || b"$#".contains(&letter);
    let tokens = text.as_bytes().chunk_by(|a, b| is_word(*a) && is_word(*b));
    tokens.filter_map(|token| str::from_utf8(token).ok()).collect()
}

fn is_placeholder(token: &str) -> bool {
    token.starts_with(['$', '#'])
}

fn with_texts(record: &Record, mut change: impl FnMut(&str) -> String) -> Record {
    let source = change(&record.source);
    let [when, result] = [&record.when, &record.result].map(|lines| lines.iter().map(|line| change(line)).collect());
    Record { source, when, result, ..record.clone() }
}

/// The rule with the type of each placeholder at its first use and nowhere else, so that its instances differ only in
/// their widths.
pub(super) fn uniformly_typed(rule: &Rule) -> Record {
    let written = |keeps_types_of_operations: bool| {
        let mut untyped = rule.placeholders.iter().collect_vec();
        with_texts(&rule.record, |text| {
            let (tokens, mut text, mut index) = (tokens(text), String::new(), 0);
            while let Some(&token) = tokens.get(index) {
                index += 1;
                match (token, &tokens[index..]) {
                    (_, [":", next, ..]) if token.starts_with('i') && is_placeholder(next) => index += 1,
                    ("select" | "fshl" | "fshr", [":", ..]) if !keeps_types_of_operations => {
                        text += token;
                        index += 2;
                    }
                    _ => {
                        let first = untyped.iter().position(|known| is_placeholder(token) && known.name == token[1..]);
                        text.extend(first.map(|position| format!("i{}:", untyped.remove(position).width)));
                        let digit = token
                            .strip_prefix("0x")
                            .filter(|digit| digit.parse::<u8>().is_ok_and(|value| value < 10) && digit.len() == 1);
                        text += digit.unwrap_or(token);
                    }
                }
            }
            text
        })
    };
    let is_same = |record: &Record| {
        read_rule(record.clone()).is_ok_and(|other| {
            (&other.source, &other.conditions, other.operands()) == (&rule.source, &rule.conditions, rule.operands())
        })
    };
    [false, true].map(written).into_iter().find(is_same).unwrap_or_else(|| rule.record.clone())
}

/// The width that a rule's instances differ in.
pub(super) fn main_width(rule: &Rule) -> Option<u32> {
    rule.placeholders.iter().map(|placeholder| placeholder.width).find(|&width| width > 1)
}

/// The text with another spelling of a width in its types, and if asked in its opcodes and numbers too.
pub(super) fn retyped(text: &str, from: u32, to: &str, everywhere: bool) -> String {
    let (from, tokens) = (from.to_string(), tokens(text));
    let token = |(index, &token): (usize, &&str)| {
        let is_opcode = index > 0 && tokens[index - 1] == "_";
        match token.strip_suffix(&*from) {
            Some(kind @ ("i" | "f")) if !is_opcode => format!("{kind}{to}"),
            Some(kind @ ("i" | "u" | "f" | "")) if everywhere => format!("{kind}{to}"),
            _ => token.into(),
        }
    };
    tokens.iter().enumerate().map(token).collect()
}

/// Rules like this one that may hold too. Those of 64 bits are left out, since legalisation splits most such operations.
pub(super) fn variants(rule: &Rule) -> Vec<Rule> {
    let (Some(from @ ..=32), typed) =
        (main_width(rule), Record { proof: None, predicates: Vec::new(), ..uniformly_typed(rule) })
    else {
        return Vec::new();
    };
    let others = [8, 16, 32].into_iter().filter(|&width| width != from).cartesian_product([false, true]);
    let others =
        others.map(|(to, everywhere)| with_texts(&typed, |text| retyped(text, from, &to.to_string(), everywhere)));
    others.dedup().filter_map(|record| read_rule(record).ok()).chain(on_both_halves(rule)).collect()
}

/// A rule that rewrites a half, for a word of two. Packed instructions can then cover its result.
pub(super) fn on_both_halves(rule: &Rule) -> Option<Rule> {
    let is_rewrite = rule
        .variants()
        .first()
        .is_some_and(|(lowering, _)| lowering.sequence.steps.is_empty() && lowering.view.is_none());
    (is_rewrite && rule.width() == 16 && rule.operands().len() == 1).then_some(())?;
    let lanes = [1, 0].map(|lane| {
        let renamed = |placeholder: &Placeholder| Placeholder {
            name: format!("{}{lane}", placeholder.name),
            ..placeholder.clone()
        };
        rule.placeholders.iter().map(renamed).collect_vec()
    });
    let both = |dag: &lanesmith_patterns::Dag| format!("(concat {}, {})", dag.write(&lanes[0]), dag.write(&lanes[1]));
    read_rule(Record {
        source: both(&rule.source),
        when: lanes.iter().flat_map(|lane| rule.conditions.iter().map(|condition| condition.write(lane))).collect(),
        result: vec![format!("$r = {}", both(&rule.operands()[0]))],
        origin: rule.record.origin.clone(),
        ..Record::default()
    })
    .ok()
}
