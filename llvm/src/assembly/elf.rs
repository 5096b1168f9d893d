//! Places the sections of a code object in memory and applies its relocations. The source is LLVM's `AMDGPUUsage`.

use super::error::ObjectError;
use lanesmith_asm::{DataSection, Image};
use lanesmith_isa::Relocation;
use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian, SectionIndex, SymbolIndex};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

type Header = FileHeader64<LittleEndian>;
const LE: LittleEndian = LittleEndian;

/// The processors by their number in the header, from 0x20 on. A dash stands for one that is unknown.
const PROCESSORS: &str = "600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 \
    908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a \
    - 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 - 942 - 1201 950 \
    - 9-generic 10-1-generic 10-3-generic 11-generic 1152 - - 1153 12-generic - - - - - 9-4-generic";
const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;
/// The sections of a relocatable object lie this far apart, so that an access past the end of one meets no other.
const SECTION_GAP: u64 = 4096;

/// A section that is loaded.
pub(super) struct Section {
    pub data: DataSection,
    /// Its address as `llvm-objdump` prints it.
    pub shown_address: u64,
    /// For code, where its bytes lie in the file.
    pub code_in_file: Option<Range<usize>>,
    /// The offsets of each field whose symbol has no address, and the name of that symbol.
    pub unresolved: Vec<(Range<u64>, String)>,
}

pub(super) struct Symbol {
    pub name: String,
    pub addresses: Range<u64>,
    pub is_function: bool,
}

pub(super) struct Object {
    /// In the order of the file.
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    /// The content of each note of metadata, in MessagePack.
    pub metadata: Vec<Vec<u8>>,
}

fn header(bytes: &[u8]) -> Result<&Header, ObjectError> {
    let header = Header::parse(bytes).ok().filter(|header| header.is_little_endian());
    header.filter(|header| header.e_machine(LE) == elf::EM_AMDGPU).ok_or(ObjectError::OtherMachine)
}

/// The target id in the header, such as `gfx90a:xnack+`.
pub(super) fn target_id(bytes: &[u8]) -> Result<String, ObjectError> {
    let header = header(bytes)?;
    let (flags, is_hsa) = (header.e_flags(LE), header.e_ident.os_abi == ELFOSABI_AMDGPU_HSA);
    let name = (flags as usize & 0xff).checked_sub(0x20).and_then(|index| PROCESSORS.split(' ').nth(index));
    let mut id = format!("gfx{}", name.filter(|name| *name != "-").ok_or(ObjectError::Processor(flags & 0xff))?);
    // Each feature has two bits from version 4 on. Before, it has one, which is also set for "any".
    match header.e_ident.abi_version {
        0 if is_hsa => return Err(ObjectError::Version),
        2.. if is_hsa => {
            for (feature, low) in [(":sramecc", 10), (":xnack", 8)] {
                id.extend([["", ""], ["", ""], [feature, "-"], [feature, "+"]][flags as usize >> low & 3]);
            }
        }
        _ => {}
    }
    Ok(id)
}

struct Loader<'b> {
    bytes: &'b [u8],
    table: SectionTable<'b, Header>,
    is_linked: bool,
    sections: Vec<Section>,
    /// The index in `sections` of each loaded section of the file.
    loaded: FxHashMap<SectionIndex, usize>,
    /// The global offset table of a relocatable object.
    got: DataSection,
}

impl Object {
    pub fn load(bytes: &[u8]) -> Result<Self, ObjectError> {
        let header = header(bytes)?;
        let got = DataSection { name: ".got".into(), address: Image::BASE, bytes: Vec::new(), is_writable: false };
        let (table, is_linked) = (header.sections(LE, bytes)?, header.e_type(LE) != elf::ET_REL);
        let mut loader = Loader { bytes, table, is_linked, sections: Vec::new(), loaded: FxHashMap::default(), got };
        loader.place()?;
        loader.relocate()?;
        let (symbols, mut metadata) = (loader.symbols()?, Vec::new());
        for notes in table.iter().filter_map(|section| section.notes(LE, bytes).transpose()) {
            for note in notes? {
                let note = note?;
                metadata.extend(
                    (note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA).then(|| note.desc().to_vec()),
                );
            }
        }
        loader.sections.push(Section {
            data: loader.got,
            shown_address: 0,
            code_in_file: None,
            unresolved: Vec::new(),
        });
        Ok(Self { sections: loader.sections, symbols, metadata })
    }
}

impl<'b> Loader<'b> {
    fn place(&mut self) -> Result<(), ObjectError> {
        let mut end = 0;
        for (index, section) in self.table.enumerate() {
            let (has, size) = (|flag: u32| section.sh_flags(LE) & u64::from(flag) != 0, section.sh_size(LE));
            if !has(elf::SHF_ALLOC) || size == 0 || ![elf::SHT_PROGBITS, elf::SHT_NOBITS].contains(&section.sh_type(LE))
            {
                continue;
            }
            let alignment = section.sh_addralign(LE).clamp(SECTION_GAP, Image::MAX_BYTES);
            let start =
                if self.is_linked { section.sh_addr(LE) } else { (end + SECTION_GAP).next_multiple_of(alignment) };
            if start < end || start.saturating_add(size) > Image::MAX_BYTES {
                return Err(ObjectError::Layout(Image::MAX_BYTES >> 20));
            }
            end = start + size;
            let (stored, offset) = (section.data(LE, self.bytes)?, section.sh_offset(LE) as usize);
            let bytes = if stored.is_empty() { vec![0; size as usize] } else { stored.to_vec() };
            let name = String::from_utf8_lossy(self.table.section_name(LE, section)?).into();
            self.loaded.insert(index, self.sections.len());
            self.sections.push(Section {
                data: DataSection { name, address: Image::BASE + start, bytes, is_writable: has(elf::SHF_WRITE) },
                shown_address: section.sh_addr(LE),
                code_in_file: (has(elf::SHF_EXECINSTR) && !stored.is_empty()).then(|| offset..offset + stored.len()),
                unresolved: Vec::new(),
            });
        }
        self.got.address += (end + SECTION_GAP).next_multiple_of(8);
        Ok(())
    }

    fn address(&self, symbol: &Sym64<LittleEndian>) -> Option<u64> {
        let value = symbol.st_value(LE);
        match symbol.st_shndx(LE) {
            elf::SHN_ABS => Some(value),
            index => {
                let section = &self.sections[*self.loaded.get(&SectionIndex(index.into()))?];
                Some(value.wrapping_add(if self.is_linked { Image::BASE } else { section.data.address }))
            }
        }
    }

    fn name(table: &SymbolTable<'b, Header>, symbol: &Sym64<LittleEndian>) -> Result<String, ObjectError> {
        Ok(String::from_utf8_lossy(table.symbol_name(LE, symbol)?).into())
    }

    fn symbols(&self) -> Result<Vec<Symbol>, ObjectError> {
        let full = self.table.symbols(LE, self.bytes, elf::SHT_SYMTAB)?;
        let table = if full.is_empty() { self.table.symbols(LE, self.bytes, elf::SHT_DYNSYM)? } else { full };
        let mut symbols = Vec::new();
        for symbol in table.iter().filter(|symbol| symbol.st_shndx(LE) != elf::SHN_ABS) {
            let Some(start) = self.address(symbol) else { continue };
            let is_function =
                symbol.st_type() == elf::STT_FUNC || symbol.st_type() == elf::STT_NOTYPE && !symbol.is_local();
            let addresses = start..start.saturating_add(symbol.st_size(LE));
            symbols.push(Symbol { name: Self::name(&table, symbol)?, addresses, is_function });
        }
        Ok(symbols)
    }

    fn relocate(&mut self) -> Result<(), ObjectError> {
        let (mut tables, mut got_entries) = (FxHashMap::default(), FxHashMap::default());
        for header in self.table.iter() {
            let Some((entries, link)) = header.rela(LE, self.bytes)? else { continue };
            let patched = self.loaded.get(&header.info_link(LE)).copied();
            // A linked object may keep the relocations that the linker has applied.
            let is_dynamic = header.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0;
            let is_pending = if self.is_linked { is_dynamic } else { patched.is_some() };
            if !is_pending {
                continue;
            }
            let table = &*match tables.entry(link) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.table.symbol_table_by_index(LE, self.bytes, link)?),
            };
            for entry in entries.iter().filter(|entry| entry.r_type(LE, false) != 0) {
                let kind = entry.r_type(LE, false);
                let (index, offsets, relocation) =
                    self.field(kind, entry.r_offset(LE), patched).ok_or(ObjectError::Relocation(kind))?;
                let symbol = entry.symbol(LE, false).map(|index: SymbolIndex| table.symbol(index)).transpose()?;
                let base = if kind == RELATIVE64 { Image::BASE } else { 0 };
                let Some(mut value) = symbol.map_or(Some(base), |symbol| self.address(symbol)) else {
                    let name = symbol.map(|symbol| Self::name(table, symbol)).transpose()?;
                    self.sections[index].unresolved.push((offsets, name.unwrap_or_default()));
                    continue;
                };
                if relocation.is_through_got {
                    value = *got_entries.entry(value).or_insert_with(|| {
                        self.got.bytes.extend(value.to_le_bytes());
                        self.got.address + self.got.bytes.len() as u64 - 8
                    });
                }
                let data = &mut self.sections[index].data;
                let bits =
                    relocation.apply(value.wrapping_add_signed(entry.r_addend(LE)), data.address + offsets.start);
                let bits = if kind == REL16 { bits.wrapping_sub(4) / 4 } else { bits };
                let field = &mut data.bytes[offsets.start as usize..offsets.end as usize];
                field.copy_from_slice(&bits.to_le_bytes()[..field.len()]);
            }
        }
        Ok(())
    }

    /// The section and the offsets that a relocation patches, and how.
    fn field(&self, kind: u32, offset: u64, patched: Option<usize>) -> Option<(usize, Range<u64>, Relocation)> {
        let &(_, size, is_relative, is_through_got, is_high) = RELOCATIONS.iter().find(|row| row.0 == kind)?;
        let (index, start) = match self.is_linked {
            true => {
                let index = self.sections.partition_point(|section| section.shown_address <= offset).checked_sub(1)?;
                (index, offset - self.sections[index].shown_address)
            }
            false => (patched?, offset),
        };
        let end = start.checked_add(size).filter(|&end| end <= self.sections[index].data.bytes.len() as u64)?;
        Some((index, start..end, Relocation { is_relative, is_through_got, is_high }))
    }
}

const RELATIVE64: u32 = 13;
const REL16: u32 = 14;
/// Each type with its bytes, and whether it is relative, goes through the global offset table, and takes the high half.
const RELOCATIONS: [(u32, u64, bool, bool, bool); 13] = [
    (1, 4, false, false, false),
    (2, 4, false, false, true),
    (3, 8, false, false, false),
    (4, 4, true, false, false),
    (5, 8, true, false, false),
    (6, 4, false, false, false),
    (7, 4, true, true, false),
    (8, 4, true, true, false),
    (9, 4, true, true, true),
    (10, 4, true, false, false),
    (11, 4, true, false, true),
    (RELATIVE64, 8, false, false, false),
    (REL16, 2, true, false, false),
];
