//! Picks the code out of Markdown, such as a bug report.

use super::TextFile;
use crate::failure::Fallible;
use std::ops::Range;

/// What a file is read for.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Ir,
    Assembly,
    Table,
    Recipe,
    /// The text as it is.
    Anything,
}

impl Content {
    /// Whether a line shows that its block is of this kind.
    fn is_shown_by(self, line: &str) -> bool {
        let starts: &[&str] = match self {
            Content::Ir => &["define ", "declare ", "attributes #"],
            Content::Assembly => &["s_", "v_", "ds_", "flat_", "global_", "buffer_"],
            Content::Table | Content::Recipe => &["version", "(version", "(", "Table("],
            Content::Anything => &[],
        };
        starts.iter().any(|start| line.trim_start().starts_with(start))
    }
}

/// The lines within each pair of fences, counted from zero.
fn blocks(text: &str) -> Vec<Range<usize>> {
    let is_fence = |line: &str| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
    let fences: Vec<_> = text.lines().enumerate().filter(|(_, line)| is_fence(line)).map(|(index, _)| index).collect();
    fences.chunks(2).map(|pair| pair[0] + 1..pair.get(1).copied().unwrap_or(usize::MAX)).collect()
}

impl TextFile {
    /// Only the blocks of this content, with every line where it was. If no block shows it, only the fences go.
    pub fn keeping(self, content: Content) -> Fallible<Self> {
        let is_markdown = content != Content::Anything && (self.text.contains("```") || self.text.contains("~~~"));
        let all = if is_markdown { blocks(&self.text) } else { Vec::new() };
        if all.is_empty() {
            return Ok(self);
        }
        let holder = |blocks: &[Range<usize>], line: usize| {
            blocks.get(blocks.partition_point(|block| block.end <= line)).filter(|block| block.contains(&line)).cloned()
        };
        let showing = self.text.lines().enumerate().filter(|(_, line)| content.is_shown_by(line));
        let mut kept: Vec<_> = showing.filter_map(|(index, _)| holder(&all, index)).collect();
        kept.dedup();
        // Functions of IR have names. Other blocks are more often a before and an after than two parts of one.
        if let [first, second, ..] = &kept[..]
            && content != Content::Ir
        {
            let message = format!("this code block may be meant, or that on line {}; keep only one", first.start);
            return Err(self.failure_at(second.start as u32, 0, message));
        }
        let is_fence = |index: usize| {
            holder(&all, index).is_none() && {
                let next = all.partition_point(|block| block.end < index);
                all.get(next).is_some_and(|block| block.end == index || block.start == index + 1)
            }
        };
        let is_kept = |index| if kept.is_empty() { !is_fence(index) } else { holder(&kept, index).is_some() };
        let lines =
            self.text.lines().enumerate().flat_map(|(index, line)| [if is_kept(index) { line } else { "" }, "\n"]);
        Ok(Self::new(&self.name, lines.collect()))
    }
}
