//! Puts the backend's code into llc's text, with the descriptor, the metadata and the resource symbols that go with it.

use crate::bodies::{Body, assignment};
use crate::pal::PalMetadata;
use crate::room::{Counts, MOST_SGPRS, MOST_VGPRS, descriptor_of};
use itertools::Itertools;
use lanesmith_asm::{AssemblyFile, Descriptor, Field, KernelMetadata, Key};
use lanesmith_backend::Compiled;
use lanesmith_isa::{Directive, Item, SourceLine, integer};
use rustc_hash::FxHashMap;

/// The keys of a kernel's metadata that depend on its code. The arguments stay as llc lists them.
const CODE_KEYS: [Key; 8] = [
    Key::GroupSegmentFixedSize,
    Key::PrivateSegmentFixedSize,
    Key::SgprCount,
    Key::VgprCount,
    Key::AgprCount,
    Key::SgprSpillCount,
    Key::VgprSpillCount,
    Key::UsesDynamicStack,
];

pub(crate) struct Splice<'f> {
    lines: &'f [SourceLine],
    /// The text in the place of each changed line.
    replaced: FxHashMap<usize, String>,
    /// The most registers of any new callable function.
    most: Counts,
    pal: Option<PalMetadata<'f>>,
}

impl<'f> Splice<'f> {
    pub fn new(file: &'f AssemblyFile, is_for_pal: bool) -> Self {
        let lines = &file.listing.lines;
        Self {
            lines,
            replaced: FxHashMap::default(),
            most: Counts::default(),
            pal: is_for_pal.then(|| PalMetadata::read(lines)),
        }
    }

    /// With `keeps_counts`, the counts of registers that llc has declared stay, as upper bounds.
    pub fn replace(&mut self, body: &Body, code: &Compiled, is_callable: bool, keeps_counts: bool) {
        let statements = || code.program.iter().map(|line| &line.statement);
        let Some(range) = body.code() else { return };
        for index in range.clone() {
            // Debug information refers to its labels and files from outside.
            let line = &self.lines[index];
            let is_named = line.label.as_ref().is_some_and(|label| !label.starts_with(".LBB"));
            if !is_named && !matches!(line.directive(), Some(Directive::Other { name, .. }) if name == ".file") {
                self.replaced.insert(index, String::new());
            }
        }
        self.replaced.insert(range.start, statements().map(|it| SourceLine::of_statement(it, &body.target)).join(""));
        let mut counts = Counts::of(statements(), &body.target);
        let launch = code.environment().launch;
        if let Some((old, new)) = descriptor_of(body).zip(launch.and_then(|launch| launch.descriptor.as_ref())) {
            self.replace_descriptor(old, new);
            let count = |field| new.get(field).unwrap_or(0) as u16;
            (counts.vgprs, counts.sgprs) = (count(Field::NextFreeVgpr), count(Field::NextFreeSgpr));
        } else if is_callable && !keeps_counts {
            (self.most.vgprs, self.most.sgprs) = (self.most.vgprs.max(counts.vgprs), self.most.sgprs.max(counts.sgprs));
        }
        if let [Some(old), Some(new)] = [body.launch, launch].map(|launch| launch?.metadata.as_ref()) {
            self.replace_metadata(old, new);
        }
        if let Some(pal) = self.pal.as_mut().filter(|_| !keeps_counts) {
            pal.raise(body.label(), counts, &body.target);
        }
        self.restate(body, (!keeps_counts).then_some(counts));
    }

    fn replace_descriptor(&mut self, old: &Descriptor, new: &Descriptor) {
        let mut new = new.clone();
        new.settings.retain(|setting| setting.field != Field::KernargSize);
        new.set([(Field::KernargSize, old.get(Field::KernargSize))]);
        let fields = new.lines().filter(|line| matches!(line.directive(), Some(Directive::Field { .. })));
        let mut text = fields.map(|line| format!("\t{line}")).join("");
        for setting in &old.settings {
            self.replaced.insert(setting.line as usize - 1, std::mem::take(&mut text));
        }
    }

    fn replace_metadata(&mut self, old: &KernelMetadata, new: &KernelMetadata) {
        for key in CODE_KEYS.into_iter().filter(|&key| old.entries.get(key).is_some()) {
            if let Some(value) = new.entries.get(key) {
                self.set_value(old.entries.line_of(key) as usize - 1, value);
            }
        }
    }

    /// Replaces the last word of a line.
    fn set_value(&mut self, index: usize, value: impl std::fmt::Display) {
        let line = self.lines[index].to_string();
        let start = line.trim_end().trim_end_matches(|c: char| c.is_ascii_alphanumeric());
        self.replaced.insert(index, format!("{start}{value}\n"));
    }

    /// Sets the symbols that llc defines after a function, and drops the comments on it that no longer hold.
    fn restate(&mut self, body: &Body, counts: Option<Counts>) {
        let mut is_in_comments = false;
        for index in body.size..body.end {
            let line = &self.lines[index];
            if let Some(Directive::Section(section)) = line.directive() {
                is_in_comments = section.name == ".AMDGPU.csdata";
            }
            let is_comment = is_in_comments && matches!(line.item, Item::Empty) && line.label.is_none();
            // Without a descriptor, only these comments say how a kernel is entered.
            let tells_entry = descriptor_of(body).is_none() && line.comment().starts_with("COMPUTE_PGM_RSRC2");
            if is_comment && !tells_entry && (counts.is_some() || line.comment().starts_with("codeLenInByte")) {
                self.replaced.insert(index, String::new());
            }
            let Some((symbol, Some(old))) = assignment(line).map(|(symbol, value)| (symbol, integer(value))) else {
                continue;
            };
            let resource = symbol.rsplit_once('.');
            let value = match (resource.filter(|(function, _)| function.ends_with(body.label())), counts) {
                (Some((_, "num_vgpr")), Some(counts)) => counts.vgprs,
                (Some((_, "numbered_sgpr")), Some(counts)) => counts.sgprs,
                (Some((_, "uses_vcc")), Some(counts)) => counts.uses_vcc.into(),
                (Some((_, "num_agpr" | "private_seg_size" | "uses_flat_scratch")), Some(_)) => 0,
                _ => continue,
            };
            // A shader's counts include inputs that its code does not name.
            self.set_value(index, if self.pal.is_some() { old.max(value.into()) } else { value.into() });
        }
    }

    pub fn text(mut self) -> String {
        for (index, value) in self.pal.take().into_iter().flat_map(|pal| pal.raised) {
            self.set_value(index, format!("{value:#x}"));
        }
        for (index, (symbol, value)) in self.lines.iter().enumerate().filter_map(|(at, it)| Some((at, assignment(it)?)))
        {
            let needed = match symbol {
                MOST_VGPRS => self.most.vgprs,
                MOST_SGPRS => self.most.sgprs,
                _ => continue,
            };
            if integer(value).is_some_and(|declared| declared < needed.into()) {
                self.set_value(index, needed);
            }
        }
        let text =
            |(index, line): (usize, &SourceLine)| self.replaced.remove(&index).unwrap_or_else(|| line.to_string());
        self.lines.iter().enumerate().map(text).collect()
    }
}
