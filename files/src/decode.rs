//! Turns the bytes of a file into plain text.

use crate::FileError;
use crate::parts::{BUNDLE_START, is_for_amdgpu};
use encoding_rs::UTF_8;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

pub const MAX_BYTES: usize = 250_000_000;

const BINARY_BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// The invisible characters that text picks up in web pages and word processors.
const ODD_SPACES: [char; 6] = ['\u{a0}', '\u{2007}', '\u{2009}', '\u{202f}', '\u{200b}', '\u{feff}'];

pub(crate) fn bytes_of(path: &Path, name: &str) -> Result<Vec<u8>, FileError> {
    let bytes = if path == Path::new("-") { limited(io::stdin(), 0) } else { contents(path) };
    bytes.map_err(|cause| FileError::Read { file: name.into(), cause })
}

/// The object files for AMD GPUs that the bytes are, or hold as an offload bundle.
pub(crate) fn objects_in(bytes: &[u8]) -> Vec<&[u8]> {
    let entries = bundle_entries(bytes).unwrap_or_default().into_iter();
    let parts = entries.filter(|(name, _)| is_for_amdgpu(name)).map(|(_, code)| code);
    parts.chain([bytes]).filter(|code| code.starts_with(b"\x7fELF")).collect()
}

/// What the bytes are, if a compiler or an assembler made them and they are not text.
pub(crate) fn binary_kind(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x7f, b'E', b'L', b'F', ..] => Some("a code object"),
        _ if is_bitcode(bytes) => Some("LLVM bitcode"),
        [b'C', b'C', b'O', b'B', _, 0, ..] => Some("a compressed offload bundle"),
        _ => bytes.starts_with(BINARY_BUNDLE).then_some("a binary offload bundle"),
    }
}

fn is_bitcode(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..])
}

/// Bitcode is read as `llvm-dis` prints it.
pub(crate) fn text_of(bytes: Vec<u8>, name: &str) -> Result<String, FileError> {
    let failure = |cause| FileError::Read { file: name.into(), cause };
    let bytes = match bytes[..] {
        _ if is_bitcode(&bytes) => disassembled(&bytes).map_err(failure)?,
        _ if bytes.starts_with(BINARY_BUNDLE) => unbundled(&bytes).map_err(failure)?,
        [b'C', b'C', b'O', b'B', _, 0, ..] => return Err(FileError::CompressedBundle(name.into())),
        [0x7f, b'E', b'L', b'F', ..] => return Err(FileError::ObjectFile(name.into())),
        _ => bytes,
    };
    // The library follows a byte order mark.
    let mut text = UTF_8.decode(&bytes).0.into_owned();
    if text.contains('\0') {
        return Err(FileError::NotText(name.into()));
    }
    if text.contains('\r') {
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(if text.is_ascii() { text } else { text.replace(ODD_SPACES, " ") })
}

fn contents(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    limited(&file, file.metadata()?.len() as usize)
}

/// Reads up to the limit on a file's size. `size` is a lower bound that is known beforehand.
fn limited(source: impl Read, size: usize) -> io::Result<Vec<u8>> {
    let check = |size| match size > MAX_BYTES {
        true => Err(io::Error::other(format!("it is larger than the limit of {} MB", MAX_BYTES / 1_000_000))),
        false => Ok(size),
    };
    let mut bytes = Vec::with_capacity(check(size)?);
    check(source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?).map(|_| bytes)
}

/// The name and the content of each entry of a binary offload bundle. Its header is a count, and for each entry an
/// offset, a size and a name with its length.
fn bundle_entries(bundle: &[u8]) -> Option<Vec<(String, &[u8])>> {
    fn number(header: &mut &[u8]) -> Option<usize> {
        usize::try_from(u64::from_le_bytes(header.split_off(..8)?.try_into().ok()?)).ok()
    }
    let mut header = bundle.strip_prefix(BINARY_BUNDLE)?;
    let count = number(&mut header)?;
    let entry = |_| {
        let (offset, size, length) = (number(&mut header)?, number(&mut header)?, number(&mut header)?);
        Some((String::from_utf8_lossy(header.split_off(..length)?).into(), bundle.get(offset..)?.get(..size)?))
    };
    (0..count).map(entry).collect()
}

/// The bitcode for AMD GPUs in a binary offload bundle, as a bundle of text.
fn unbundled(bundle: &[u8]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for (name, code) in bundle_entries(bundle).ok_or_else(|| io::Error::other("the offload bundle is cut short"))? {
        writeln!(text, "; {BUNDLE_START}{}", name.escape_debug())?;
        match is_for_amdgpu(&name) {
            true if code.starts_with(b"\x7fELF") => {
                return Err(io::Error::other("the offload bundle holds object files; build with -emit-llvm"));
            }
            true => text.extend(disassembled(code)?),
            false => {}
        }
    }
    Ok(text)
}

/// Runs `$LLVM_DIS`, else the newest `llvm-dis` on the PATH.
fn disassembled(bitcode: &[u8]) -> io::Result<Vec<u8>> {
    let programs = match std::env::var("LLVM_DIS") {
        Ok(program) if !program.is_empty() => vec![program],
        _ => (14..40).rev().map(|version| format!("llvm-dis-{version}")).chain(["llvm-dis".into()]).collect(),
    };
    let (mut input, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(bitcode).and_then(|()| input.rewind())?;
    let start = |program: &String| {
        let (input, errors) = (input.try_clone().ok()?, errors.try_clone().ok()?);
        Command::new(program).stdin(input).stdout(Stdio::piped()).stderr(errors).spawn().ok()
    };
    let missing = || io::Error::other("it is LLVM bitcode, and no llvm-dis runs: name one with $LLVM_DIS");
    let mut child = programs.iter().find_map(start).ok_or_else(missing)?;
    let text = limited(child.stdout.take().expect("it is piped"), 0);
    if child.wait()?.success() || text.is_err() {
        return text;
    }
    errors.rewind()?;
    let said = String::from_utf8_lossy(&limited(errors, 0)?).lines().next().unwrap_or("llvm-dis failed").to_owned();
    Err(io::Error::other(said))
}
