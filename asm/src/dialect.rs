//! Finds the wave size and the syntax in which each function is written, since llc's files do not state them.

use crate::descriptor::Field;
use crate::file::{AssemblyFile, MachineFunction};
use crate::relabel::label_targets;
use crate::settled::settled;
use crate::symbols::Symbols;
use lanesmith_isa::{Features, Item, Listing, SourceLine, Statement, Target, Template, integer};

/// A processor, and which of its wave size and its syntax the user has chosen. The text decides the others.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub target: Target,
    pub fixes_wave_size: bool,
    pub fixes_syntax: bool,
}

impl From<Target> for Dialect {
    /// Leaves both to the text.
    fn from(target: Target) -> Self {
        Self { target, fixes_wave_size: false, fixes_syntax: false }
    }
}

impl Dialect {
    /// The targets in which the text may be written, with the likeliest first.
    pub fn candidates(&self, text: &str) -> Vec<Target> {
        let mut target = self.target;
        if target.has(Features::GFX10_UP) && !self.fixes_wave_size {
            target = target.with_wave_size(wave_size_shown(text).unwrap_or(target.wave_size()));
        }
        if target.has(Features::GFX11_UP) && !self.fixes_syntax {
            target = target.with_true16(names_halves(text));
        }
        Self { target, ..*self }.variants()
    }

    fn variants(&self) -> Vec<Target> {
        let (target, mut all) = (self.target, vec![self.target]);
        if target.has(Features::GFX11_UP) && !self.fixes_syntax {
            all.push(target.with_true16(!target.has(Features::TRUE16)));
        }
        if target.has(Features::GFX10_UP) && !self.fixes_wave_size {
            all.extend(all.clone().into_iter().map(|target| target.with_wave_size(32 + 64 - target.wave_size())));
        }
        all
    }
}

/// The wave size of the first descriptor, or else of the code that saves EXEC.
fn wave_size_shown(text: &str) -> Option<u32> {
    let described = text.split_once(".amdhsa_wavefront_size32").and_then(|(_, rest)| rest.split_whitespace().next());
    let saved = || [("saveexec_b32", 32), ("saveexec_b64", 64)].into_iter().find(|(name, _)| text.contains(name));
    described.and_then(integer).map(|is_32| if is_32 == 0 { 64 } else { 32 }).or_else(|| Some(saved()?.1))
}

/// Whether a vector register is followed by `.l` or `.h`.
fn names_halves(text: &str) -> bool {
    text.match_indices('.').any(|(at, _)| {
        let (before, mut after) = (&text[..at], text[at + 1..].chars());
        let stem = before.trim_end_matches(|c: char| c.is_ascii_digit());
        (stem.len() < at && stem.ends_with('v') || before.ends_with(']'))
            && matches!(after.next(), Some('l' | 'h'))
            && after.next().is_none_or(|next| !next.is_alphanumeric() && next != '_')
    })
}

impl AssemblyFile {
    /// Reads each function in its own wave size and syntax, and takes the file's symbols as operands. A kernel has the
    /// wave size of its descriptor, unless the dialect fixes another.
    pub fn read_as_written(text: &str, dialect: &Dialect) -> Self {
        let likeliest = Dialect { target: dialect.candidates(text)[0], ..*dialect };
        let mut file = Self::read(text, &likeliest.target);
        let mut symbols = Symbols::of(&file.listing);
        let with_target =
            |function: &MachineFunction| (function.lines.clone(), file.target_of(function, likeliest, &mut symbols));
        let mut exceptions: Vec<_> = file.functions.iter().map(with_target).collect();
        exceptions.retain(|(_, target)| *target != likeliest.target);
        if !exceptions.is_empty() {
            file = Self::of_listing(Listing::read_mixed(text, &likeliest.target, &exceptions));
        }
        for function in &mut file.functions {
            if let Ok(at) = exceptions.binary_search_by_key(&function.lines.start, |(lines, _)| lines.start) {
                function.target = exceptions[at].1;
            }
            for index in function.lines.clone() {
                let line = &mut file.listing.lines[index];
                if let Some(statement) = with_symbols(line, index, &function.target, &mut symbols) {
                    line.item = Item::Statement(statement);
                }
            }
        }
        label_targets(&mut file);
        file
    }

    /// The variant in which the fewest lines of the function are opaque.
    fn target_of(&self, function: &MachineFunction, mut dialect: Dialect, symbols: &mut Symbols) -> Target {
        if let Some(descriptor) = function.launch.descriptor.as_ref().filter(|_| !dialect.fixes_wave_size)
            && descriptor.settings.iter().any(|setting| setting.field == Field::WavefrontSize32)
            && let Some(Ok(descriptor)) = settled(function, symbols)
        {
            let lanes = if descriptor.get(Field::WavefrontSize32) == Some(1) { 32 } else { 64 };
            dialect = Dialect { target: dialect.target.with_wave_size(lanes), fixes_wave_size: true, ..dialect };
        }
        let instructions = || self.lines(function).iter().filter(|line| line.is_instruction() && !line.is_conditional);
        let opaque = || instructions().filter(|line| matches!(line.item, Item::Opaque(..)));
        let reads = |line: &SourceLine, target: &Target| {
            matches!(SourceLine::read(line.code(), 0, target).item, Item::Statement(_))
        };
        let mut variants = dialect.variants();
        variants.retain(|target| *target == dialect.target || opaque().any(|line| reads(line, target)));
        match variants[..] {
            [only] => only,
            _ => {
                let unread = |target: &Target| instructions().filter(|line| !reads(line, target)).count();
                variants.into_iter().min_by_key(unread).unwrap_or(dialect.target)
            }
        }
    }
}

/// The statement of a line whose operands are expressions. Like the assembler, it folds those that it already knows.
fn with_symbols(line: &SourceLine, index: usize, target: &Target, symbols: &mut Symbols) -> Option<Statement> {
    let is_open = match &line.item {
        Item::Opaque(..) => !line.is_conditional,
        Item::Statement(statement) => statement.symbolic().is_some(),
        _ => false,
    };
    let template = is_open.then(|| Template::of(line.code(), |name| name == "." || symbols.is_defined(name)))??;
    template.read(target, |expression| {
        symbols.value(expression, index).ok().filter(|value| value.known_from <= index).map(|value| value.bits)
    })
}
