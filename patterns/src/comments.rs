//! Carries the comments of a table's text over to a new text, since RON's reader drops them.

use rustc_lexer::{TokenKind, tokenize};
use std::collections::BTreeMap;

/// The comments within or just before each rule, by the rule's name as it is quoted. All others are under the empty name.
fn comments_by_rule(text: &str) -> BTreeMap<&str, Vec<&str>> {
    /// A rule's brackets are within those of the table and of its list.
    const RULE_DEPTH: i32 = 3;
    let (mut comments, mut pending) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let (mut rest, mut depth, mut field, mut name) = (text, 0, "", "");
    // RON has Rust's comments and strings.
    for token in tokenize(text) {
        let spelling;
        (spelling, rest) = rest.split_at(token.len);
        match token.kind {
            TokenKind::LineComment | TokenKind::BlockComment { .. } => match depth < RULE_DEPTH - 1 {
                true => comments.entry("").or_default().push(spelling),
                false => pending.push(spelling),
            },
            TokenKind::Ident => field = spelling,
            TokenKind::Literal { .. } if field == "name" && depth == RULE_DEPTH => name = spelling,
            TokenKind::OpenParen | TokenKind::OpenBracket => depth += 1,
            TokenKind::CloseParen | TokenKind::CloseBracket => {
                if depth == RULE_DEPTH {
                    comments.entry(name).or_default().append(&mut pending);
                }
                depth -= 1;
            }
            _ => {}
        }
    }
    comments.entry("").or_default().append(&mut pending);
    comments
}

/// Puts each comment of `old` above its rule in `new`, which [`Table::write`](crate::Table::write) has laid out. The other
/// comments go to the top.
pub(crate) fn carried(old: &str, new: &str) -> String {
    let (mut comments, mut lines) = (comments_by_rule(old), Vec::<String>::new());
    for line in new.lines() {
        let name = line.strip_prefix("      name: ").map(|name| name.trim_end_matches(','));
        let of_rule = name.and_then(|name| comments.remove(name)).unwrap_or_default();
        let above = lines.len().saturating_sub(1);
        lines.splice(above..above, of_rule.iter().map(|comment| format!("    {comment}")));
        lines.push(line.into());
    }
    comments.into_values().flatten().chain(lines.iter().map(String::as_str)).flat_map(|line| [line, "\n"]).collect()
}
