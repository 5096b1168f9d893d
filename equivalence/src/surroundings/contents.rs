//! The data of a section, in a form that does not depend on its spelling.

use lanesmith_isa::{Assembling, Directive, Expression, ExpressionError, Section, Target};

/// A longer fill is kept as its count, so that no line grows large.
const MAX_FILL_BYTES: i64 = 64;

/// Anything in a section but plain bytes.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Mark<'f> {
    Label(&'f str),
    Align(&'f Directive),
    /// A value of this many bytes that names a symbol.
    Value(u8, Expression),
    /// The count, the size and the value of a fill.
    Fill([i64; 3]),
    /// A line that is compared word by word, since it is not understood.
    Text(Vec<&'f str>),
    /// Code or descriptors between two pieces of data.
    Gap,
}

pub(super) struct Contents<'f> {
    /// As it is first declared.
    pub section: Section,
    bytes: Vec<u8>,
    /// The offset and the number of each line that adds bytes.
    lines: Vec<(usize, u32)>,
    /// Each with the number of plain bytes before it, and its line.
    pub marks: Vec<(usize, Mark<'f>, u32)>,
    /// The labels and alignments that belong to whatever comes next.
    pub waiting: Vec<(Mark<'f>, u32)>,
    /// Whether code or a descriptor came last.
    pub is_interrupted: bool,
    /// The function whose instruction came last.
    pub last_function: Option<usize>,
}

impl<'f> Contents<'f> {
    pub fn new(section: Section) -> Self {
        let (bytes, lines, marks, waiting) = Default::default();
        Self { section, bytes, lines, marks, waiting, is_interrupted: false, last_function: None }
    }

    /// Whether only a debugger or a person reads it.
    pub fn is_for_tools(&self) -> bool {
        let Section { name, flags, .. } = &self.section;
        let is_loaded = flags.as_ref().is_some_and(|flags| flags.contains('a'));
        name == ".eh_frame"
            || !is_loaded && [".debug", ".comment", ".stack_sizes"].iter().any(|start| name.starts_with(start))
    }

    fn flush(&mut self) {
        let offset = self.bytes.len();
        self.marks.extend(self.waiting.drain(..).map(|(mark, line)| (offset, mark, line)));
    }

    /// Keeps the waiting labels where they are, and drops the alignment after them.
    pub fn close(&mut self) {
        let labels = self.waiting.iter().rposition(|(mark, _)| matches!(mark, Mark::Label(_)));
        self.waiting.truncate(labels.map_or(0, |last| last + 1));
        self.flush();
    }

    fn open(&mut self, line: u32) {
        if std::mem::take(&mut self.is_interrupted) && !(self.bytes.is_empty() && self.marks.is_empty()) {
            self.marks.push((self.bytes.len(), Mark::Gap, line));
        }
        self.flush();
    }

    pub fn add_mark(&mut self, mark: Mark<'f>, line: u32) {
        self.open(line);
        self.marks.push((self.bytes.len(), mark, line));
    }

    fn add_bytes(&mut self, bytes: &[u8], line: u32) {
        self.open(line);
        self.lines.push((self.bytes.len(), line));
        self.bytes.extend(bytes);
    }

    /// Says whether the directive was plain data.
    pub fn add(&mut self, assembling: Assembling, line: u32, target: &Target) -> bool {
        let number =
            |value: &Expression| value.evaluate(target, |name| Err(ExpressionError::Undefined(name.into()))).ok();
        match assembling {
            Assembling::Bytes(bytes) => self.add_bytes(&bytes, line),
            Assembling::Values(size, values) => values.into_iter().for_each(|value| match number(&value) {
                Some(bits) => self.add_bytes(&bits.to_le_bytes()[..size.into()], line),
                None => self.add_mark(Mark::Value(size, value), line),
            }),
            Assembling::Fill { count, size, value } => match [count, size, value].each_ref().map(number) {
                [Some(count @ 0..=MAX_FILL_BYTES), Some(size @ 1..=4), Some(value)]
                    if count * size <= MAX_FILL_BYTES =>
                {
                    self.add_bytes(&value.to_le_bytes()[..size as usize].repeat(count as usize), line);
                }
                [Some(count), Some(size), Some(value)] => self.add_mark(Mark::Fill([count, size, value]), line),
                _ => return false,
            },
            _ => return false,
        }
        true
    }

    fn line_at(&self, offset: usize) -> Option<u32> {
        let after = self.lines.partition_point(|&(start, _)| start <= offset);
        Some(self.lines[after.checked_sub(1)?].1)
    }

    /// The lines of the first difference. Only the labels that `matters` picks count.
    pub fn difference(both: [&Self; 2], matters: impl Fn(&str) -> bool) -> Option<[Option<u32>; 2]> {
        let [old, new] = both.map(|contents| {
            let marks =
                contents.marks.iter().filter(|(_, mark, _)| !matches!(mark, Mark::Label(name) if !matters(name)));
            marks.collect::<Vec<_>>()
        });
        if both[0].bytes != both[1].bytes {
            let same = both[0].bytes.iter().zip(&both[1].bytes).take_while(|(old, new)| old == new).count();
            return Some(both.map(|contents| contents.line_at(same)));
        }
        let same = old.iter().zip(&new).take_while(|(old, new)| (old.0, &old.1) == (new.0, &new.1)).count();
        let is_placed_alike =
            both[0].section.flags == both[1].section.flags || old.is_empty() && both[0].bytes.is_empty();
        match same < old.len().max(new.len()) {
            true => Some([old, new].map(|marks| marks.get(same).map(|(.., line)| *line))),
            false => (!is_placed_alike).then(|| both.map(|contents| contents.line_at(0))),
        }
    }
}
