//! Writes a code object as a text of assembly, and keeps the address of each line.

use super::disassembly::{self, Decoded};
use super::elf::Object;
use super::error::{AssemblyError, ObjectError};
use super::note;
use super::tool::Tool;
use lanesmith_asm::{AssemblyFile, Descriptor, Dialect, Field, Image, Slot};
use lanesmith_isa::{Directive, SourceLine, SymbolType, SyntaxError, Target};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// The instructions that fill the space between functions.
const PADDING: [&str; 2] = ["s_nop 0", "s_code_end"];

pub(super) struct CodeObject {
    object: Object,
    slots: Vec<Slot>,
    /// For each slot, its address as `llvm-objdump` prints it.
    shown_addresses: Vec<u64>,
    /// The index of the first line of each function and of each descriptor, with its symbol and its address.
    symbols: Vec<(usize, String, u64)>,
}

#[derive(Default)]
struct Function {
    /// A function has several names if several kernels start at it.
    names: Vec<String>,
    /// The address after its last instruction, if its symbol has a size.
    end: Option<u64>,
    wave_size: Option<u32>,
}

struct Kernel {
    descriptor: Descriptor,
    shown_address: u64,
    entry: u64,
}

fn kernels(object: &Object, target: &Target) -> Result<Vec<Kernel>, ObjectError> {
    let mut kernels = Vec::new();
    for symbol in &object.symbols {
        let (Some(name), address) = (symbol.name.strip_suffix(".kd"), symbol.addresses.start) else { continue };
        let stored = || {
            let section = &object.sections
                [object.sections.partition_point(|section| section.data.address <= address).checked_sub(1)?];
            let offset = address - section.data.address;
            Some((
                section.data.bytes.get(offset as usize..)?.first_chunk()?,
                section.shown_address.wrapping_add(offset),
            ))
        };
        let (bytes, shown_address) = stored().ok_or_else(|| ObjectError::Descriptor(symbol.name.clone()))?;
        let (descriptor, distance) = Descriptor::unpack(name, bytes, target);
        kernels.push(Kernel { descriptor, shown_address, entry: address.wrapping_add_signed(distance) });
    }
    Ok(kernels)
}

/// The functions by their addresses. No two have the same name.
fn functions(object: &Object, kernels: &[Kernel]) -> BTreeMap<u64, Function> {
    let mut functions = BTreeMap::<_, Function>::new();
    let mut taken: FxHashSet<_> = kernels.iter().map(|kernel| &kernel.descriptor.kernel).collect();
    for Kernel { descriptor, entry, .. } in kernels {
        let function = functions.entry(*entry).or_default();
        function.names.push(descriptor.kernel.clone());
        function.wave_size = descriptor.get(Field::WavefrontSize32).map(|is_32| if is_32 == 1 { 32 } else { 64 });
    }
    for symbol in object.symbols.iter().filter(|symbol| symbol.is_function && !symbol.name.ends_with("$local")) {
        let function = functions.entry(symbol.addresses.start).or_default();
        function.end = function.end.max((!symbol.addresses.is_empty()).then_some(symbol.addresses.end));
        if function.names.is_empty() {
            let unique = || format!("{}.{:x}", symbol.name, symbol.addresses.start.wrapping_sub(Image::BASE));
            function.names.push(if taken.insert(&symbol.name) { symbol.name.clone() } else { unique() });
        }
    }
    functions
}

/// The code of all functions, each decoded in its wave size. One that is no kernel has that of the first kernel.
fn decode(
    object: &Object,
    file: &[u8],
    functions: &BTreeMap<u64, Function>,
    tool: &Tool,
    target: &Target,
) -> Result<Vec<Decoded>, AssemblyError> {
    let mut relocated = file.to_vec();
    for section in &object.sections {
        section.code_in_file.iter().for_each(|range| relocated[range.clone()].copy_from_slice(&section.data.bytes));
    }
    let function_at = |address| functions.range(..=address).next_back().map(|(_, function)| function);
    let mut code = Vec::new();
    for lanes in [32, 64] {
        if lanes == target.wave_size() || functions.values().any(|function| function.wave_size == Some(lanes)) {
            let all = disassembly::instructions(object, &relocated, tool, &target.with_wave_size(lanes))?;
            code.extend(all.into_iter().filter(|decoded| {
                let function = function_at(decoded.addresses.start);
                let is_after =
                    function.and_then(|function| function.end).is_some_and(|end| end <= decoded.addresses.start);
                function.and_then(|function| function.wave_size).unwrap_or(target.wave_size()) == lanes
                    && !(is_after && PADDING.contains(&decoded.code.as_str()))
            }));
        }
    }
    code.sort_by_key(|decoded| decoded.addresses.start);
    Ok(code)
}

impl CodeObject {
    pub fn read(name: &str, bytes: &[u8], dialect: &Dialect) -> Result<(Self, AssemblyFile), AssemblyError> {
        let damaged = |cause| AssemblyError::Object { file: name.into(), cause };
        let object = Object::load(bytes).map_err(damaged)?;
        let kernels = kernels(&object, &dialect.target).map_err(damaged)?;
        let functions = functions(&object, &kernels);
        let described = functions.values().find_map(|function| function.wave_size).filter(|_| !dialect.fixes_wave_size);
        let target = dialect.target.with_wave_size(described.unwrap_or(dialect.target.wave_size()));
        let code =
            decode(&object, bytes, &functions, &Tool::disassembler(format!("the code object {name}"))?, &target)?;
        let is_code = |address| code.binary_search_by_key(&address, |decoded| decoded.addresses.start).is_ok();
        if let Some(kernel) = kernels.iter().find(|kernel| !is_code(kernel.entry)) {
            return Err(damaged(ObjectError::Descriptor(format!("{}.kd", kernel.descriptor.kernel))));
        }
        let mut lines = Vec::new();
        let mut this = Self { object, slots: Vec::new(), shown_addresses: Vec::new(), symbols: Vec::new() };
        this.write_code(&code, &functions, &mut lines);
        for Kernel { descriptor, shown_address, .. } in &kernels {
            this.symbols.push((lines.len(), format!("{}.kd", descriptor.kernel), *shown_address));
            lines.extend(descriptor.lines().map(|line| line.to_string()));
        }
        this.symbols.push((lines.len(), String::new(), 0));
        for note in &this.object.metadata {
            let yaml = SourceLine::of_metadata(&note::as_yaml(note).map_err(damaged)?);
            lines.extend(
                [Directive::BeginMetadata.into(), yaml, Directive::EndMetadata.into()].map(|line| line.to_string()),
            );
        }
        let file = AssemblyFile::read_as_written(&lines.concat(), &Dialect { target, fixes_syntax: false, ..*dialect });
        // The reader stops at its limit on lines.
        this.slots.retain(|slot| slot.line < file.listing.lines.len());
        Ok((this, file))
    }

    fn write_code(&mut self, code: &[Decoded], functions: &BTreeMap<u64, Function>, lines: &mut Vec<String>) {
        let destinations: FxHashSet<_> = code.iter().filter_map(|decoded| decoded.destination).collect();
        let label = |address: u64| format!(".L{:x}", address.wrapping_sub(Image::BASE));
        for Decoded { code, addresses, shown_address, destination } in code {
            for name in functions.get(&addresses.start).into_iter().flat_map(|function| &function.names) {
                self.symbols.push((lines.len(), name.clone(), *shown_address));
                let typed = SourceLine::from(Directive::Type(name.clone(), SymbolType::Function));
                lines.extend([SourceLine::of_label(name).to_string(), typed.to_string()]);
            }
            lines.extend(destinations.contains(&addresses.start).then(|| format!("{}:\n", label(addresses.start))));
            self.slots.push(Slot { line: lines.len(), addresses: addresses.clone() });
            self.shown_addresses.push(*shown_address);
            lines.push(format!("\t{code}{}\n", destination.map_or(String::new(), |to| format!(" {}", label(to)))));
        }
    }

    /// The symbol with its offset, and the address, of the line with this index. The metadata has neither.
    pub fn symbol_at(&self, line: usize) -> Option<(String, u64)> {
        let symbol = self.symbols[..self.symbols.partition_point(|(first, ..)| *first <= line)].last();
        let address = self.shown_addresses.get(self.slots.partition_point(|slot| slot.line < line));
        match (symbol, address) {
            (Some((_, name, start)), Some(address)) if address > start => {
                Some((format!("{name}+{:#x}", address - start), *address))
            }
            (Some((_, name, start)), _) => (!name.is_empty()).then(|| (name.clone(), *start)),
            (None, address) => Some((".text".into(), *address?)),
        }
    }

    pub fn image(&self, file: &AssemblyFile) -> Image {
        let data = self.object.sections.iter().flat_map(|section| {
            section.data.clone().without(section.unresolved.iter().map(|(offsets, _)| offsets.clone()).collect())
        });
        let mut image = Image::of_linked(file, &self.slots, data.collect());
        for section in self.object.sections.iter().filter(|section| section.code_in_file.is_some()) {
            for (offsets, symbol) in &section.unresolved {
                let after = image.code.partition_point(|placed| placed.address <= section.data.address + offsets.start);
                if let Some(placed) = image.code[..after].last_mut() {
                    placed.statement =
                        Err(SyntaxError::invalid(placed.line, format!("the symbol `{symbol}` is not defined")));
                }
            }
        }
        image
    }
}
