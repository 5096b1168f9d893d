//! Carries the comments of a table's text over to a new text, since RON's reader drops them.

use std::collections::BTreeMap;

/// The comments within or just before each rule, by its name as it is quoted. Those before the first rule's list have none.
fn by_rule(text: &str) -> BTreeMap<&str, Vec<&str>> {
    /// A rule's brackets are within those of the table and of its list.
    const RULE_DEPTH: i32 = 3;
    let (mut found, mut pending) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let (mut rest, mut depth, mut name, mut is_name) = (text, 0, "", false);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => block_length(rest),
            '"' => string_length(rest),
            'n' if rest.starts_with("name") => 4,
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        match first {
            '/' if depth < RULE_DEPTH - 1 => found.entry("").or_default().push(token),
            '/' => pending.push(token),
            '"' if std::mem::take(&mut is_name) => name = token,
            'n' => is_name |= token == "name" && depth == RULE_DEPTH,
            '(' | '[' => depth += 1,
            ')' | ']' => {
                if depth == RULE_DEPTH {
                    found.entry(name).or_default().append(&mut pending);
                }
                depth -= 1;
            }
            _ => {}
        }
    }
    found.entry("").or_default().append(&mut pending);
    found
}

fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let closes = |character| {
        let closes = character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        closes
    };
    text.find(closes).map_or(text.len(), |at| at + 1)
}

/// Block comments nest.
fn block_length(text: &str) -> usize {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0);
    while at < bytes.len() {
        let step = i32::from(bytes[at..].starts_with(b"/*")) - i32::from(bytes[at..].starts_with(b"*/"));
        (at, depth) = (at + if step == 0 { 1 } else { 2 }, depth + step);
        if depth == 0 {
            break;
        }
    }
    at
}

/// `new`, as [`Table::write`](crate::Table::write) lays it out, with each comment of `old` above its rule. The
/// others go to the top.
pub(crate) fn carried(old: &str, new: &str) -> String {
    let (mut comments, mut lines) = (by_rule(old), Vec::<String>::new());
    for line in new.lines() {
        let name = line.strip_prefix("      name: ").map(|name| name.trim_end_matches(','));
        let own = name.and_then(|name| comments.remove(name)).unwrap_or_default();
        let above = lines.len().saturating_sub(1);
        lines.splice(above..above, own.iter().map(|comment| format!("    {comment}")));
        lines.push(line.into());
    }
    comments.into_values().flatten().chain(lines.iter().map(String::as_str)).flat_map(|line| [line, "\n"]).collect()
}
