//! Reads the files, and has llc compile the modules that hold kernels.

use super::Discover;
use super::listing::processor_flags;
use super::notes::Notes;
use super::row::Rival;
use crate::error::DiscoverError;
use itertools::Itertools;
use lanesmith_files::{Content, FileError, TextFile, digest};
use lanesmith_ir::{Definition, Module, ProblemKind};
use lanesmith_isa::Target;
use lanesmith_llvm::{AssemblyError, Llc, TargetChoice, traceable};
use lanesmith_optimize::Input;
use lanesmith_report::console;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::Path;

/// clang gives each OpenCL kernel a twin with this prefix, for other kernels to call.
const TWIN_PREFIX: &str = "__clang_ocl_kern_imp_";

#[derive(Default)]
pub(super) struct Inputs {
    /// The names of the files.
    pub names: Vec<String>,
    pub listings: Vec<Listing>,
    /// The modules that are to be cut into fragments.
    pub modules: Vec<Source>,
    /// The processors for modules.
    pub targets: Vec<Target>,
}

/// Assembly for the peephole pass.
pub(super) struct Listing {
    pub input: Input,
    /// The names of the wanted functions.
    pub functions: Vec<String>,
    pub rival: Rival,
    /// A hash of the text, the target and the wanted functions.
    pub identity: String,
}

pub(super) struct Source {
    pub file: TextFile,
    pub module: Module,
    /// The names of the wanted functions.
    functions: HashSet<String>,
}

impl Inputs {
    pub fn has_kernels(&self) -> bool {
        self.modules.iter().any(Source::has_kernel)
    }
}

impl Source {
    fn has_kernel(&self) -> bool {
        let mut procedures = self.module.definitions.iter().filter_map(|definition| definition.procedure.as_ref());
        procedures.any(|procedure| matches!(procedure.convention.as_deref(), Some("amdgpu_kernel" | "spir_kernel")))
    }

    /// The wanted definitions of this module, or of a copy of it.
    pub fn wanted<'m>(&self, module: &'m Module) -> Vec<&'m Definition> {
        module.definitions.iter().filter(|definition| self.functions.contains(&definition.name)).collect()
    }
}

/// Why a module's kernels are not searched in llc's code.
#[derive(Debug, thiserror::Error)]
enum NoListing {
    #[error("no llc was found")]
    NoLlc,
    #[error(transparent)]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> NoListing {
    NoListing::Failed(error.into())
}

impl Discover<'_> {
    pub(super) fn read(&self) -> Result<Inputs, DiscoverError> {
        let mut inputs = Inputs::default();
        for path in self.files {
            let file = TextFile::read(path, Content::Ir).map_err(|error| match error {
                FileError::ObjectFile(file) => FileError::NotAssembly { file, kind: "a code object" },
                other => other,
            })?;
            inputs.names.push(file.name.clone());
            if file.is_assembly() {
                inputs.listings.extend(self.listings(&file, path.parent().unwrap_or(path))?);
                continue;
            }
            for file in file.into_modules(None, &[])? {
                let module = file.module()?;
                let instructions = module.program.procedures().flat_map(|procedure| procedure.instructions());
                let called = instructions.filter_map(|instruction| Some(instruction.call()?.name()?.bare()));
                let functions =
                    self.wanted(module.definitions.iter().map(|definition| &*definition.name).collect(), called);
                inputs.modules.push(Source { file, functions: functions.into_iter().collect(), module });
            }
        }
        let in_listings = inputs.listings.iter().flat_map(|listing| &listing.functions);
        let found: HashSet<_> =
            in_listings.chain(inputs.modules.iter().flat_map(|source| &source.functions)).map(String::as_str).collect();
        if let Some(missing) = self.named().find(|name| !found.contains(name)) {
            return Err(DiscoverError::UndefinedFunction(missing.into()));
        }
        if !inputs.modules.is_empty() {
            inputs.targets = self.targets(&inputs.modules)?;
        }
        if found.is_empty() {
            return Err(DiscoverError::NoFunction);
        }
        for Source { file, module, functions } in &inputs.modules {
            let wanted = module.definitions.iter().filter(|definition| functions.contains(&definition.name));
            let mut problems = wanted.filter_map(|definition| definition.function.as_ref().err());
            if let Some(problem) = problems.find(|problem| problem.kind == ProblemKind::Invalid) {
                return Err(file.error(problem).into());
            }
        }
        Ok(inputs)
    }

    fn named(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().map(|name| name.strip_prefix('@').unwrap_or(name))
    }

    /// The functions that `--function` names. Without it, all but the twins that never run, since nothing calls them.
    fn wanted<'n>(&self, defined: Vec<&'n str>, mentioned: impl Iterator<Item = &'n str>) -> Vec<String> {
        let called: HashSet<_> = mentioned.filter(|name| name.starts_with(TWIN_PREFIX)).collect();
        let all: HashSet<_> = defined.iter().copied().collect();
        let is_wanted = |name: &&str| match name.strip_prefix(TWIN_PREFIX) {
            _ if !self.functions.is_empty() => self.named().contains(name),
            Some(kernel) => !all.contains(kernel) || called.contains(name),
            None => true,
        };
        defined.into_iter().filter(is_wanted).unique().map(str::to_owned).collect()
    }

    /// The choice for each processor that `--mcpu` lists, or the one that leaves it to the files.
    fn choices(&self) -> Vec<TargetChoice> {
        let Some(list) = &self.target.mcpu else { return vec![self.target.clone()] };
        list.split(',').unique().map(|mcpu| TargetChoice { mcpu: Some(mcpu.into()), ..self.target.clone() }).collect()
    }

    fn targets(&self, modules: &[Source]) -> Result<Vec<Target>, DiscoverError> {
        let mut definitions = modules.iter().flat_map(|source| &source.module.definitions);
        let naming = definitions.find(|definition| self.target.mcpu.is_none() && definition.processor.is_some());
        let targets = self.choices().into_iter().map(|choice| Ok(choice.resolve(naming)??));
        Ok(targets.collect::<Result<Vec<_>, DiscoverError>>()?.into_iter().unique().collect())
    }

    /// A user's assembly, for each of the listed processors that it is for.
    fn listings(&self, file: &TextFile, folder: &Path) -> Result<Vec<Listing>, DiscoverError> {
        let open = |choice: TargetChoice| {
            choice.resolve(None).err().filter(|_| choice.mcpu.is_some()).map_or(Ok(()), Err)?;
            Ok::<_, DiscoverError>(self.listing(file, folder, &choice, Rival::Assembly).and_then(|listing| {
                listing.input.check()?.iter().for_each(|unchecked| console::note(format!("note: {unchecked}")));
                Ok(listing)
            }))
        };
        let opened: Vec<_> = self.choices().into_iter().map(open).try_collect()?;
        let (listings, failures): (Vec<_>, Vec<_>) = opened.into_iter().partition_result();
        failures.into_iter().next().filter(|_| listings.is_empty()).map_or(Ok(listings), |failure| Err(failure.into()))
    }

    fn listing(
        &self,
        file: &TextFile,
        folder: &Path,
        choice: &TargetChoice,
        rival: Rival,
    ) -> Result<Listing, AssemblyError> {
        let input = Input::open(file, folder, choice)?;
        if let Some(unmodelled) = input.unmodelled.first().filter(|_| input.functions().is_empty()) {
            return Err(unmodelled.clone().into());
        }
        let words = input.instructions().flat_map(|line| line.code().split([' ', '\t', ',', '@', '(', '"']));
        let functions = self.wanted(input.functions(), words);
        let identity = digest([&file.text, &format!("{:?} {:?} {functions:?}", choice.mcpu, choice.mattr)]);
        Ok(Listing { input, functions, rival, identity })
    }

    /// Replaces each module that has a kernel by llc's code for it, where llc gives any.
    pub(super) fn compile_kernels(&self, inputs: &mut Inputs, llc: Option<&Llc>, notes: &mut Notes) {
        let compile = |source: &Source| {
            let on_target = |target| self.compiled(source, target, llc.ok_or(NoListing::NoLlc)?);
            source
                .has_kernel()
                .then(|| inputs.targets.iter().map(on_target).flatten_ok().collect::<Result<Vec<_>, _>>())
        };
        let compiled: Vec<_> = inputs.modules.par_iter().map(compile).collect();
        for (source, compiled) in std::mem::take(&mut inputs.modules).into_iter().zip(compiled) {
            match compiled {
                Some(Ok(batches)) => {
                    for batch in batches {
                        match batch {
                            Ok(listing) => inputs.listings.push(listing),
                            Err(reason) => {
                                notes.add(format!("a function of {} was left out: {reason}", source.file.name), 1)
                            }
                        }
                    }
                    continue;
                }
                Some(Err(reason)) => {
                    notes.add(format!("a module's kernels are ranked as loose fragments: {reason}"), 1)
                }
                None => {}
            }
            inputs.modules.push(source);
        }
    }

    /// The listing for each run of llc. It fails as a whole only if all of them do.
    fn compiled(
        &self,
        source: &Source,
        target: &Target,
        llc: &Llc,
    ) -> Result<Vec<Result<Listing, NoListing>>, NoListing> {
        if source.functions.is_empty() || self.is_interrupted() {
            return Ok(Vec::new());
        }
        let module = traceable(&source.module, &source.file.name, target.name()).map_err(failed)?;
        let stated = self.target.mtriple.as_deref().or(module.triple.as_deref());
        let triple = stated.filter(|triple| triple.starts_with("amdgcn")).unwrap_or("amdgcn-amd-amdhsa");
        let flags = [vec!["-O3".into(), format!("-mtriple={triple}")], processor_flags(target)].concat();
        let choice =
            TargetChoice { mcpu: Some(target.name().into()), mtriple: Some(triple.into()), ..self.target.clone() };
        let listing = |(_, assembly): (_, Result<String, _>)| {
            let file = TextFile::new(&source.file.name, assembly.map_err(failed)?);
            self.listing(&file, Path::new("."), &choice, Rival::Llc(llc.name())).map_err(failed)
        };
        let mut listings = llc
            .compile(&module, &source.wanted(&module), &flags)
            .map_err(failed)?
            .into_iter()
            .map(listing)
            .collect_vec();
        match listings.pop_if(|last| last.is_err()) {
            Some(Err(reason)) if listings.iter().all(Result::is_err) => Err(reason),
            last => Ok(listings.into_iter().chain(last).collect()),
        }
    }
}
