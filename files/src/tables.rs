//! Rule tables in files.

use crate::{Content, FileError, TextFile};
use lanesmith_patterns::{Rule, Table, Union};
use std::path::{Path, PathBuf};

pub fn read_table(path: &Path) -> Result<Table, FileError> {
    table_of(&TextFile::read(path, Content::Table)?)
}

/// The table that an output holds, which is empty if there is none yet.
pub fn existing_table(path: &Path) -> Result<Table, FileError> {
    match crate::has_content(path) {
        true => table_of(&TextFile::read_output(path)?),
        false => Ok(Table::default()),
    }
}

/// Fails before a search, not after it, if the table cannot be added to.
pub fn reserve_table(path: Option<&PathBuf>) -> Result<(), FileError> {
    path.map_or(Ok(()), |path| crate::reserve_for_update(path).and_then(|()| existing_table(path).map(drop)))
}

/// Adds rules to those that the file holds by now. If that fails, the rules are in the error, so that they are not lost.
pub fn add_to_table(path: &Path, rules: Vec<Rule>) -> Result<(), FileError> {
    let new = Table::from(rules);
    let add = || {
        let _lock = crate::Lock::on(path)?;
        let mut union = Union::of(existing_table(path)?);
        for rule in new.rules.chunks(1) {
            let (name, wanted) = (union.add(rule), &rule[0].record.name);
            if name != *wanted {
                lanesmith_report::console::note(format!(
                    "note: `{wanted}` is the name of another rule, so this one is `{name}`"
                ));
            }
        }
        write_table(path, &union.into_table())
    };
    let alone = || {
        let mut union = Union::default();
        new.rules.chunks(1).for_each(|rule| _ = union.add(rule));
        union.into_table().write()
    };
    add().map_err(|failure| match new.rules.is_empty() {
        true => failure,
        false => FileError::RulesNotStored { cause: Box::new(failure), table: alone() },
    })
}

/// Keeps the comments of the table that is replaced.
pub fn write_table(path: &Path, table: &Table) -> Result<(), FileError> {
    let old = crate::has_content(path).then(|| TextFile::read_output(path).ok()).flatten();
    crate::write_atomically(path, &table.write_over(old.as_ref().map_or("", |file| &file.text)))
}

pub fn table_of(file: &TextFile) -> Result<Table, FileError> {
    Table::read(&file.text).map_err(|error| file.error_at(error.line, error.column, error.message))
}
