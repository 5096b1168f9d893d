//! The findings of a run, one for each cause.

use crate::cause::Cause;
use crate::error::HuntError;
use crate::finding::Finding;
use crate::reduce::size;
use std::path::PathBuf;

pub struct Entry {
    pub finding: Finding,
    pub folder: PathBuf,
    /// The findings that this one explains, but that have more traits. They are kept in case the merge was wrong.
    others: Vec<Finding>,
    /// How many functions were reduced to this cause.
    pub reduced: u32,
    /// How many more functions have the traits of this cause.
    pub alike: u32,
}

pub struct Findings {
    pub root: PathBuf,
    pub entries: Vec<Entry>,
}

impl Findings {
    pub fn new(root: PathBuf) -> Self {
        Self { root, entries: Vec::new() }
    }

    /// The known cause that has the most in common with these traits.
    fn closest(&mut self, fits: impl Fn(&Cause) -> bool) -> Option<&mut Entry> {
        self.entries
            .iter_mut()
            .filter(|entry| fits(&entry.finding.cause))
            .max_by_key(|entry| entry.finding.cause.traits())
    }

    /// A function with the traits of a known cause may still have another cause, so such functions are reduced
    /// ever more seldom, but not never.
    pub fn is_worth_reducing(&mut self, traits: &Cause) -> bool {
        self.closest(|known| known.is_within(traits)).is_none_or(|entry| {
            let is_due = entry.alike + 1 >= entry.reduced * entry.reduced;
            entry.alike += u32::from(!is_due);
            is_due
        })
    }

    /// Writes a finding into the folder of its cause, and gives that folder if it is new.
    pub fn add(&mut self, finding: Finding) -> Result<Option<PathBuf>, HuntError> {
        if let Some(entry) = self.closest(|known| known.explains(&finding.cause)) {
            entry.reduced += 1;
            let twin =
                [&mut entry.finding].into_iter().chain(&mut entry.others).find(|known| known.cause == finding.cause);
            match twin {
                Some(twin) if size(&finding.case) < size(&twin.case) => *twin = finding,
                Some(_) => return Ok(None),
                None => entry.others.push(finding),
            }
            return entry.finding.write(&entry.folder, &entry.others).map(|()| None);
        }
        // The folders of earlier runs stay as they are.
        let slug = finding.cause.slug();
        let names = [slug.clone()].into_iter().chain((2..).map(|number| format!("{slug}-{number}")));
        let folder = names
            .map(|name| self.root.join(name))
            .find(|folder| folder.symlink_metadata().is_err())
            .unwrap_or_default();
        let (mut entry, mut outdated) =
            (Entry { finding, folder: folder.clone(), others: Vec::new(), reduced: 1, alike: 0 }, Vec::new());
        for merged in self
            .entries
            .extract_if(.., |merged| entry.finding.cause.explains(&merged.finding.cause))
            .collect::<Vec<_>>()
        {
            (entry.reduced, entry.alike) = (entry.reduced + merged.reduced, entry.alike + merged.alike);
            entry.others.extend([merged.finding].into_iter().chain(merged.others));
            outdated.push(merged.folder);
        }
        entry.finding.write(&folder, &entry.others)?;
        for folder in outdated {
            std::fs::remove_dir_all(&folder).map_err(|cause| HuntError::Remove { folder, cause })?;
        }
        self.entries.push(entry);
        Ok(Some(folder))
    }
}
