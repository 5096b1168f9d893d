//! A file of assembly with its bytes as they were saved, so that an edit changes no other line.

use crate::ledger::{self, Access};
use crate::{FileError, TextFile, decode, input};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

/// The reader takes up to this many carriage returns before a line feed as a part of it.
const MAX_RETURNS: usize = 3;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16 { is_big_endian: bool },
}

impl Encoding {
    /// The encoding, and the length of the byte order mark.
    fn of(bytes: &[u8]) -> (Self, usize) {
        match encoding_rs::Encoding::for_bom(bytes) {
            Some((found, 2)) => (Self::Utf16 { is_big_endian: found == encoding_rs::UTF_16BE }, 2),
            found => (Self::Utf8, found.map_or(0, |(_, length)| length)),
        }
    }

    fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16 { is_big_endian: true } => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16 { is_big_endian: false } => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        }
    }
}

/// Byte ranges of the file.
struct Line {
    content: Range<usize>,
    ending: Range<usize>,
}

pub struct Verbatim {
    /// The text as every command reads it, without the host's part of an offload bundle.
    pub text: TextFile,
    bytes: Vec<u8>,
    /// The indices of the lines that go.
    removed: BTreeSet<usize>,
    /// The new lines that go before the line with each index.
    inserted: BTreeMap<usize, Vec<String>>,
}

impl Verbatim {
    /// `-` is standard input. An output that [`reserve_for_assembly`](crate::reserve_for_assembly) names may be this file.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let name = input::name_of(path);
        let bytes = decode::bytes_of(path, &name)?;
        ledger::record(path, Access::ReadAssembly)?;
        if let Some(kind) = decode::binary_kind(&bytes) {
            return Err(FileError::NotAssembly { file: name, kind });
        }
        let text = TextFile::new(&name, decode::text_of(bytes.clone(), &name)?).without_host()?;
        Ok(Self { text, bytes, removed: BTreeSet::new(), inserted: BTreeMap::new() })
    }

    /// Records the change from `old`, which has the file's lines or blanks in their place, to `new`. `origins` has, for
    /// each line of `new`, the number of the line of `old` that it may be.
    pub fn edit(&mut self, old: &str, new: &str, origins: impl IntoIterator<Item = Option<u32>>) {
        let (old, mut origins, mut next): (Vec<_>, _, _) = (old.lines().collect(), origins.into_iter(), 0);
        for line in new.lines() {
            let origin = origins.next().flatten().and_then(|number| (number as usize).checked_sub(1));
            match origin.filter(|&index| index >= next && old.get(index) == Some(&line)) {
                Some(index) => self.removed.extend(std::mem::replace(&mut next, index + 1)..index),
                None => self.inserted.entry(next).or_default().push(line.into()),
            }
        }
        self.removed.extend(next..old.len());
    }

    /// The file with its edits. A new line ends as its neighbour does.
    pub fn edited(&self) -> Vec<u8> {
        let (encoding, start) = Encoding::of(&self.bytes);
        let (lines, mut out) = (self.lines(encoding, start), self.bytes[..start].to_vec());
        let (line_feed, mut last_ending) = (encoding.encode("\n"), 0);
        let mut ending = &line_feed[..];
        for index in 0..=lines.len() {
            let line = lines.get(index);
            ending = line.map(|line| &self.bytes[line.ending.clone()]).filter(|end| !end.is_empty()).unwrap_or(ending);
            let new = self.inserted.get(&index).into_iter().flatten().map(|text| encoding.encode(text));
            let kept = line.filter(|_| !self.removed.contains(&index));
            for content in new.chain(kept.map(|line| self.bytes[line.content.clone()].to_vec())) {
                out.extend(content);
                out.extend(ending);
                last_ending = ending.len();
            }
        }
        if lines.last().is_some_and(|line| line.ending.is_empty()) {
            out.truncate(out.len() - last_ending);
        }
        out
    }

    /// Splits the bytes where [`decode::text_of`] leaves a line feed.
    fn lines(&self, encoding: Encoding, mut start: usize) -> Vec<Line> {
        let (carriage_return, line_feed) = (encoding.encode("\r"), encoding.encode("\n"));
        let (unit, length) = (line_feed.len(), self.bytes.len());
        let has = |character: &[u8], at: usize| self.bytes.get(at..).is_some_and(|rest| rest.starts_with(character));
        let mut lines = Vec::new();
        while start < length {
            let ends = |&at: &usize| has(&line_feed, at) || has(&carriage_return, at);
            let end = (start..length).step_by(unit).find(ends).unwrap_or(length);
            let after_returns = (end..).step_by(unit).take(MAX_RETURNS + 1).find(|&at| !has(&carriage_return, at));
            let next = length.min(after_returns.filter(|&at| has(&line_feed, at)).unwrap_or(end) + unit);
            lines.push(Line { content: start..end, ending: end..next });
            start = next;
        }
        lines
    }
}
