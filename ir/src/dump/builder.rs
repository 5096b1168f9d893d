//! Writes the nodes under one value of a dump as an IR function, in which each node keeps its name.

use super::{Dump, Node, Output, value_type};
use crate::{Module, Place, Problem, ProblemKind, Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::fmt;

pub struct Translation {
    /// The `define`. A value whose name has a dot is a step within a node.
    pub text: String,
    /// The intrinsics that it calls.
    pub declarations: BTreeSet<String>,
    /// For each parameter, the value that it is, or is a part of.
    pub inputs: Vec<Output>,
    /// Those of the inputs that are computed, but in a way that is not modelled.
    pub unmodelled: Vec<Output>,
}

/// An IR operand, which displays with its type.
#[derive(Clone)]
pub(super) struct Typed {
    pub ty: Type,
    pub text: String,
}

impl fmt::Display for Typed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.text)
    }
}

pub(super) fn integer(width: u32) -> Type {
    Type::Scalar(Scalar::Int(width))
}

pub(super) fn element_width(ty: &Type) -> u32 {
    ty.scalar().map_or(0, Scalar::width)
}

pub(super) fn constant(ty: &Type, value: i128) -> Typed {
    let spare = 128 - element_width(ty).max(1);
    let value = value << spare >> spare;
    let text = match ty {
        Type::Vector(count, scalar) => format!("<{}>", vec![format!("{scalar} {value}"); *count as usize].join(", ")),
        _ => value.to_string(),
    };
    Typed { ty: ty.clone(), text }
}

fn local(name: &str) -> String {
    if name.starts_with('t') && !name.contains(':') { format!("%{name}") } else { format!("%\"{name}\"") }
}

/// Registers hold a vector of bytes packed, whereas the calling convention would spread it out.
fn in_registers(ty: &Type) -> Type {
    match (ty, element_width(ty) * ty.count() as u32) {
        (Type::Vector(_, scalar), bits) if scalar.width() < 16 && bits <= 128 => integer(bits),
        (Type::Vector(_, scalar), bits) if scalar.width() < 16 && bits % 32 == 0 => {
            Type::Vector(bits / 32, Scalar::Int(32))
        }
        _ => ty.clone(),
    }
}

pub(super) struct Builder<'d> {
    pub dump: &'d Dump,
    /// Each with its name, its text and its line in the dump.
    lines: Vec<(String, String, u32)>,
    parameters: Vec<(Output, String)>,
    declarations: BTreeSet<String>,
    unmodelled: Vec<Output>,
    done: FxHashMap<Output, Typed>,
    begun: FxHashSet<Output>,
    cycle: Option<Output>,
    current: Output,
}

impl<'d> Builder<'d> {
    pub fn node(&self, output: Output) -> &'d Node {
        &self.dump.nodes[output.node]
    }

    fn users(&self, output: Output) -> impl Iterator<Item = &'d Node> + use<'d> {
        let nodes = &self.dump.nodes;
        nodes[output.node].users.iter().map(|&user| &nodes[user]).filter(move |user| user.operands.contains(&output))
    }

    fn name(&self, output: Output) -> String {
        Some(self.dump.name_of(output)).filter(|name| !name.is_empty()).unwrap_or(format!("constant{}", output.node))
    }

    pub fn emit(&mut self, ty: &Type, text: String) -> Typed {
        let name = local(&format!("{}.{}", self.name(self.current), self.lines.len()));
        self.lines.push((name.clone(), text, self.node(self.current).line));
        Typed { ty: ty.clone(), text: name }
    }

    pub fn binary(&mut self, operation: &str, a: &Typed, b: &Typed) -> Typed {
        self.emit(&a.ty, format!("{operation} {a}, {}", b.text))
    }

    pub fn cast(&mut self, operation: &str, value: &Typed, ty: &Type) -> Typed {
        if value.ty == *ty { value.clone() } else { self.emit(ty, format!("{operation} {value} to {ty}")) }
    }

    /// Truncates, or extends with `extension`; `anyext` leaves the upper bits open.
    pub fn resize(&mut self, extension: &str, value: &Typed, ty: &Type) -> Typed {
        let from = element_width(&value.ty);
        match extension {
            _ if from >= element_width(ty) => self.cast("trunc", value, ty),
            "anyext" => {
                let (low, any) = (self.cast("zext", value, ty), self.anything(ty));
                let high = self.binary("shl", &any, &constant(ty, from.into()));
                self.binary("or", &low, &high)
            }
            _ => self.cast(extension, value, ty),
        }
    }

    /// `overloads` are the types that the intrinsic's name ends in.
    pub fn call(&mut self, name: &str, overloads: &[&Type], ty: &Type, arguments: &[Typed]) -> Typed {
        let suffix = |ty: &&Type| {
            let count = if let Type::Vector(count, _) = ty { format!("v{count}") } else { String::new() };
            let letters = match ty.scalar().and_then(Scalar::format) {
                Some(lanesmith_bits::Format::Bf16) => "bf",
                Some(_) => "f",
                None => "i",
            };
            format!(".{count}{letters}{}", element_width(ty))
        };
        let name = format!("@llvm.{name}{}", overloads.iter().map(suffix).collect::<String>());
        let list = |item: fn(&Typed) -> String| arguments.iter().map(item).collect::<Vec<_>>().join(", ");
        self.declarations.insert(format!("declare {ty} {name}({})", list(|argument| argument.ty.to_string())));
        self.emit(ty, format!("call {ty} {name}({})", list(Typed::to_string)))
    }

    /// `expected` is the type to take for a node that the dump does not show.
    pub fn value(&mut self, output: Output, expected: Option<&Type>) -> Option<Typed> {
        if let Some(known) = self.done.get(&output) {
            return Some(known.clone());
        }
        let node = self.node(output);
        let ty = self.dump.type_of(output).or(expected.filter(|_| node.types.is_empty()).cloned())?;
        if !self.begun.insert(output) {
            self.cycle = Some(output);
            return None;
        }
        let outer = std::mem::replace(&mut self.current, output);
        let value = self.literal(node, &ty).unwrap_or_else(|| {
            let first = self.lines.len();
            // A chain of nodes may be as long as the dump.
            let meaning = stacker::maybe_grow(256 << 10, 8 << 20, || self.meaning(output, &ty));
            let value = meaning.unwrap_or_else(|| self.input(output, &ty));
            self.named(value, first)
        });
        self.current = outer;
        self.done.insert(output, value.clone());
        Some(value)
    }

    fn literal(&mut self, node: &Node, ty: &Type) -> Option<Typed> {
        if let Some(bits) = node.float() {
            return Some(self.cast("bitcast", &constant(&integer(element_width(ty)), bits as i128), ty));
        }
        let open = matches!(node.operation.as_str(), "undef" | "poison").then(|| self.anything(ty));
        open.or(node.integer().map(|value| constant(ty, value)))
    }

    /// Not `poison` itself, which in IR would spoil every value that some of its bits are cast into.
    pub fn anything(&mut self, ty: &Type) -> Typed {
        self.emit(ty, format!("freeze {ty} poison"))
    }

    /// Gives the node's name to its last step, or to a copy if it has no step of its own.
    fn named(&mut self, value: Typed, first: usize) -> Typed {
        let (own, name) = (self.name(self.current), local(&self.name(self.current)));
        if value.text != name {
            let is_own = |last: &(String, String, u32)| last.0 == value.text && last.0.contains(&format!("{own}."));
            if !self.lines[first..].last().is_some_and(is_own) {
                self.emit(&value.ty, format!("bitcast {value} to {}", value.ty));
            }
            self.lines.last_mut().expect("the node has a step").0 = name.clone();
        }
        Typed { text: name, ..value }
    }

    /// A long vector would not fit the argument registers, so if it is only taken apart, those parts are passed.
    fn used_elements(&mut self, output: Output, ty: &Type, bank: &str) -> Option<Typed> {
        let is_root = self.begun.len() == 1;
        let element = Type::Scalar(ty.scalar().filter(|own| own.width() >= 32 && ty.count() > 4 && !is_root)?);
        let index = |user: &Node| {
            self.node(*user.operands.get(1)?).integer().filter(|_| user.operation == "extract_vector_elt")
        };
        let used: BTreeSet<_> = self.users(output).map(index).collect::<Option<_>>()?;
        Some(used.into_iter().fold(Typed { ty: ty.clone(), text: "poison".into() }, |vector, index| {
            let name = local(&format!("{}.at{index}", self.name(output)));
            self.parameters.push((output, format!("{element}{bank} {name}")));
            self.emit(ty, format!("insertelement {vector}, {element} {name}, i32 {index}"))
        }))
    }

    /// A parameter, which is narrower than the node if a load or an assertion says how its upper bits are filled.
    fn input(&mut self, output: Output, ty: &Type) -> Typed {
        let node = self.node(output);
        let is_source = node.operands.is_empty() && !node.operation.ends_with("ConstantFP")
            || node.operation == "CopyFromReg"
            || node.operation.to_lowercase().contains("load");
        self.unmodelled.extend((!is_source).then_some(output));
        // Nothing says of a node that is not shown that it is uniform.
        let bank = if node.is_divergent || node.types.is_empty() { "" } else { " inreg" };
        if let Some(vector) = self.used_elements(output, ty, bank) {
            return vector;
        }
        let loaded = node.details.rsplit(", ").next().and_then(|last| last.split_once(" from "));
        let asserted = self.users(output).find_map(|user| {
            let extension = match user.operation.as_str() {
                "AssertZext" => "zext",
                "AssertSext" => "sext",
                _ => return None,
            };
            let &[value, ty] = user.operands.as_slice() else { return None };
            (value == output).then(|| (extension, self.node(ty).details.as_str()))
        });
        let narrow = loaded.into_iter().chain(asserted).find_map(|(extension, narrow)| {
            let fits = |narrow: &Type| narrow.with_scalar(Scalar::Int(element_width(ty))) == *ty;
            let is_integer =
                |narrow: &Type| matches!(narrow.scalar(), Some(Scalar::Int(width)) if width < element_width(ty));
            Some((extension, value_type(narrow).filter(fits).filter(is_integer)?))
        });
        let own = narrow.as_ref().map_or(ty, |(_, narrow)| narrow);
        let passed = in_registers(own);
        let name = self.name(output) + if passed == *ty { "" } else { ".in" };
        let attribute = match narrow {
            Some(("zext", Type::Scalar(Scalar::Int(..32)))) => " zeroext",
            Some(("sext", Type::Scalar(Scalar::Int(..32)))) => " signext",
            _ => "",
        };
        self.parameters.push((output, format!("{passed}{attribute}{bank} {}", local(&name))));
        let value = self.cast("bitcast", &Typed { ty: passed, text: local(&name) }, own);
        narrow.as_ref().map_or(value.clone(), |(extension, _)| self.resize(extension, &value, ty))
    }
}

impl Dump {
    /// The function `name`, which returns as much of `root` as the type `kept` holds. Loads, registers and nodes
    /// that are not modelled are its parameters, and are `inreg` unless the dump marks them as divergent.
    pub fn translate(&self, root: Output, kept: &Type, name: &str) -> Result<Translation, Problem> {
        let mut builder = Builder {
            dump: self,
            lines: Vec::new(),
            parameters: Vec::new(),
            declarations: BTreeSet::new(),
            unmodelled: Vec::new(),
            done: FxHashMap::default(),
            begun: FxHashSet::default(),
            cycle: None,
            current: root,
        };
        let place = |output: Output| Place { line: self.nodes[output.node].line, column: 0 };
        let value = builder.value(root, None);
        if let Some(output) = builder.cycle {
            return Err(place(output).invalid(format!("{} depends on itself", self.name_of(output))));
        }
        let value = value.ok_or_else(|| place(root).invalid(format!("{} is not a value", self.name_of(root))))?;
        let value = builder.cast("trunc", &value, kept);
        let value = builder.cast("bitcast", &value, &in_registers(kept));
        builder.parameters.sort_by_key(|(output, _)| (output.node, output.result));
        let (inputs, parameters): (Vec<_>, Vec<_>) = builder.parameters.into_iter().unzip();
        let mut text = format!("define {} @{name}({}) {{\n", value.ty, parameters.join(", "));
        text.extend(builder.lines.iter().map(|(name, step, _)| format!("  {name} = {step}\n")));
        text += &format!("  ret {value}\n}}\n");
        let read = Module::read(&text).and_then(|mut module| module.definitions.remove(0).function);
        if let Some(problem) = read.err().filter(|problem| problem.kind == ProblemKind::Invalid) {
            let line = builder.lines.get((problem.place.line as usize).wrapping_sub(2));
            let place = line.map_or(place(root), |&(.., line)| Place { line, column: 0 });
            return Err(place.invalid(format!("the node's operands do not fit it: {}", problem.message)));
        }
        Ok(Translation { text, declarations: builder.declarations, inputs, unmodelled: builder.unmodelled })
    }
}
