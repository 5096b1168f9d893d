//! A batch of changes to the lines of a function.

use crate::edited::{Edited, Origin};
use lanesmith_equivalence::Function;
use lanesmith_isa::SourceLine;
use std::collections::BTreeMap;

/// Each change is filed under the index of a line, and holds instructions as text.
#[derive(Default)]
pub(super) struct Changes {
    inserted: BTreeMap<usize, Vec<String>>,
    replaced: BTreeMap<usize, Option<String>>,
}

impl Changes {
    pub fn insert_before(&mut self, line: usize, code: String) {
        self.inserted.entry(line).or_default().push(code);
    }

    /// `None` removes the instruction. A label or a comment on its line stays in either case.
    pub fn replace(&mut self, line: usize, code: Option<String>) {
        self.replaced.insert(line, code);
    }

    /// New lines are indented and ended like those of the original.
    pub fn applied_to(mut self, edited: Edited, original: &Function) -> Edited {
        if self.inserted.is_empty() && self.replaced.is_empty() {
            return edited;
        }
        let model = original.lines.iter().find(|line| line.is_instruction() && line.label.is_none());
        let model = model.map_or("\t".into(), SourceLine::to_string);
        let indent = &model[..model.len() - model.trim_start_matches([' ', '\t']).len()];
        let ending = if model.ends_with("\r\n") { "\r\n" } else { "\n" };
        let mut result = Edited::default();
        for (index, (line, origin)) in edited.lines.into_iter().zip(edited.origins).enumerate() {
            let inserted = self.inserted.remove(&index).unwrap_or_default();
            let replacement = self.replaced.remove(&index);
            let stays = replacement.is_none();
            let rewritten =
                replacement.map(|code| line.to_string().replacen(line.code(), &code.unwrap_or_default(), 1));
            let texts = inserted.into_iter().map(|code| format!("{indent}{code}{ending}"));
            for text in texts.chain(rewritten.filter(|text| !text.trim().is_empty())) {
                let number = original.first_line + origin.index as u32;
                result.lines.push(SourceLine::read(&text, number, &original.context.target));
                result.origins.push(Origin { is_new: true, ..origin });
            }
            if stays {
                result.lines.push(line);
                result.origins.push(origin);
            }
        }
        result
    }
}
