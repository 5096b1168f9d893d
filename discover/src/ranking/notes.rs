//! Counts how often each reason made the run skip something.

use lanesmith_report::console::{self, counted};
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Notes(BTreeMap<String, u32>);

impl Notes {
    /// Reasons that differ only in a fragment's value names or in an intrinsic's types count as one.
    pub fn add(&mut self, note: String, count: u32) {
        let general = |word: &'_ str| match word.rsplit_once('.') {
            _ if word.starts_with("%x") => "an input".to_owned(),
            Some((stem, ty))
                if word.starts_with("@llvm.") && ty.starts_with(['v', 'f', 'i']) && ty.ends_with(char::is_numeric) =>
            {
                stem.into()
            }
            _ => word.into(),
        };
        *self.0.entry(note.split(' ').map(general).collect::<Vec<_>>().join(" ")).or_default() += count;
    }

    pub fn print(&self) {
        let mut notes: Vec<_> = self.0.iter().filter(|(_, count)| **count > 0).collect();
        notes.sort_by_key(|(_, count)| Reverse(**count));
        notes.iter().for_each(|(note, count)| console::note(format!("note: {note} ({})", counted(count, "time"))));
    }
}
