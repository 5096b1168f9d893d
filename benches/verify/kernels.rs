//! Checks llc's code for the corpus of `benches/tools/real-kernels`, and mutants of that code.

use crate::command;
use crate::mutants::mutation::{mutated, pick};
use lanesmith_asm::{AssemblyFile, Image, ImageKernel, Key, Value as Listed, ValueKind};
use lanesmith_bits::Sampler;
use lanesmith_emulator::{Argument, Dispatch, HiddenLayout, Kernel};
use lanesmith_isa::{Statement, Target};
use rayon::prelude::*;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::Duration;

const BUFFER_WORDS: u32 = 1 << 14;
/// A longer kernel gets no mutants, since the file is read again for each.
const MAX_MUTATED_LINES: usize = 1500;

/// The files of IR under the folder in `KERNELS`. Each has llc's code beside it.
fn files(processor: &str) -> Vec<PathBuf> {
    let folder = PathBuf::from(std::env::var_os("KERNELS").expect("KERNELS names the folder of real-kernels"));
    let all = folder.join(processor).read_dir().expect("the corpus is made for this processor").flatten();
    let mut files: Vec<_> =
        all.map(|file| file.path()).filter(|file| file.extension().is_some_and(|end| end == "ll")).collect();
    files.sort();
    files
}

fn verify(file: &Path, assembly: &Path, kernel: &str, seconds: &str) -> Vec<Value> {
    command::verify(file, &["--asm", &assembly.to_string_lossy(), "--function", kernel, "--timeout", seconds])
}

type Buffers = Vec<(usize, Vec<u8>)>;

struct Original {
    file: PathBuf,
    name: String,
    text: String,
    /// The indices of its lines in the text.
    lines: std::ops::Range<usize>,
}

fn originals(target: &Target) -> Vec<Original> {
    let kernels = |file: PathBuf| {
        let text = std::fs::read_to_string(file.with_extension("s")).expect("llc's code can be read");
        let functions =
            AssemblyFile::read(&text, target).functions.into_iter().filter(|code| code.launch.descriptor.is_some());
        functions.filter_map(move |code| {
            Some(Original { file: file.clone(), name: code.name?, text: text.clone(), lines: code.lines })
        })
    };
    files(target.name()).into_iter().flat_map(kernels).collect()
}

pub fn check(target: &Target) -> Vec<Value> {
    let check = |Original { file, name, .. }: &Original| verify(file, &file.with_extension("s"), name, "60");
    originals(target).par_iter().with_max_len(1).flat_map(check).collect()
}

/// Small integers as values, and in buffers either those or floats.
fn dispatch(kernel: &ImageKernel, seed: u64) -> Dispatch {
    let (mut sampler, listed) = (Sampler::new(seed), kernel.metadata.iter().flat_map(|metadata| &metadata.arguments));
    let argument = |entries: &lanesmith_asm::Entries| {
        let is_float = entries.name(Key::TypeName).is_some_and(|name| name.starts_with("float"));
        let mut word = |least| {
            if is_float { (0.1 + sampler.below(4000) as f32 / 1000.0).to_bits() } else { least + sampler.below(12) }
        };
        let mut bytes = |count, least| (0..count).flat_map(|_| word(least).to_le_bytes()).collect::<Vec<_>>();
        Some(match entries.get(Key::ValueKind)? {
            Listed::Kind(ValueKind::Hidden(_)) => return None,
            Listed::Kind(ValueKind::GlobalBuffer) => Argument::Buffer(bytes(BUFFER_WORDS, 0)),
            Listed::Kind(ValueKind::DynamicSharedPointer) => Argument::Local(8192),
            _ => Argument::Value(bytes(64, 5)[..entries.number(Key::Size)?.min(256) as usize].to_vec()),
        })
    };
    Dispatch {
        timeout: Duration::from_millis(500),
        // The corpus is linked with libclc, which a mutant may no longer show.
        hidden_layout: Some(HiddenLayout::Libclc),
        ..Dispatch::new(&[16, 16], &[8, 8], listed.filter_map(argument).collect())
    }
}

/// The buffers after each of a few launches. One that ends in a fault has none.
fn outcomes(text: &str, name: &str, target: &Target) -> Option<Vec<Option<Buffers>>> {
    let image = Image::load(&AssemblyFile::read(text, target)).ok()?;
    let described = image.kernels.iter().find(|kernel| kernel.name == name)?;
    let run = |seed| {
        let outcome = Kernel::new(&image, described).run(&dispatch(described, seed)).ok()?;
        outcome
            .faults
            .iter()
            .all(|fault| !fault.kind.is_undecided())
            .then(|| outcome.buffers.filter(|_| outcome.faults.is_empty()))
    };
    (0..2).map(run).collect()
}

/// The results for `count` mutants that `run` tells from their originals, where it runs those without a fault.
pub fn check_mutants(target: &Target, count: usize) -> Vec<Value> {
    let runnable = |original: Original| {
        let expected =
            outcomes(&original.text, &original.name, target).filter(|all| all.iter().any(Option::is_some))?;
        (original.lines.len() <= MAX_MUTATED_LINES).then_some((original, expected))
    };
    let originals: Vec<_> = originals(target).into_par_iter().filter_map(runnable).collect();
    let mutant = |sampler: &mut Sampler| {
        let (Original { file, name, text, lines: range }, expected) = pick(sampler, &originals)?;
        let (mut lines, at): (Vec<_>, _) =
            (text.lines().collect(), range.start + sampler.below(range.len() as u32) as usize);
        let old = lines[at].split(';').next()?.trim();
        let new = mutated(old, sampler.below(5), target, sampler)
            .filter(|new| new.is_empty() || Statement::read(new, target).is_ok())?;
        Statement::read(old, target).ok()?;
        lines[at] = &new;
        let text = lines.join("\n");
        outcomes(&text, name, target)?
            .iter()
            .zip(expected)
            .any(|(actual, expected)| expected.is_some() && actual != expected)
            .then_some(())?;
        let saved = tempfile::Builder::new().suffix(".s").tempfile().expect("a file can be made");
        std::fs::write(&saved, text).expect("a file can be written");
        let mut result = verify(file, saved.path(), name, "10").pop()?;
        result["function"] = format!("{name}, line {}: `{old}` to `{new}`", at + 1).into();
        Some(result)
    };
    let check = |seed| {
        let mut sampler = Sampler::new(seed as u64);
        std::iter::repeat_with(|| mutant(&mut sampler)).flatten().next().expect("the search goes on until it finds one")
    };
    (0..count).into_par_iter().with_max_len(1).map(check).collect()
}
