//! The user's files: text as people save it, outputs that lose nothing, and errors that point to a line.
//!
//! It takes paths, and gives a [`TextFile`] with its modules or its rule table. Start reading in `text_file.rs`, and for
//! outputs in `write.rs`.

mod capacity;
mod decode;
pub mod dumps;
mod error;
mod fences;
mod input;
mod ledger;
mod location;
mod parts;
mod store;
pub mod tables;
mod text_file;
mod verbatim;
mod write;

pub use error::{Diagnostic, FileError};
pub use fences::Content;
pub use input::{CodeFile, protect};
pub use location::{is_same_file, is_standard_output, resolved};
pub use store::{Store, digest};
pub use text_file::TextFile;
pub use verbatim::Verbatim;
pub use write::{
    Lock, has_content, is_stored, reserve, reserve_folder, reserve_for_assembly, reserve_for_update,
    share_with_results, write_atomically, write_bytes,
};
