//! The records that the patterns of one family define for themselves.

use super::expr::{COLUMNS, filled};

/// A longer name would not leave room for it in a line of a pattern.
const MAX_STEM: usize = 32;

pub struct Definitions {
    /// The start of each name.
    pub family: String,
    /// Each record's name, and the text after its colon.
    all: Vec<(String, String)>,
}

/// A statement of C++, as a line of a code block.
pub fn statement(code: &str) -> String {
    filled(code, "  ", "         ", COLUMNS)
}

impl Definitions {
    pub fn new(family: &str) -> Self {
        // A digest keeps a shortened name apart from others.
        let digest = &lanesmith_files::digest([family])[..4];
        let family = if family.len() > MAX_STEM {
            format!("{}_{digest}", family[..MAX_STEM - 5].trim_end_matches('_'))
        } else {
            family.into()
        };
        Self { family, all: Vec::new() }
    }

    /// The name of a record with this text, which ends in `kind`.
    pub fn define(&mut self, kind: &str, text: String) -> String {
        if let Some((name, _)) = self.all.iter().find(|(_, known)| *known == text) {
            return name.clone();
        }
        let stem = format!("{}_{kind}", self.family);
        let earlier = self.all.iter().filter(|(name, _)| name.starts_with(&stem)).count();
        let name = if earlier == 0 { stem } else { format!("{stem}{}", earlier + 1) };
        self.all.push((name.clone(), text));
        name
    }

    pub fn text_of(&self, name: &str) -> Option<&str> {
        self.all.iter().find(|(known, _)| known == name).map(|(_, text)| text.as_str())
    }

    /// The records that this text names, and those that they name.
    pub fn used_by(&self, text: &str) -> String {
        let mut named: Vec<_> = words(text).collect();
        for (name, body) in self.all.iter().rev() {
            if named.contains(&name.as_str()) {
                named.extend(words(body));
            }
        }
        let is_named = |(name, _): &&(String, String)| named.contains(&name.as_str());
        let write = |(name, body): &(String, String)| {
            let is_long = format!("def {name} : ").len() + body.lines().next().map_or(0, str::len) > COLUMNS;
            format!("def {name}{}: {body}\n\n", if is_long { "\n  " } else { " " })
        };
        self.all.iter().filter(is_named).map(write).collect()
    }
}

/// The identifiers of a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
}
