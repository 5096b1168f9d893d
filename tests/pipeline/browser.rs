//! Opens a page in headless Chromium.

use crate::support::Folder;
use std::os::unix::fs::MetadataExt;

impl Folder {
    /// The page's title, as HTML, after its scripts have run.
    pub fn title_in_browser(&self, page: &str) -> String {
        const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --user-data-dir=profile --dump-dom";
        // Chromium has no sandbox for root.
        let sandbox = if self.path(page).metadata().unwrap().uid() == 0 { " --no-sandbox" } else { "" };
        let dump = self.program("chromium", &format!("{FLAGS}{sandbox} {page}"));
        let title = dump.out.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
        title.expect(&dump.errors).0.into()
    }
}
