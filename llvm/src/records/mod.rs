//! The records of LLVM's AMDGPU target, as `llvm-tblgen --dump-json` prints them.

mod init;
mod read;

pub use init::{Argument, DagInit, Init};
pub use read::RecordsError;

use rustc_hash::FxHashMap;

/// One `def`, with those of its fields that `read::FIELDS` names.
#[derive(Debug, Default)]
pub struct Record {
    pub name: String,
    pub classes: Vec<String>,
    /// The `file:line` of the `def`, and then of each `defm` around it. LLVM prints them from release 19 on.
    pub places: Vec<String>,
    fields: Vec<(&'static str, Init)>,
}

impl Record {
    pub fn is(&self, class: &str) -> bool {
        self.classes.iter().any(|known| known == class)
    }

    /// A field that the record lacks is unset.
    pub fn get(&self, field: &str) -> &Init {
        assert!(read::FIELDS.contains(&field), "`{field}` is not read");
        self.fields.iter().find(|(name, _)| *name == field).map_or(&Init::Unset, |(_, value)| value)
    }

    pub fn has(&self, bit: &str) -> bool {
        self.get(bit).integer().is_some_and(|value| value != 0)
    }

    pub fn fields(&self) -> &[(&'static str, Init)] {
        &self.fields
    }

    pub fn is_anonymous(&self) -> bool {
        self.name.starts_with("anonymous_")
    }

    /// A name for messages. An anonymous record goes by its class.
    pub fn label(&self) -> &str {
        self.classes.last().filter(|_| self.is_anonymous()).unwrap_or(&self.name)
    }
}

#[derive(Default)]
pub struct Records {
    by_name: FxHashMap<String, Record>,
}

impl Records {
    pub fn get(&self, name: &str) -> Option<&Record> {
        self.by_name.get(name)
    }

    /// The record that a value names.
    pub fn of(&self, value: &Init) -> Option<&Record> {
        self.get(value.def()?)
    }

    /// The records that a list names.
    pub fn all_in<'r>(&'r self, list: &'r Init) -> impl Iterator<Item = &'r Record> {
        list.items().iter().filter_map(|item| self.of(item))
    }

    /// The records of a class, in no order.
    pub fn instances<'r>(&'r self, class: &'r str) -> impl Iterator<Item = &'r Record> {
        self.by_name.values().filter(move |record| record.is(class))
    }
}
