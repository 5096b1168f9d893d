//! `run --grid`: a kernel over a grid.

use super::choice::Choice;
use super::outcome::Shown;
use anyhow::{Context, Result, bail};
use lanesmith_asm::Violation;
use lanesmith_emulator::{
    Argument, Dispatch, Element, Finding, FindingKind, HiddenLayout, Kernel, LaunchError, MAX_BUFFER_BYTES,
    NotationError, TypedArgument,
};
use lanesmith_lint::Linter;
use lanesmith_llvm::{Assembly, AssemblyError};
use lanesmith_report::Exit;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(clap::Args)]
pub(super) struct GridOptions {
    /// Run a kernel over this many work-items
    #[arg(long, value_name = "X[,Y,Z]", value_delimiter = ',', requires = "group", action = clap::ArgAction::Set)]
    grid: Vec<u32>,
    /// The work-items of a group
    #[arg(long, value_name = "X[,Y,Z]", value_delimiter = ',', requires = "grid", action = clap::ArgAction::Set)]
    group: Vec<u32>,
    /// Once for each explicit argument, in order: a value (i32=7, f32=1.5), a buffer (f32[]=1,2,3, the zeroed u8[4096], or @FILE, raw or .npy), or dynamic LDS (local=512)
    #[arg(long = "arg", value_name = "A", requires = "grid")]
    arguments: Vec<String>,
    /// Write each buffer's final bytes to argN.bin in this folder
    #[arg(long, value_name = "FOLDER", requires = "grid")]
    save: Option<PathBuf>,
    /// OpenCL's global offset
    #[arg(long, value_name = "X[,Y,Z]", value_delimiter = ',', requires = "grid", action = clap::ArgAction::Set)]
    offset: Vec<u64>,
    /// The layout of the hidden arguments [default: the one that the code reads]
    #[arg(long, value_name = "LAYOUT", value_parser = ["metadata", "libclc"], requires = "grid")]
    hidden_args: Option<String>,
}

impl GridOptions {
    pub fn is_given(&self) -> bool {
        !self.grid.is_empty()
    }

    pub fn run(&self, choice: &Choice) -> Result<Exit> {
        let assembly = match Assembly::open(choice.file, &choice.target) {
            Err(AssemblyError::Unmodelled(unmodelled)) => {
                return Ok(choice.undecided("unsupported", &unmodelled.reason));
            }
            opened => opened?,
        };
        let refuse = |error: lanesmith_isa::SyntaxError| match error.unsupported {
            true => Ok(choice.undecided("unsupported", &format!("{}: {}", assembly.place(error.line), error.message))),
            false => Err(assembly.error_at(error.line, error.message).into()),
        };
        let image = match assembly.image() {
            Ok(image) => image,
            Err(error) => return refuse(error),
        };
        let names: Vec<_> = image.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
        let is_defined = |name| assembly.file.functions.iter().any(|function| function.name.as_deref() == Some(name));
        if names.is_empty() || choice.function.is_some_and(|name| !names.contains(&name) && is_defined(name)) {
            let subject = choice.function.map_or(String::new(), |name| format!(" for `{name}`"));
            bail!(
                "{} has no kernel descriptor{subject}; llc writes one for a kernel with the triple amdgcn-amd-amdhsa",
                assembly.name
            );
        }
        let kernel = &image.kernels[choice.pick(&names, "kernel", &assembly.name)?];
        let (arguments, elements) = self.read_arguments()?;
        let saved_as = |index: usize| self.save.as_ref().map(|folder| folder.join(format!("arg{index}.bin")));
        self.save.as_deref().map(lanesmith_files::reserve_folder).transpose()?;
        for (index, _) in arguments.iter().enumerate().filter(|(_, argument)| matches!(argument, Argument::Buffer(_))) {
            lanesmith_files::reserve(saved_as(index).as_ref())?;
        }
        let layout = |name: &str| if name == "libclc" { HiddenLayout::Libclc } else { HiddenLayout::Metadata };
        let (offset, hidden_layout, start) =
            (self.offset.clone(), self.hidden_args.as_deref().map(layout), Instant::now());
        let dispatch = Dispatch {
            offset,
            hidden_layout,
            timeout: choice.timeout,
            ..Dispatch::new(&self.grid, &self.group, arguments)
        };
        let mut outcome = match Kernel::new(&image, kernel).run(&dispatch) {
            Err(LaunchError::Unsupported(reason)) => return Ok(choice.undecided("unsupported", &reason)),
            Err(LaunchError::Descriptor(error)) => return refuse(error),
            outcome => outcome?,
        };
        for (index, bytes) in outcome.buffers.iter().flatten() {
            saved_as(*index).map(|path| lanesmith_files::write_bytes(&path, bytes)).transpose()?;
        }
        outcome.warnings.extend(lint_warnings(&assembly, &kernel.name));
        let seconds = start.elapsed().as_secs_f64();
        Ok(Shown { assembly: &assembly, kernel, outcome: &outcome, elements: &elements, seconds }.print(choice.json))
    }

    fn read_arguments(&self) -> Result<(Vec<Argument>, Vec<Element>)> {
        let mut room = MAX_BUFFER_BYTES;
        let mut read = |text: &str| -> Result<_> {
            let typed = match text.strip_prefix('@') {
                Some(path) => read_buffer(Path::new(path), room)?,
                None => text.parse()?,
            };
            if let Argument::Buffer(bytes) = &typed.argument {
                room = room.checked_sub(bytes.len() as u64).ok_or(NotationError::TooLarge)?;
            }
            Ok((typed.argument, typed.element))
        };
        let each = |text: &String| read(text).map_err(|error| anyhow::anyhow!("--arg {text:.60}: {error:#}"));
        self.arguments.iter().map(each).collect()
    }
}

/// A load completes at once in a run, so its result would hide a missing wait.
fn lint_warnings(assembly: &Assembly, kernel: &str) -> Vec<Finding> {
    let linter = Linter::new(&assembly.file);
    let faults =
        linter.functions().filter(|(_, name)| *name == kernel).flat_map(|(index, _)| linter.check(index).faults);
    let warning = |fault: Violation| Finding {
        kind: FindingKind::Lint,
        reason: format!("{}: `lint` finds a fault: {}", assembly.place(fault.line), fault.message),
        at: None,
        related: Vec::new(),
    };
    faults.filter(|fault| fault.is_certain).map(warning).collect()
}

fn read_buffer(path: &Path, room: u64) -> Result<TypedArgument> {
    lanesmith_files::protect(path)?;
    let file = std::fs::File::open(path).context("cannot read it")?;
    let size = file.metadata()?.len();
    if size > room {
        bail!(NotationError::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(room + 1).read_to_end(&mut bytes).context("cannot read it")?;
    let is_array = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
    Ok(if is_array { TypedArgument::of_npy(&bytes)? } else { TypedArgument::of_bytes(bytes) })
}
