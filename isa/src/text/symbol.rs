//! Reads and spells labels and the names of symbols.

/// The name as an operand or a label: quoted unless it is a plain identifier, so that no name can be read as code.
pub(super) fn spelled(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    if is_plain { name.into() } else { quoted(name) }
}

pub(super) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
}

/// The name that an operand list starts with, and the text after its comma.
pub(super) fn leading_name(text: &str) -> (String, &str) {
    let plain = || {
        let (name, rest) = text.split_at(text.find(',').unwrap_or(text.len()));
        (name.trim().to_owned(), rest)
    };
    let (name, rest) = text.strip_prefix('"').and_then(unquoted).unwrap_or_else(plain);
    (name, rest.trim_start().strip_prefix(',').unwrap_or(rest).trim())
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// The label that a line starts with, and the rest of the line.
pub(super) fn split_label(line: &str) -> (Option<String>, &str) {
    let line = line.trim_start();
    let disassembled = || disassembled_label(line).map(|name| (name.to_owned(), &line[line.len()..]));
    let quoted = line
        .strip_prefix('"')
        .and_then(unquoted)
        .and_then(|(name, rest)| Some((name, rest.trim_start().strip_prefix(':')?)));
    if let Some((name, rest)) = quoted.or_else(disassembled) {
        return (Some(name), rest);
    }
    let (name, rest) = line.split_at(line.find(|c| !is_name_character(c)).unwrap_or(line.len()));
    match rest.trim_start().strip_prefix(':').filter(|rest| !name.is_empty() && !rest.starts_with(':')) {
        Some(rest) => (Some(name.into()), rest),
        None => (None, line),
    }
}

/// The name up to the closing quote, with its escapes resolved, and what follows.
pub(super) fn unquoted(text: &str) -> Option<(String, &str)> {
    let (mut name, mut characters) = (String::new(), text.chars());
    loop {
        match characters.next()? {
            '"' => return Some((name, characters.as_str())),
            '\\' => match characters.next()? {
                'n' => name.push('\n'),
                'r' => name.push('\r'),
                escaped @ ('"' | '\\') => name.push(escaped),
                other => name.extend(['\\', other]),
            },
            other => name.push(other),
        }
    }
}

/// The name in `0000000000000100 <name>:`, which may lack the address.
pub(super) fn disassembled_label(line: &str) -> Option<&str> {
    let named = line.trim().trim_start_matches(|c: char| c.is_ascii_hexdigit()).trim_start();
    let name = named.strip_prefix('<')?.strip_suffix(">:")?;
    Some(name.strip_suffix("$local").unwrap_or(name))
}
