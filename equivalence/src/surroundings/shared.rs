//! Compares the parts of two files that any function might meet.

use super::contents::Contents;
use super::inventory::{Attributes, Inventory};
use super::metadata;
use crate::objection::Objection;
use lanesmith_asm::AssemblyFile;
use lanesmith_isa::{Section, SourceLine};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct Surroundings<'f> {
    pub inventories: [Inventory<'f>; 2],
    /// The first difference that may bear on any function.
    pub(super) shared: Result<(), Objection>,
    /// The differences in the metadata, by the kernel's name.
    pub(super) metadata: BTreeMap<Option<String>, Objection>,
    /// The symbols that data, directives and the operands of instructions name in either file. A branch does not count.
    pub(super) named: FxHashSet<String>,
    /// Whether the files differ only in comments and blank lines. That is worked out only where something is not followed.
    pub(super) is_same_text: bool,
}

fn text(file: &AssemblyFile) -> impl Iterator<Item = (Option<&str>, &str)> {
    fn parts(line: &SourceLine) -> (Option<&str>, &str) {
        (line.label.as_deref(), line.code())
    }
    file.listing.lines.iter().map(parts).filter(|&parts| parts != (None, ""))
}

impl<'f> Surroundings<'f> {
    pub fn new(files: [&'f AssemblyFile; 2]) -> Self {
        let inventories = files.map(Inventory::of);
        let uses = inventories.iter().flat_map(|inventory| &inventory.bodies).flat_map(|body| &body.uses);
        let mut named: FxHashSet<_> = uses.filter(|used| !used.is_branch).map(|used| used.symbol.to_owned()).collect();
        named.extend(inventories.iter().flat_map(|inventory| &inventory.named).cloned());
        let has_gap = |inventory: &Inventory| {
            inventory.obstacle.is_some() || inventory.descriptors.iter().flatten().any(Result::is_err)
        };
        let is_same_text = inventories.iter().any(has_gap) && text(files[0]).eq(text(files[1]));
        let mut surroundings = Self { inventories, shared: Ok(()), metadata: BTreeMap::new(), named, is_same_text };
        surroundings.shared = metadata::differences(files).and_then(|differences| {
            surroundings.metadata = differences;
            surroundings.compare()
        });
        surroundings
    }

    fn is_function(&self, name: &str) -> bool {
        self.inventories.iter().any(|inventory| inventory.is_function(name))
    }

    fn compare(&self) -> Result<(), Objection> {
        for (side, inventory) in self.inventories.iter().enumerate().filter(|_| !self.is_same_text) {
            inventory.obstacle.iter().try_for_each(|(line, what)| Err(Objection::unsupported(side, *line, what)))?;
        }
        let mut stray =
            self.metadata.iter().filter(|(name, _)| name.as_ref().is_none_or(|name| !self.is_function(name)));
        stray.try_for_each(|(_, objection)| Err(objection.clone()))?;
        let [old, new] = self.inventories.each_ref().map(|inventory| &inventory.directives);
        let same = old.iter().zip(new).take_while(|(old, new)| old.0 == new.0).count();
        if let Some((words, _)) = new.get(same).or(old.get(same)) {
            let lines = [old, new].map(|directives| directives.get(same).map(|(_, line)| *line));
            return Err(Objection::new(lines, format!("the files differ at `{:.60}`", words.join(" ").trim())));
        }
        self.compare_data()?;
        let described: BTreeSet<_> =
            self.inventories.iter().flat_map(|inventory| inventory.attributes.keys()).collect();
        let is_shared =
            |name: &&&str| !self.is_function(name) && (!name.starts_with(".L") && !name.ends_with("$local"));
        described.into_iter().filter(is_shared).try_for_each(|name| self.compare_attributes(name))?;
        let named: BTreeSet<_> = self.inventories.iter().flat_map(|inventory| &inventory.named).collect();
        named.into_iter().try_for_each(|symbol| self.compare_meanings(symbol))
    }

    fn compare_data(&self) -> Result<(), Objection> {
        let mut sections = BTreeMap::<_, [Option<&Contents>; 2]>::new();
        for (side, inventory) in self.inventories.iter().enumerate() {
            for contents in inventory.sections.iter().filter(|contents| !contents.is_for_tools()) {
                sections.entry((&contents.section.name, &contents.section.group)).or_default()[side] = Some(contents);
            }
        }
        let empty = Contents::new(Section::default());
        let is_exported = |name: &str| {
            let attributes = self.inventories.iter().filter_map(|inventory| inventory.attributes.get(name));
            attributes.into_iter().any(|(attributes, _)| attributes.binding.is_some())
        };
        for ((name, _), both) in sections {
            let both = both.map(|contents| contents.unwrap_or(&empty));
            if let Some(lines) = Contents::difference(both, |label| self.named.contains(label) || is_exported(label)) {
                return Err(Objection::new(lines, format!("the data of `{name}` differs")));
            }
        }
        Ok(())
    }

    pub(super) fn compare_attributes(&self, symbol: &str) -> Result<(), Objection> {
        let both = self.inventories.each_ref().map(|inventory| inventory.attributes.get(symbol).copied());
        let [old, new] = both.map(|found| {
            let attributes = found.map(|(attributes, _)| attributes).unwrap_or_default();
            Attributes { size: attributes.size.filter(|_| !self.is_function(symbol)), ..attributes }
        });
        Objection::unless(old == new, both.map(|found| found.map(|(_, line)| line)), || {
            format!("`{symbol}` differs in its binding, visibility, type or size")
        })
    }

    pub(super) fn compare_meanings(&self, symbol: &str) -> Result<(), Objection> {
        let [old, new] = &self.inventories;
        let lines = [old, new].map(|inventory| inventory.line_of(symbol));
        for (side, inventory) in self.inventories.iter().enumerate() {
            if let Some(label) =
                inventory.labels.get(symbol).filter(|label| inventory.sections[label.section].is_for_tools())
            {
                return Err(Objection::unsupported(
                    side,
                    label.line,
                    format!("a use of `{symbol}`, which is not loaded"),
                ));
            }
        }
        Objection::unless(old.meaning(symbol) == new.meaning(symbol), lines, || {
            format!("`{symbol}` stands for something else")
        })
    }

    /// Whether the kernel's arguments lie where they did.
    pub fn has_same_metadata(&self, name: &str) -> bool {
        !self.metadata.contains_key(&Some(name.to_owned()))
    }
}
