//! Standard output for results and standard error for notes, either of which may have lost its reader.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

/// The status that a shell gives a death by SIGPIPE. The work is unfinished, so no other status would be true.
const CLOSED_PIPE: i32 = 141;

static OUTLIVES_READER: AtomicBool = AtomicBool::new(false);

static CARRIES_FILE: AtomicBool = AtomicBool::new(false);

/// Leaves standard output to a file that was named `-`. Results then go to standard error.
pub fn give_way_to_file() {
    CARRIES_FILE.store(true, Ordering::Relaxed);
}

/// Keeps the process running when standard output closes, because a file is still to be written.
pub fn outlive_reader() {
    OUTLIVES_READER.store(true, Ordering::Relaxed);
}

pub fn print(text: &str) {
    if CARRIES_FILE.load(Ordering::Relaxed) { _ = io::stderr().write_all(text.as_bytes()) } else { print_file(text) }
}

/// Prints on standard output, even after `give_way_to_file`.
pub fn print_file(content: impl AsRef<[u8]>) {
    let mut out = io::stdout().lock();
    match out.write_all(content.as_ref()).and_then(|()| out.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            note(format!("error: cannot write to standard output: {error}"));
            std::process::exit(2);
        }
        Err(_) if OUTLIVES_READER.load(Ordering::Relaxed) => {}
        Err(_) => std::process::exit(CLOSED_PIPE),
    }
}

/// Prints lines for a person to read. They may hold names from the input, so control characters are escaped.
pub fn show(text: &str) {
    print(&harmless_lines(text));
}

/// Prints lines on standard error.
pub fn note(text: impl AsRef<str>) {
    _ = io::stderr().write_all(harmless_lines(text.as_ref()).as_bytes());
}

pub fn error(error: &impl Display) {
    note(format!("error: {error}"));
}

fn harmless_lines(text: &str) -> String {
    text.lines().map(|line| line.split('\t').map(harmless).collect::<Vec<_>>().join("\t") + "\n").collect()
}

/// Escapes control characters, so that a name can neither end a comment nor steer a terminal.
pub fn harmless(text: &str) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut shown, character| {
        match character.is_control() {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
        shown
    })
}

/// A count with its noun, such as `1 rule` or `2 searches`.
pub fn counted(count: impl Display, noun: &str) -> String {
    match count.to_string() {
        one if one == "1" => format!("1 {noun}"),
        many => format!("{many} {noun}{}", if noun.ends_with("ch") { "es" } else { "s" }),
    }
}

/// Quotes text as one word of a shell command.
pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+,./:".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}
