//! Picks the code out of Markdown, such as a bug report.

use crate::FileError;
use crate::TextFile;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use std::ops::Range;

/// The kind of code that a file is read for.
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

/// The byte ranges of the code in each fenced block, without the indentation or quote marks around it.
fn fenced_blocks(text: &str) -> Vec<Vec<Range<usize>>> {
    let (mut blocks, mut is_fenced) = (Vec::<Vec<_>>::new(), false);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                blocks.push(Vec::new());
                is_fenced = true;
            }
            Event::End(TagEnd::CodeBlock) => is_fenced = false,
            Event::Text(_) if is_fenced => blocks.last_mut().expect("a block has started").push(range),
            _ => {}
        }
    }
    blocks
}

impl TextFile {
    /// Whether it has instructions, includes some or names their target, and no IR.
    pub fn is_assembly(&self) -> bool {
        let shows_assembly = |line: &str| {
            let after_label = line.split_once(':').map_or("", |(_, rest)| rest);
            [line, after_label].iter().any(|code| Content::Assembly.is_shown_by(code))
                || [".include", ".amdgcn_target"].iter().any(|directive| line.trim_start().starts_with(directive))
        };
        let code = || self.text.lines().filter(|line| !line.trim_start().starts_with([';', '#', '/']));
        !code().any(|line| Content::Ir.is_shown_by(line)) && code().any(shows_assembly)
    }

    /// Of Markdown, keeps the code blocks that show this content, or else all of them. Every line stays where it was.
    pub fn keeping(self, content: Content) -> Result<Self, FileError> {
        let is_markdown = content != Content::Anything && (self.text.contains("```") || self.text.contains("~~~"));
        let mut blocks = if is_markdown { fenced_blocks(&self.text) } else { Vec::new() };
        if blocks.is_empty() {
            return Ok(self);
        }
        let shows_content = |block: &Vec<Range<usize>>| {
            block.iter().flat_map(|range| self.text[range.clone()].lines()).any(|line| content.is_shown_by(line))
        };
        if blocks.iter().any(shows_content) {
            blocks.retain(shows_content);
            // Functions of IR have names. Other blocks are more often a before and an after than two parts of one.
            if let ([first, second, ..], false) = (&blocks[..], content == Content::Ir) {
                let [first, second] = [first, second].map(|block| self.text[..block[0].start].matches('\n').count());
                let message = format!("this code block may be meant, or that on line {first}; keep only one");
                return Err(self.error_at(second as u32, 0, message));
            }
        }
        let (mut code, mut copied) = (String::new(), 0);
        for range in blocks.into_iter().flatten() {
            code.extend(self.text[copied..range.start].matches('\n'));
            copied = range.end;
            code += &self.text[range];
        }
        Ok(Self::new(&self.name, code))
    }
}
