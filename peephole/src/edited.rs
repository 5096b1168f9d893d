//! The lines of a function while the pass changes them.

use lanesmith_isa::{SourceLine, Statement, Target};
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(crate) struct Edited {
    pub lines: Vec<SourceLine>,
    /// One for each line.
    pub origins: Vec<Origin>,
}

/// The place of a line among the function's original lines. Indices never fall from one line to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The index of the original line that it is, replaces, or was put before.
    pub index: usize,
    /// False only for the original line itself, byte for byte.
    pub is_new: bool,
}

impl Edited {
    pub fn of(original: &[SourceLine]) -> Self {
        Self {
            lines: original.to_vec(),
            origins: (0..original.len()).map(|index| Origin { index, is_new: false }).collect(),
        }
    }

    /// Replaces the instructions of some lines, and inserts others before some lines. A label stays where it is, and a
    /// comment stays with the first new instruction. It gives for each line whether it is one of the new, or follows a gap.
    pub fn change(
        &mut self,
        mut replaced: BTreeMap<usize, Vec<Statement>>,
        inserted: &[(usize, Statement)],
        target: &Target,
    ) -> Vec<bool> {
        let (Self { lines, origins }, mut is_changed, mut follows_gap) = (std::mem::take(self), Vec::new(), false);
        for (index, (line, origin)) in lines.into_iter().zip(origins).enumerate() {
            let plain = |statement: &Statement| format!("\t{}\n", statement.print(target));
            let mut texts: Vec<_> =
                inserted.iter().filter(|(before, _)| *before == index).map(|(_, statement)| plain(statement)).collect();
            let statements = replaced.remove(&index);
            match statements.as_deref() {
                Some([]) => texts.extend(line.label.is_some().then(|| line.with_code(""))),
                Some([first, rest @ ..]) => {
                    texts.extend([line.with_code(&first.print(target))].into_iter().chain(rest.iter().map(plain)))
                }
                None => {}
            }
            let count = texts.len();
            for (position, mut text) in texts.into_iter().enumerate() {
                // The last line of a file may have no line ending.
                text.extend((position + 1 < count && !text.ends_with('\n')).then_some('\n'));
                self.lines.push(SourceLine::read(&text, 0, target));
                self.origins.push(Origin { is_new: true, ..origin });
                is_changed.push(true);
            }
            if statements.is_none() {
                is_changed.push(line.is_instruction() && std::mem::take(&mut follows_gap));
                self.lines.push(line);
                self.origins.push(origin);
            }
            follows_gap |= statements.is_some();
        }
        is_changed
    }
}
