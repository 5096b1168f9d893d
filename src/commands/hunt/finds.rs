//! The finds of a run, one for each cause.

use super::cause::Cause;
use super::find::Find;
use super::reduce::size;
use crate::failure::{Failure, Fallible};
use std::path::PathBuf;

pub struct Entry {
    pub find: Find,
    pub folder: PathBuf,
    /// Those that it explains but that have more traits. They are kept in case the merge was wrong.
    others: Vec<Find>,
    /// How many functions were reduced to this cause, and how many more have its traits.
    pub reduced: u32,
    pub alike: u32,
}

pub struct Finds {
    pub root: PathBuf,
    pub entries: Vec<Entry>,
}

impl Finds {
    pub fn new(root: PathBuf) -> Self {
        Self { root, entries: Vec::new() }
    }

    /// The known cause that has the most in common with these traits.
    fn closest(&mut self, fits: impl Fn(&Cause) -> bool) -> Option<&mut Entry> {
        self.entries.iter_mut().filter(|entry| fits(&entry.find.cause)).max_by_key(|entry| entry.find.cause.traits())
    }

    /// A function with the traits of a known cause may yet have another, so ever fewer of them are reduced.
    pub fn is_worth_reducing(&mut self, traits: &Cause) -> bool {
        self.closest(|known| known.is_within(traits)).is_none_or(|entry| {
            let is_due = entry.alike + 1 >= entry.reduced * entry.reduced;
            entry.alike += u32::from(!is_due);
            is_due
        })
    }

    /// Writes it into the folder of its cause, and gives that folder if it is new.
    pub fn add(&mut self, find: Find) -> Fallible<Option<PathBuf>> {
        if let Some(entry) = self.closest(|known| known.explains(&find.cause)) {
            entry.reduced += 1;
            let twin = [&mut entry.find].into_iter().chain(&mut entry.others).find(|own| own.cause == find.cause);
            match twin {
                Some(own) if size(&find.case) < size(&own.case) => *own = find,
                Some(_) => return Ok(None),
                None => entry.others.push(find),
            }
            return entry.find.write(&entry.folder, &entry.others).map(|()| None);
        }
        // The folders of earlier runs stay as they are.
        let slug = find.cause.slug();
        let names = [slug.clone()].into_iter().chain((2..).map(|number| format!("{slug}-{number}")));
        let folder = names
            .map(|name| self.root.join(name))
            .find(|folder| folder.symlink_metadata().is_err())
            .unwrap_or_default();
        let (mut entry, mut outdated) =
            (Entry { find, folder: folder.clone(), others: Vec::new(), reduced: 1, alike: 0 }, Vec::new());
        for own in self.entries.extract_if(.., |own| entry.find.cause.explains(&own.find.cause)).collect::<Vec<_>>() {
            (entry.reduced, entry.alike) = (entry.reduced + own.reduced, entry.alike + own.alike);
            entry.others.extend([own.find].into_iter().chain(own.others));
            outdated.push(own.folder);
        }
        entry.find.write(&folder, &entry.others)?;
        for own in outdated {
            std::fs::remove_dir_all(&own)
                .map_err(|error| Failure::new(format!("cannot remove {}: {error}", own.display())))?;
        }
        self.entries.push(entry);
        Ok(Some(folder))
    }
}
