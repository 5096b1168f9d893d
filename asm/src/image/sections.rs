//! Puts each line of a file at its offset in its section.

use super::parts::{DataSection, Image};
use crate::file::AssemblyFile;
use crate::symbols::Symbols;
use lanesmith_isa::{Assembling, Class, Directive, Effect, Expression, Item, Section, SourceLine, SyntaxError, Target};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Until the sizes are known, each section has the addresses that start with its number above these bits.
const OFFSET_BITS: u32 = 32;
/// Sections lie at least this far apart, so that an access past the end of one meets no other.
const SECTION_GAP: u64 = 4096;
const NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();
/// The sections that are not loaded, by the start of their names.
const UNLOADED: [&str; 6] = [".debug", ".note", ".comment", ".AMDGPU.", ".llvm", ".stack_sizes"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Instruction,
    /// An instruction that was not read, whose size is a guess.
    Guessed,
    Nops,
    Data,
}

/// The bytes that one line puts in an executable section.
pub(super) struct Piece {
    pub line: usize,
    pub offsets: Range<u64>,
    pub content: Content,
}

pub(super) struct Laid {
    pub name: String,
    pub address: u64,
    pub pieces: Vec<Piece>,
    pub bytes: Vec<u8>,
    /// The offsets of the bytes whose values are not known.
    pub holes: Vec<Range<u64>>,
    alignment: u64,
    is_loaded: bool,
    is_executable: bool,
    is_writable: bool,
}

/// A value in a section, which waits for the addresses of all labels.
pub(super) struct Fixup {
    pub line: usize,
    pub section: usize,
    pub offsets: Range<u64>,
    pub value: Expression,
}

pub(super) struct Sections {
    pub all: Vec<Laid>,
    pub fixups: Vec<Fixup>,
    /// The address that follows all sections.
    pub end: u64,
    /// The offset in LDS that follows the symbols of `.amdgpu_lds`.
    pub lds_end: u64,
    by_name: FxHashMap<(String, Option<String>), usize>,
    /// The current section and the one before it.
    entered: [usize; 2],
    pushed: Vec<[usize; 2]>,
    total_bytes: u64,
    is_in_header: bool,
}

type Laying<T = ()> = Result<T, SyntaxError>;

fn invalid(message: impl Into<String>) -> SyntaxError {
    SyntaxError::invalid(0, message)
}

impl Sections {
    /// Gives `symbols` the address of each line. The symbols in LDS start at `lds_start`.
    pub fn of(file: &AssemblyFile, symbols: &mut Symbols, lds_start: u64) -> Laying<Self> {
        let mut sections = Self {
            all: Vec::new(),
            fixups: Vec::new(),
            end: Image::BASE,
            lds_end: lds_start,
            by_name: FxHashMap::default(),
            entered: [0; 2],
            pushed: Vec::new(),
            total_bytes: 0,
            is_in_header: false,
        };
        sections.enter(&Section::text());
        for (index, line) in file.listing.lines.iter().enumerate() {
            symbols.addresses.push(sections.here());
            sections
                .add(line, index, &file.listing.target, symbols)
                .map_err(|error| error.on_line(index as u32 + 1))?;
        }
        for section in &mut sections.all {
            section.address = sections.end.next_multiple_of(section.alignment.max(SECTION_GAP));
            sections.end = section.address + section.bytes.len() as u64 + SECTION_GAP;
        }
        if sections.end > Image::BASE + 3 * Image::MAX_BYTES {
            return Err(SyntaxError::unsupported(1, "sections that span more than 3 GiB"));
        }
        for address in symbols.addresses.iter_mut().filter(|address| **address >> OFFSET_BITS != 0) {
            *address = sections.all[(*address >> OFFSET_BITS) as usize - 1].address + *address % (1 << OFFSET_BITS);
        }
        symbols.forget();
        Ok(sections)
    }

    fn current(&mut self) -> &mut Laid {
        &mut self.all[self.entered[0]]
    }

    fn offset(&self) -> u64 {
        self.all[self.entered[0]].bytes.len() as u64
    }

    fn here(&self) -> u64 {
        (self.entered[0] as u64 + 1) << OFFSET_BITS | self.offset()
    }

    fn enter(&mut self, section: &Section) {
        let Section { name, flags, group, .. } = section;
        let number = *self.by_name.entry((name.clone(), group.clone())).or_insert(self.all.len());
        if number == self.all.len() {
            let is_named = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
            self.all.push(Laid {
                name: name.clone(),
                address: 0,
                pieces: Vec::new(),
                bytes: Vec::new(),
                holes: Vec::new(),
                alignment: 1,
                is_loaded: !is_named(&UNLOADED),
                is_executable: section.is_executable(),
                is_writable: is_named(&[".data", ".bss"]) || flags.as_ref().is_some_and(|flags| flags.contains('w')),
            });
        }
        self.entered = [number, self.entered[0]];
    }

    fn add(&mut self, line: &SourceLine, index: usize, target: &Target, symbols: &mut Symbols) -> Laying {
        match &line.item {
            _ if self.is_in_header => {
                self.is_in_header = line.directive().map(Directive::effect) != Some(Effect::ClosesBlock)
            }
            Item::Empty | Item::Metadata => {}
            Item::Statement(statement) => {
                self.reserve(statement.cost(target).bytes.max(4).into(), index, Content::Instruction)?
            }
            Item::Opaque(opaque, _) => {
                let is_short = matches!(opaque.class, Class::Scalar | Class::Control);
                self.reserve(if is_short { 4 } else { 8 }, index, Content::Guessed)?;
            }
            Item::Directive(directive)
                if !self.current().is_loaded && matches!(directive.effect(), Effect::Emits(_)) => {}
            Item::Directive(directive) => self.assemble(directive.assembling()?, index, symbols)?,
        }
        Ok(())
    }

    fn assemble(&mut self, assembling: Assembling, line: usize, symbols: &mut Symbols) -> Laying {
        let mut value = |expression: &Expression| match symbols.value(expression, line) {
            Ok(value) => Ok(value.bits),
            Err(error) => Err(invalid(error.to_string())),
        };
        match assembling {
            Assembling::Nothing => {}
            Assembling::Bytes(bytes) => _ = self.emit(&bytes, bytes.len() as u64, line)?,
            Assembling::Values(size, values) => {
                for value in values {
                    let offsets = self.emit(&[0], size.into(), line)?;
                    self.fixups.push(Fixup { line, section: self.entered[0], offsets, value });
                }
            }
            Assembling::Fill { count, size, value: pattern } => {
                let (count, size) = (value(&count)?.max(0) as u64, value(&size)?.clamp(0, 8) as usize);
                // The assembler keeps only 32 bits of the pattern.
                let pattern = u64::from(value(&pattern)? as u32).to_le_bytes();
                self.emit(&pattern[..size], count.saturating_mul(size as u64), line)?;
            }
            Assembling::Align { amount, is_log2, fill, most } => {
                let amount = value(&amount)?;
                let alignment = alignment(if is_log2 { 1 << amount.clamp(0, 62) } else { amount })?;
                let fill = fill.map(|(size, fill)| Ok((usize::from(size), value(&fill)?))).transpose()?;
                let most = most.map_or(Ok(0), |most| value(&most))?;
                self.align(alignment, fill, if most > 0 { most as u64 } else { u64::MAX }, line)?;
            }
            Assembling::Origin(origin) => {
                let length = (value(&origin)? as u64 % (1 << OFFSET_BITS)).checked_sub(self.offset());
                self.emit(&[0], length.ok_or_else(|| invalid("the position cannot move backwards"))?, line)?;
            }
            Assembling::Reserve(bytes) => self.reserve(bytes, line, Content::Data)?,
            Assembling::KernelHeader(bytes) => {
                self.is_in_header = true;
                self.reserve(bytes, line, Content::Data)?;
            }
            Assembling::Common { size, alignment: aligned, is_lds } => {
                let size = u32::try_from(value(&size)?).map_err(|_| invalid("the size is out of range"))?;
                symbols.addresses[line] = self.allocate(size.into(), alignment(value(&aligned)?)?, is_lds, line)?;
            }
            Assembling::Enter(section) => self.enter(&section),
            Assembling::Push(section) => {
                self.pushed.push(self.entered);
                self.enter(&section);
            }
            Assembling::Pop => self.entered = self.pushed.pop().ok_or_else(|| invalid("no section was pushed"))?,
            Assembling::Previous => self.entered.reverse(),
        }
        Ok(())
    }

    fn align(&mut self, alignment: u64, fill: Option<(usize, i64)>, most: u64, line: usize) -> Laying {
        let (length, section) = (self.offset().next_multiple_of(alignment) - self.offset(), self.current());
        section.alignment = section.alignment.max(alignment);
        let pattern = match fill {
            None if section.is_executable && length % 4 == 0 => &NOP[..],
            Some((size, value)) => &value.to_le_bytes()[..size],
            None => &[0],
        };
        self.emit(pattern, if length <= most { length } else { 0 }, line).map(drop)
    }

    /// The address of new memory in LDS or in `.bss`.
    fn allocate(&mut self, size: u64, alignment: u64, is_lds: bool, line: usize) -> Laying<u64> {
        if is_lds {
            let address = self.lds_end.next_multiple_of(alignment);
            self.lds_end = address + size;
            return if self.lds_end < Image::MAX_BYTES {
                Ok(address)
            } else {
                Err(invalid("the symbol does not fit in LDS"))
            };
        }
        let entered = self.entered;
        self.enter(&Section { name: ".bss".into(), ..Section::default() });
        self.align(alignment, None, u64::MAX, line)?;
        let address = self.here();
        self.emit(&[0], size, line)?;
        self.entered = entered;
        Ok(address)
    }

    /// Appends `length` bytes that repeat the pattern, and gives their offsets.
    fn emit(&mut self, pattern: &[u8], length: u64, line: usize) -> Laying<Range<u64>> {
        self.total_bytes = self.total_bytes.saturating_add(length);
        if self.total_bytes > Image::MAX_BYTES {
            return Err(SyntaxError::unsupported(
                0,
                format!("more than {} MiB of code and data", Image::MAX_BYTES >> 20),
            ));
        }
        let (offsets, section) = (self.offset()..self.offset() + length, self.current());
        match pattern {
            &[byte] => section.bytes.resize(offsets.end as usize, byte),
            _ => section.bytes.extend(pattern.iter().cycle().take(length as usize)),
        }
        if section.is_executable && length > 0 {
            let content = if pattern == NOP { Content::Nops } else { Content::Data };
            section.pieces.push(Piece { line, offsets: offsets.clone(), content });
        }
        Ok(offsets)
    }

    /// Appends bytes whose values are not known.
    fn reserve(&mut self, length: u64, line: usize, content: Content) -> Laying {
        let offsets = self.emit(&[0], length, line)?;
        let section = self.current();
        section.pieces.last_mut().into_iter().for_each(|piece| piece.content = content);
        match section.holes.last_mut() {
            Some(hole) if hole.end == offsets.start => hole.end = offsets.end,
            _ => section.holes.push(offsets),
        }
        Ok(())
    }
}

fn alignment(bytes: i64) -> Laying<u64> {
    let bytes = u64::try_from(bytes).ok().map(|bytes| bytes.max(1));
    bytes
        .filter(|&bytes| bytes.is_power_of_two() && bytes <= Image::MAX_BYTES)
        .ok_or_else(|| invalid("the alignment is out of range, or not a power of two"))
}

impl Laid {
    pub fn into_data(self) -> Vec<DataSection> {
        let Self { name, address, bytes, is_writable, .. } = self;
        let whole = self.is_loaded.then_some(DataSection { name, address, bytes, is_writable });
        whole.map(|whole| whole.without(self.holes)).unwrap_or_default()
    }
}
