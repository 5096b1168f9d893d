//! Texts that hold several modules: lit tests for `split-file`, and clang's offload bundles.

use crate::FileError;
use crate::TextFile;
use lanesmith_isa::Target;
use std::ops::Range;

pub(crate) const BUNDLE_START: &str = "__CLANG_OFFLOAD_BUNDLE____START__ ";

struct Part<'t> {
    /// The file name that `split-file` gives it, or the bundle's entry, such as `hip-amdgcn-amd-amdhsa--gfx900`.
    name: &'t str,
    /// Line indices, counted from zero.
    lines: Range<usize>,
}

fn bundle_entry(line: &str) -> Option<&str> {
    Some(line.strip_prefix([';', '#'])?.trim_start().strip_prefix(BUNDLE_START)?.trim())
}

fn split_name(line: &str) -> Option<&str> {
    Some(line.strip_prefix("//").or(line.strip_prefix([';', '#']))?.strip_prefix("--- ")?.trim())
}

pub(crate) fn is_for_amdgpu(entry: &str) -> bool {
    !entry.starts_with("host-") && (entry.contains("-amdgcn-") || entry.contains("-amdgpu"))
}

fn processor_of(entry: &str) -> &str {
    entry.find("-gfx").and_then(|at| entry[at + 1..].split(':').next()).unwrap_or_default()
}

fn parts<'t>(text: &'t str, marker: fn(&str) -> Option<&str>) -> Vec<Part<'t>> {
    let mut parts = Vec::<Part>::new();
    for (index, name) in text.lines().enumerate().filter_map(|(index, line)| Some((index, marker(line)?))) {
        parts.last_mut().into_iter().for_each(|last| last.lines.end = index);
        parts.push(Part { name, lines: index..usize::MAX });
    }
    parts
}

/// The lines of each RUN command, with its text.
fn run_commands(text: &str) -> Vec<(Range<usize>, String)> {
    let mut commands = Vec::<(Range<usize>, String)>::new();
    for (index, (_, command)) in text.lines().enumerate().filter_map(|(at, line)| Some((at, line.split_once("RUN:")?)))
    {
        match commands.last_mut().filter(|(_, earlier)| earlier.ends_with('\\')) {
            Some((lines, earlier)) => (lines.end, *earlier) = (index + 1, format!("{earlier} {}", command.trim_end())),
            None => commands.push((index..index + 1, command.trim_end().into())),
        }
    }
    commands
}

/// Whether the first program of a RUN command is given this part.
fn reads(command: &str, part: &str) -> bool {
    let words = command.split('|').next().unwrap_or_default().split([' ', '\t', '<', '"', '\'']);
    words.filter_map(|word| word.strip_suffix(part)).any(|folder| folder.is_empty() || folder.ends_with('/'))
}

impl TextFile {
    /// Blanks the other lines, so that errors point into the whole file.
    fn with_lines(&self, part: Option<&str>, is_kept: impl Fn(usize) -> bool) -> Self {
        let lines = self.text.lines().enumerate();
        let text = lines.flat_map(|(index, line)| [if is_kept(index) { line } else { "" }, "\n"]).collect();
        Self { part: part.map(str::to_owned), ..Self::new(&self.name, text) }
    }

    /// Of an offload bundle, keeps only the code for AMD GPUs.
    pub(crate) fn without_host(self) -> Result<Self, FileError> {
        let mut entries = if self.text.contains(BUNDLE_START) { parts(&self.text, bundle_entry) } else { Vec::new() };
        if entries.is_empty() {
            return Ok(self);
        }
        entries.retain(|entry| is_for_amdgpu(entry.name));
        if entries.is_empty() {
            return Err(FileError::NoDeviceCode(self.name));
        }
        Ok(self.with_lines(None, |index| entries.iter().any(|entry| entry.lines.contains(&index))))
    }

    /// The modules of IR in this file. Of a bundle for several processors, only that for `mcpu`; of a split lit test,
    /// only the parts that define one of `functions`, if any is named.
    pub fn into_modules(self, mcpu: Option<&str>, functions: &[String]) -> Result<Vec<Self>, FileError> {
        let mut modules = match () {
            _ if self.text.contains(BUNDLE_START) => self.device_modules(mcpu)?,
            _ if self.text.contains("split-file") => self.split_modules(),
            _ => Vec::new(),
        };
        if modules.is_empty() {
            return Ok(vec![self]);
        }
        let wanted = || functions.iter().map(|name| name.strip_prefix('@').unwrap_or(name));
        let defines = |file: &Self, name: &str| {
            file.module().map_or(true, |module| module.definitions.iter().any(|defined| defined.name == name))
        };
        if let Some(missing) = wanted().find(|name| !modules.iter().any(|file| defines(file, name))) {
            return Err(FileError::UndefinedFunction { file: self.name, name: missing.into(), hint: String::new() });
        }
        modules.retain(|file| functions.is_empty() || wanted().any(|name| defines(file, name)));
        Ok(modules)
    }

    /// The assembly for each processor of an offload bundle, or only that for `mcpu`. Any other text comes back whole.
    /// Every line of a part has an ending.
    pub fn device_assemblies(&self, mcpu: Option<&str>) -> Result<Vec<Self>, FileError> {
        let found = if self.text.contains(BUNDLE_START) { self.device_modules(mcpu)? } else { Vec::new() };
        Ok(if found.is_empty() { vec![self.with_lines(None, |_| true)] } else { found })
    }

    fn device_modules(&self, mcpu: Option<&str>) -> Result<Vec<Self>, FileError> {
        let mut entries = parts(&self.text, bundle_entry);
        if let Some(mcpu) = mcpu.filter(|_| entries.len() > 1) {
            let offered: Vec<_> = entries.iter().map(|entry| processor_of(entry.name).to_owned()).collect();
            let name = Target::new(mcpu, "").map_or(mcpu, |target| target.name());
            entries.retain(|entry| processor_of(entry.name) == name);
            if entries.is_empty() {
                return Err(FileError::NoModuleFor { file: self.name.clone(), mcpu: mcpu.into(), offered });
            }
        }
        Ok(entries
            .iter()
            .map(|entry| self.with_lines(Some(entry.name), |index| entry.lines.contains(&index)))
            .collect())
    }

    /// Each part that defines functions, with the comments above the first part and the RUN lines that read it.
    fn split_modules(&self) -> Vec<Self> {
        let (commands, parts) = (run_commands(&self.text), parts(&self.text, split_name));
        if !commands.iter().any(|(_, command)| command.contains("split-file")) {
            return Vec::new();
        }
        let lines: Vec<_> = self.text.lines().map(str::trim_start).collect();
        let is_ir = |part: &&Part| {
            let mut body = lines[part.lines.start..part.lines.end.min(lines.len())].iter();
            !part.name.ends_with(".mir") && body.any(|line| line.starts_with("define "))
        };
        let module = |part: &Part| {
            self.with_lines(Some(part.name), |index| {
                let command = commands.get(commands.partition_point(|(lines, _)| lines.end <= index));
                match command.filter(|(lines, _)| lines.contains(&index)) {
                    Some((_, command)) => reads(command, part.name),
                    None if index < parts[0].lines.start => lines[index].starts_with(';'),
                    None => index != part.lines.start && part.lines.contains(&index),
                }
            })
        };
        parts.iter().filter(is_ir).map(module).collect()
    }

    /// The comment that starts the assembly for this part, in a file that has several.
    pub fn part_heading(&self) -> String {
        self.part.as_ref().map_or(String::new(), |name| format!(";--- {}\n", lanesmith_report::console::harmless(name)))
    }

    /// Of an older version of a file, the module that has the place of this one, or else its first.
    pub fn module_like(self, module: &Self) -> Result<Self, FileError> {
        let mut all = self.into_modules(None, &[])?;
        Ok(all.swap_remove(all.iter().position(|other| other.part == module.part).unwrap_or(0)))
    }

    /// Of assembly for several modules, the part for this one. Any other assembly comes back whole.
    pub fn part_for(&self, module: &Self) -> String {
        let all = [bundle_entry, split_name].into_iter().flat_map(|marker| parts(&self.text, marker));
        match all.into_iter().find(|part| Some(part.name) == module.part.as_deref()) {
            Some(part) => self.with_lines(Some(part.name), |index| part.lines.contains(&index)).text,
            None => self.text.clone(),
        }
    }
}
