//! Gathers what a file says about how each kernel is launched, and checks that the pieces fit together.

use crate::descriptor::Descriptor;
use crate::layout::{Placement, placements};
use crate::metadata::{KernelMetadata, Key, Metadata};
use lanesmith_isa::{Directive, Fault, Item, Listing, ListingFunction, Section, SourceLine, SyntaxError, integer};
use rustc_hash::FxHashMap;

/// A kernel's descriptor and metadata, and the other facts of its file that bear on its launch.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub descriptor: Option<Descriptor>,
    pub metadata: Option<KernelMetadata>,
    /// Whether the metadata has format strings for `printf`.
    pub has_printf: bool,
    /// Each code object version that the file states or implies, with its line.
    pub versions: Vec<(u32, u32)>,
    pub comments: EntryComments,
    /// A disassembled descriptor leaves out the number of user SGPRs, and counts the reserved SGPRs with the others.
    pub is_disassembled: bool,
    /// Why the runtime cannot launch the kernel as the file has it, whatever its code is.
    pub fault: Option<Fault>,
    /// Why the descriptor or the metadata was not read in full, or why a function without them cannot run.
    pub error: Option<SyntaxError>,
}

/// The fields of `COMPUTE_PGM_RSRC2` that llc prints as comments. Without a descriptor, nothing else says how a kernel
/// is entered.
#[derive(Clone, Copy, Debug, Default)]
pub struct EntryComments {
    pub user_sgprs: Option<u32>,
    /// Whether the group's x, y and z are enabled.
    pub group_ids: [Option<u32>; 3],
    /// The last axis whose work-item id is enabled.
    pub last_item_id: Option<u32>,
}

impl EntryComments {
    fn read(lines: &[SourceLine]) -> Self {
        let mut comments = Self::default();
        let settings = lines.iter().filter(|line| matches!(line.item, Item::Empty));
        for (name, value) in
            settings.filter_map(|line| line.comment().strip_prefix("COMPUTE_PGM_RSRC2:")?.split_once(':'))
        {
            let field = match name {
                "USER_SGPR" => &mut comments.user_sgprs,
                "TGID_X_EN" => &mut comments.group_ids[0],
                "TGID_Y_EN" => &mut comments.group_ids[1],
                "TGID_Z_EN" => &mut comments.group_ids[2],
                "TIDIG_COMP_CNT" => &mut comments.last_item_id,
                _ => continue,
            };
            *field = field.or(integer(value.trim()).and_then(|number| number.try_into().ok()));
        }
        comments
    }
}

/// The descriptors and the metadata of a whole file.
#[derive(Default)]
pub(crate) struct Kernels<'l> {
    descriptors: FxHashMap<&'l str, Descriptor>,
    /// The first reason why a kernel's descriptor or metadata cannot be trusted.
    errors: FxHashMap<String, SyntaxError>,
    unreadable_metadata: Option<SyntaxError>,
    /// The entries of the metadata, by the kernel whose descriptor their `.symbol` names.
    listed: FxHashMap<String, KernelMetadata>,
    /// For each `.name` whose `.symbol` is another kernel's, the fault.
    misdirected: FxHashMap<String, Fault>,
    metadata_line: Option<u32>,
    has_printf: bool,
    versions: Vec<(u32, u32)>,
    has_target: bool,
    /// Whether a section is entered before the first function, as it is not in an excerpt.
    has_heading: bool,
    placements: FxHashMap<usize, Placement<'l>>,
}

impl<'l> Kernels<'l> {
    /// `first_function` is the index of the first function's line, and `text` the section in which a file starts.
    pub fn read(listing: &'l Listing, first_function: usize, text: &'l Section) -> Self {
        let (mut kernels, mut open) = (Self::default(), None);
        for ((index, line), number) in listing.lines.iter().enumerate().zip(1..) {
            open.take_if(|_| line.is_instruction());
            match line.directive() {
                Some(Directive::Target(_)) => kernels.has_target = true,
                Some(Directive::Section(_)) => kernels.has_heading |= index < first_function,
                Some(Directive::CodeObjectVersion(version)) => kernels.versions.push((*version, number)),
                Some(Directive::BeginDescriptor(kernel)) => {
                    open = Some(kernel.as_str());
                    let earlier =
                        kernels.descriptors.insert(kernel, Descriptor { line: number, ..Descriptor::new(kernel) });
                    if earlier.is_some() || line.is_conditional {
                        let reason = "a kernel descriptor that is given twice, or under a macro or a condition";
                        kernels.refuse(kernel, SyntaxError::unsupported(number, reason));
                    }
                }
                Some(Directive::Field { name, value }) => {
                    let Some(descriptor) = open.and_then(|kernel| kernels.descriptors.get_mut(kernel)) else {
                        continue;
                    };
                    if let Err(error) = descriptor.add(name, value, number) {
                        kernels.refuse(open.unwrap_or_default(), error);
                    }
                }
                Some(Directive::EndDescriptor) => open = None,
                Some(Directive::BeginMetadata) => kernels.add_metadata(&listing.lines[index + 1..], number),
                _ => {}
            }
        }
        // Each kernel gets a copy of this list, so it keeps only the first statement of each version that exists.
        kernels.versions.sort_unstable();
        kernels.versions.dedup_by_key(|(version, _)| (*version).min(8));
        kernels.versions.sort_unstable_by_key(|(_, line)| *line);
        if kernels.has_target || !kernels.descriptors.is_empty() {
            kernels.placements = placements(listing, text);
        }
        kernels
    }

    fn refuse(&mut self, kernel: &str, error: SyntaxError) {
        self.errors.entry(kernel.into()).or_insert(error);
    }

    fn add_metadata(&mut self, following: &[SourceLine], number: u32) {
        let yaml = following.iter().take_while(|line| matches!(line.item, Item::Metadata));
        let metadata = match Metadata::read(&yaml.flat_map(|line| [line.code(), "\n"]).collect::<String>(), number) {
            Ok(metadata) => metadata,
            Err(error) => {
                let reason = format!("metadata that cannot be read: {error}");
                self.unreadable_metadata = Some(SyntaxError::unsupported(number, reason));
                return;
            }
        };
        self.metadata_line.get_or_insert(metadata.line);
        self.has_printf |= metadata.printf_formats.is_some();
        // Code object version 3 has metadata version 1.0, and each later one up to 5 raises the minor version.
        self.versions.extend(metadata.version.map(|[_, minor]| (3 + minor.min(2) as u32, number)));
        for kernel in metadata.kernels {
            let (symbol, line) =
                (kernel.entries.name(Key::Symbol).unwrap_or_default(), kernel.entries.line_of(Key::Symbol));
            let described = symbol.strip_suffix(".kd").map(str::to_owned);
            if let Some(name) = kernel.entries.name(Key::Name).filter(|&name| Some(name) != described.as_deref()) {
                let reason = format!("the metadata launches `{name}` through `{symbol}`, which is not its descriptor");
                self.misdirected.insert(name.into(), Fault::wrong(line, reason));
            }
            if let Some(described) = described
                && self.listed.insert(described.clone(), kernel).is_some()
            {
                self.refuse(&described, SyntaxError::unsupported(line, "metadata that lists a kernel twice"));
            }
        }
    }

    pub fn launch_of(&self, function: &ListingFunction, listing: &Listing) -> Launch {
        // Code without a label belongs to the only descriptor.
        let only = || self.descriptors.keys().next().copied().filter(|_| self.descriptors.len() == 1);
        let name = function.name.as_deref().or_else(only).unwrap_or_default();
        let (descriptor, metadata) = (self.descriptors.get(name), self.listed.get(name));
        let fault = self.misdirected.get(name).cloned().or_else(|| match (descriptor, metadata, self.metadata_line) {
            (None, Some(listed), _) => {
                let reason = format!("the metadata names `{name}.kd`, but the file has no descriptor for `{name}`");
                Some(Fault::wrong(listed.entries.line_of(Key::Symbol), reason))
            }
            (Some(_), None, Some(line)) => Some(Fault::wrong(line, format!("the metadata has no kernel `{name}.kd`"))),
            _ => self.misplaced(function.lines.start, descriptor?),
        });
        let error = descriptor.and(self.unreadable_metadata.as_ref()).or(self.errors.get(name)).cloned();
        Launch {
            descriptor: descriptor.cloned(),
            metadata: metadata.cloned(),
            has_printf: self.has_printf,
            versions: self.versions.clone(),
            comments: EntryComments::read(&listing.lines[function.lines.clone()]),
            is_disassembled: listing.is_disassembly,
            fault,
            error: error.or_else(|| self.in_data(function, listing).filter(|_| descriptor.is_none())),
        }
    }

    /// A function that is no kernel, in a section that cannot run.
    fn in_data(&self, function: &ListingFunction, listing: &Listing) -> Option<SyntaxError> {
        let section = self.placements.get(&function.lines.start)?.section.filter(|section| !section.is_executable())?;
        let reason = format!("the function lies in `{}`, which is not executable", section.name);
        let has_code = || listing.lines[function.lines.clone()].iter().any(SourceLine::is_instruction);
        (self.has_target && has_code()).then(|| SyntaxError::invalid(function.lines.start as u32 + 1, reason))
    }

    /// A descriptor must lie at a multiple of 64 bytes, and gives its kernel's entry in units of 256. An excerpt leaves
    /// out the directives that see to that, so it is excused.
    fn misplaced(&self, label: usize, descriptor: &Descriptor) -> Option<Fault> {
        let (entry, described) = (self.placements.get(&label)?, self.placements.get(&(descriptor.line as usize - 1))?);
        let is_whole_file = self.has_target || self.has_heading && entry.section != described.section;
        let unaligned = |place: &Placement, log2: u32, line: u32, what: &str| match place.is_aligned(log2) {
            Some(true) => None,
            Some(false) => Some(Fault::wrong(line, format!("{what} is not aligned to {} bytes", 1 << log2))),
            None => Some(Fault::unsupported(line, format!("{what} may not be aligned: it needs `.p2align {log2}`"))),
        };
        let entry_line = label as u32 + 1;
        let in_data = entry.section.filter(|section| !section.is_executable());
        in_data
            .map(|section| {
                Fault::wrong(entry_line, format!("the kernel lies in `{}`, which is not executable", section.name))
            })
            .or_else(|| unaligned(entry, 8, entry_line, "the kernel's entry"))
            .or_else(|| unaligned(described, 6, descriptor.line, "the kernel descriptor"))
            .filter(|_| is_whole_file)
    }
}
