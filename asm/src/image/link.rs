//! Replaces symbols by addresses, and finds the targets of branches and the entries of kernels.

use super::parts::{DataSection, Image, ImageKernel, Placed};
use super::sections::{Content, Fixup, Sections};
use crate::descriptor::{Descriptor, Field, SettingValue};
use crate::file::{AssemblyFile, MachineFunction};
use crate::settled::settled;
use crate::symbols::Symbols;
use lanesmith_isa::{Expression, ExpressionError, Item, Relocation, Statement, Symbolic, SyntaxError, Target};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The firmware that preloads kernel arguments skips the code that would load them. The source is `AMDGPUUsage`.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;

/// The bytes of one line of code.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The index of the line in the listing.
    pub line: usize,
    pub addresses: Range<u64>,
}

struct Linker<'f> {
    file: &'f AssemblyFile,
    symbols: Symbols,
    /// The global offset table, and the address of its entry for each value.
    got: DataSection,
    got_entries: FxHashMap<i64, u64>,
    code: Vec<Placed>,
    /// For each entry of `code`, how many before it have a size that is a guess.
    guesses: Vec<u32>,
}

impl Image {
    /// Lays out a file that needs no expansion. Only a directive that cannot be followed fails the whole file.
    pub fn load(file: &AssemblyFile) -> Result<Self, SyntaxError> {
        if file.listing.is_disassembly {
            return Err(SyntaxError::unsupported(
                1,
                "a disassembly, which lacks the data; give the code object itself",
            ));
        }
        let mut symbols = Symbols::of(&file.listing);
        if let Some((label, index)) = &symbols.repeated {
            return Err(SyntaxError::invalid(*index as u32 + 1, format!("the label `{label}` is defined twice")));
        }
        let descriptors = file.functions.iter().filter_map(|function| settled(function, &mut symbols)?.ok());
        let lds_start =
            descriptors.filter_map(|descriptor| descriptor.get(Field::GroupSegmentFixedSize)).max().unwrap_or(0);
        symbols.forget();
        let mut sections = Sections::of(file, &mut symbols, lds_start.into())?;
        let mut linker = Linker::new(file, symbols, sections.end.next_multiple_of(8));
        for Fixup { line, section, offsets, value } in sections.fixups {
            let (section, range) = (&mut sections.all[section], offsets.start as usize..offsets.end as usize);
            match linker.datum(&value, line, section.address + offsets.start) {
                Ok(bits) => section.bytes[range.clone()].copy_from_slice(&bits.to_le_bytes()[..range.len()]),
                Err(ExpressionError::Undefined(_)) => section.holes.push(offsets),
                Err(error) => return Err(SyntaxError::invalid(line as u32 + 1, error.to_string())),
            }
        }
        let pieces = sections.all.iter().flat_map(|section| {
            let at = |offset| section.address + offset;
            section.pieces.iter().map(move |piece| {
                (Slot { line: piece.line, addresses: at(piece.offsets.start)..at(piece.offsets.end) }, piece.content)
            })
        });
        linker.place(pieces);
        let mut image = linker.finish(sections.all.into_iter().flat_map(|section| section.into_data()).collect());
        if sections.lds_end > lds_start.into() {
            let settings = image
                .kernels
                .iter_mut()
                .flat_map(|kernel| &mut kernel.descriptor)
                .flat_map(|descriptor| &mut descriptor.settings);
            for setting in settings.filter(|setting| setting.field == Field::GroupSegmentFixedSize) {
                setting.value = SettingValue::Number(sections.lds_end as u32);
            }
        }
        Ok(image)
    }

    /// The image of code that is linked already, and so names no symbols but the labels of its instructions. The slots
    /// are in the order of both their lines and their addresses.
    pub fn of_linked(file: &AssemblyFile, slots: &[Slot], data: Vec<DataSection>) -> Self {
        let mut symbols = Symbols::of(&file.listing);
        for slot in slots {
            symbols.addresses.resize(slot.line + 1, slot.addresses.start);
        }
        symbols.addresses.resize(file.listing.lines.len(), slots.last().map_or(0, |slot| slot.addresses.end));
        let mut linker = Linker::new(file, symbols, 0);
        linker.place(slots.iter().map(|slot| (slot.clone(), Content::Instruction)));
        linker.finish(data)
    }
}

impl<'f> Linker<'f> {
    fn new(file: &'f AssemblyFile, symbols: Symbols, got_address: u64) -> Self {
        let got = DataSection { name: ".got".into(), address: got_address, bytes: Vec::new(), is_writable: false };
        Self { file, symbols, got, got_entries: FxHashMap::default(), code: Vec::new(), guesses: Vec::new() }
    }

    fn target_at(&self, line: usize) -> &'f Target {
        let functions = &self.file.functions;
        let function = functions.get(functions.partition_point(|function| function.lines.end <= line));
        function.map_or(&self.file.listing.target, |function| &function.target)
    }

    /// The bits of an expression whose bytes lie at `place`.
    fn relocated(
        &mut self,
        expression: &Expression,
        relocation: Relocation,
        line: usize,
        place: u64,
    ) -> Result<u64, ExpressionError> {
        let mut bits = self.symbols.value(expression, line)?.bits as u64;
        if let Some(symbol) = expression.symbols().next().filter(|_| relocation.is_through_got) {
            let address = self.symbols.value(&Expression::of_symbol(symbol), line)?.bits;
            let entry = *self.got_entries.entry(address).or_insert_with(|| {
                self.got.bytes.extend(address.to_le_bytes());
                self.got.address + self.got.bytes.len() as u64 - 8
            });
            bits = bits.wrapping_sub(address as u64).wrapping_add(entry);
        }
        Ok(relocation.apply(bits, place))
    }

    fn datum(&mut self, value: &Expression, line: usize, place: u64) -> Result<u64, ExpressionError> {
        // In a list of values, `.` is the address of each.
        let start = std::mem::replace(&mut self.symbols.addresses[line], place);
        let bits = self.relocated(value, value.relocation.unwrap_or_default(), line, place);
        self.symbols.addresses[line] = start;
        bits
    }

    fn resolved(&mut self, symbolic: &Symbolic, slot: &Slot) -> Result<Statement, SyntaxError> {
        let (operand, relocation) = (&symbolic.operand, symbolic.operand.literal_relocation());
        let invalid = |error: ExpressionError| SyntaxError::invalid(0, error.to_string());
        let value = self.symbols.value(operand, slot.line).map_err(invalid)?;
        let literal = match operand.relocation.is_none() && !value.is_address {
            true if value.known_from > slot.line && relocation.is_relative => {
                let name = operand.symbols().next().unwrap_or_default();
                let reason = format!("`{name}` is set only after this use, so the assembler takes it for an address");
                return Err(SyntaxError::invalid(0, reason));
            }
            true => value.bits as u64,
            false => self.relocated(operand, relocation, slot.line, slot.addresses.end - 4).map_err(invalid)?,
        };
        symbolic.resolved(literal as u32, self.target_at(slot.line))
    }

    /// Takes the pieces of code in the order of their addresses.
    fn place(&mut self, pieces: impl Iterator<Item = (Slot, Content)>) {
        let (mut pieces, mut guesses) = (pieces.peekable(), 0);
        while let Some((slot, content)) = pieces.next() {
            let line = slot.line as u32 + 1;
            let statement = match (&self.file.listing.lines[slot.line].item, content) {
                (_, Content::Nops) => Ok(Statement::Nop(1)),
                (Item::Statement(statement), _) => match statement.symbolic() {
                    Some(symbolic) => self.resolved(symbolic, &slot).map_err(|error| error.on_line(line)),
                    None => Ok(statement.clone()),
                },
                (Item::Opaque(_, reason), _) => Err(reason.clone()),
                _ => Err(SyntaxError::invalid(line, "the code runs into data")),
            };
            self.code.push(Placed { address: slot.addresses.start, line, statement, destination: None });
            if pieces.peek().is_none_or(|(next, _)| next.addresses.start != slot.addresses.end) {
                let statement = Err(SyntaxError::invalid(line, "the code runs past its last instruction"));
                self.code.push(Placed { address: slot.addresses.end, line, statement, destination: None });
            }
            self.guesses.resize(self.code.len(), guesses);
            guesses += u32::from(content == Content::Guessed);
        }
    }

    /// The index of the instruction at this address, or of the no-ops around it.
    fn index_of(&self, address: u64) -> Option<usize> {
        let index = self.code.partition_point(|placed| placed.address <= address).checked_sub(1)?;
        let placed = &self.code[index];
        let is_padding =
            placed.statement.is_ok() && !self.file.listing.lines[placed.line as usize - 1].is_instruction();
        (placed.address == address || is_padding).then_some(index)
    }

    /// The entry that the branch at this index leads to.
    fn destination(&mut self, index: usize, named: Result<Expression, ExpressionError>) -> Result<usize, SyntaxError> {
        let line = self.code[index].line;
        let value = named.and_then(|named| self.symbols.value(&named, line as usize - 1));
        let value = value.map_err(|error| SyntaxError::invalid(line, error.to_string()))?;
        let address = match value.is_address {
            true => value.bits as u64,
            false => self.code[index + 1].address.wrapping_add_signed(4 * i64::from(value.bits as i16)),
        };
        match self.index_of(address) {
            Some(found) if value.is_address || self.guesses[found] == self.guesses[index] => Ok(found),
            Some(_) => {
                Err(SyntaxError::unsupported(line, "a branch by an offset, past an instruction of unknown size"))
            }
            None => Err(SyntaxError::invalid(line, "the branch does not lead to an instruction")),
        }
    }

    fn kernel(&mut self, function: &MachineFunction) -> Option<ImageKernel> {
        let (mut descriptor, written) = (settled(function, &mut self.symbols)?, function.launch.descriptor.as_ref()?);
        let field = |field| descriptor.as_ref().ok().and_then(|descriptor: &Descriptor| descriptor.get(field));
        let is = |wanted, value| field(wanted).map(|given| given == value);
        let skipped = if field(Field::KernargPreloadLength) > Some(0) { PRELOAD_PROLOGUE_BYTES } else { 0 };
        let target = function.target.on_system("amdhsa").with_wave_size(
            if is(Field::WavefrontSize32, 0).unwrap_or(function.target.wave_size() == 64) { 64 } else { 32 },
        );
        let target = target.with_group_modes(is(Field::WorkgroupProcessorMode, 0), is(Field::TgSplit, 1));
        let entry = self.index_of(self.symbols.addresses[function.lines.start] + skipped);
        if entry.is_none() {
            let place = if skipped > 0 { "256 bytes past its label, where preloading enters" } else { "at its label" };
            let reason = format!("the kernel `{}` has no instruction {place}", written.kernel);
            descriptor = Err(SyntaxError::invalid(function.lines.start as u32 + 1, reason));
        }
        let (name, metadata) = (written.kernel.clone(), function.launch.metadata.clone());
        Some(ImageKernel { name, entry: entry.unwrap_or(0), target, descriptor, metadata })
    }

    fn finish(mut self, mut data: Vec<DataSection>) -> Image {
        for index in 0..self.code.len() {
            let placed = &self.code[index];
            let line = &self.file.listing.lines[placed.line as usize - 1];
            if let Some(named) = placed.statement.is_ok().then(|| line.destination()).flatten() {
                match self.destination(index, named) {
                    Ok(found) => self.code[index].destination = Some(found),
                    Err(error) => self.code[index].statement = Err(error),
                }
            }
        }
        let kernels = self.file.functions.iter().filter_map(|function| self.kernel(function)).collect();
        data.extend(Some(self.got).filter(|got| !got.bytes.is_empty()));
        Image { code: self.code, data, kernels }
    }
}
