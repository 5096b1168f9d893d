//! The result side of a pattern on one processor: its instructions, and the copies between them.

use super::cpp;
use super::dags::number;
use super::instruction::{Instruction, opcode_of};
use super::registers::{Emitter, Half, Held};
use super::source::{Binding, Source};
use super::types::Type;
use super::unsupported::Unsupported;
use crate::records::{Argument, Init, Record, Records};
use lanesmith_isa::{Target, Traits};
use lanesmith_patterns::Dag;
use std::collections::BTreeMap;

/// The instructions that only copy, with the number of halves that each moves if that is fixed.
const COPIES: [(&str, Option<u32>); 9] = [
    ("COPY", None),
    ("COPY_TO_REGCLASS", None),
    ("S_MOV_B32", Some(2)),
    ("V_MOV_B32_e32", Some(2)),
    ("V_MOV_B32_e64", Some(2)),
    ("S_MOV_B64", Some(4)),
    ("S_MOV_B64_IMM_PSEUDO", Some(4)),
    ("V_MOV_B64_PSEUDO", Some(4)),
    ("V_MOV_B64_e32", Some(4)),
];

/// An instruction's operands by name. Those that the pattern leaves out take their defaults, as in TableGen.
pub fn operands<'r>(
    instruction: &'r Record,
    given: &'r [Argument],
    records: &'r Records,
) -> Option<BTreeMap<&'r str, &'r Argument>> {
    let formals = instruction.get("InOperandList").arguments();
    let default = |formal: &Argument| records.of(&formal.value)?.get("DefaultOps").arguments().first();
    let fixed = formals.iter().rposition(|formal| default(formal).is_none()).map_or(0, |last| last + 1);
    let (mut given, mut named) = (given.iter(), BTreeMap::new());
    for (index, formal) in formals.iter().enumerate() {
        let value = default(formal).filter(|_| index < fixed).or_else(|| given.next()).or(default(formal));
        named.insert(formal.name.as_deref()?, value?);
    }
    given.next().is_none().then_some(named)
}

/// The name in an argument that is only a name, under any casts.
pub fn bare_name<'r>(argument: &'r Argument, records: &Records) -> Option<&'r str> {
    match &argument.value {
        Init::Dag(dag) => records
            .get(&dag.operator)
            .filter(|cast| cast.is("ValueType"))
            .and(bare_name(dag.arguments.first()?, records)),
        _ => argument.name.as_deref(),
    }
}

pub struct Selection<'s, 't> {
    pub records: &'t Records,
    pub source: &'s Source<'t>,
    pub emitter: Emitter<'s>,
    /// Whether each register and its modifiers, as a complex pattern found them, were only used together.
    pub are_paired: bool,
}

impl<'s, 't> Selection<'s, 't> {
    pub fn new(records: &'t Records, source: &'s Source<'t>, target: &'s Target) -> Self {
        Self { records, source, emitter: Emitter::new(&source.dags, target), are_paired: true }
    }

    fn binding(&self, name: &str) -> Result<&'s Binding<'t>, Unsupported> {
        self.source.bindings.get(name).ok_or_else(|| Unsupported::Construct(format!("${name}")))
    }

    fn named(&mut self, name: &str) -> Result<Held, Unsupported> {
        let is_folded =
            |binding: &Binding| matches!(binding, Binding::Register { modifiers, .. } if *modifiers == Some(name));
        self.are_paired &= !self.source.bindings.values().any(is_folded);
        Ok(match self.binding(name)? {
            Binding::Node(node) => {
                let bits = node.whole(&self.source.dags)?;
                // An intrinsic's immediate operand is a constant even where the pattern does not say so.
                let is_immediate = node.tree.is_constant() || matches!(bits, Dag::Number(_));
                if is_immediate { Held::Immediate(bits) } else { self.emitter.in_register(&bits) }
            }
            Binding::Register { bits, modifiers, .. } => {
                self.are_paired &= modifiers.is_none();
                self.emitter.in_register(bits)
            }
            Binding::Immediate(value) => Held::Immediate(number(32, *value)),
        })
    }

    fn transformed(&self, transform: &Record, argument: &Argument) -> Result<Held, Unsupported> {
        let failure = |cause: String| Unsupported::Transform { name: transform.label().into(), cause };
        let name = bare_name(argument, self.records).ok_or_else(|| failure("its operand is no name".into()))?;
        let Binding::Node(node) = self.binding(name)? else { return Err(failure("its operand is no node".into())) };
        cpp::transform(transform, node, &self.source.dags).map(Held::Immediate).map_err(failure)
    }

    pub fn argument(&mut self, argument: &'t Argument) -> Result<Held, Unsupported> {
        let unknown = || Unsupported::Construct(argument.value.defs().first().map_or("?", |name| name).into());
        let transform = self.records.of(&argument.value).and_then(|leaf| self.records.of(leaf.get("OperandTransform")));
        match (&argument.value, &argument.name) {
            (Init::Dag(dag), _) => {
                let operator = self.records.get(&dag.operator).ok_or_else(unknown)?;
                match dag.arguments.as_slice() {
                    [inner] if operator.is("ValueType") => self.cast(operator, inner),
                    [inner] if operator.is("SDNodeXForm") => self.transformed(operator, inner),
                    all if operator.is("Instruction") => self.instruction(operator, all),
                    _ => Err(unknown()),
                }
            }
            (_, Some(name)) => {
                match transform.filter(|transform| !transform.get("XFormFunction").text().trim().is_empty()) {
                    Some(transform) => self.transformed(transform, argument),
                    None => self.named(name),
                }
            }
            (value, None) => value.integer().map(|value| Held::Immediate(number(64, value))).ok_or_else(unknown),
        }
    }

    /// A cast gives a number its width. Other values have theirs already.
    fn cast(&mut self, value_type: &Record, inner: &'t Argument) -> Result<Held, Unsupported> {
        let ty = Type::named(&value_type.name).ok_or_else(|| Unsupported::Type(value_type.name.clone()))?;
        match inner.value.integer() {
            Some(value) => Ok(Held::Immediate(number(ty.bits(), value))),
            None => self.argument(inner),
        }
    }

    /// The halves that a subregister index covers.
    fn span(&self, index: &Argument) -> Result<std::ops::Range<usize>, Unsupported> {
        let record = self.records.of(&index.value).filter(|record| record.is("SubRegIndex"));
        let halves = |field| {
            Some(record?.get(field).integer().filter(|bits| bits % 16 == 0 && (0..=1024).contains(bits))? as usize / 16)
        };
        let (start, count) =
            halves("Offset").zip(halves("Size")).ok_or_else(|| Unsupported::Construct("a subregister index".into()))?;
        Ok(start..start + count)
    }

    fn inserted(
        &mut self,
        mut whole: Vec<Half>,
        part: &'t Argument,
        index: &Argument,
    ) -> Result<Vec<Half>, Unsupported> {
        let (part, span) = (self.argument(part)?, self.span(index)?);
        // A lane mask that does not fit is no longer one.
        if matches!(part, Held::Condition(_)) && span.len() as u32 * 16 != self.emitter.target.wave_size() {
            return Err(Unsupported::LaneMask);
        }
        whole.resize(whole.len().max(span.end), Half::Undefined);
        whole.splice(span.clone(), self.emitter.halves(&part, span.len() as u32)?);
        Ok(whole)
    }

    fn copy(&mut self, name: &str, arguments: &'t [Argument]) -> Result<Option<Held>, Unsupported> {
        let moved = COPIES.iter().find(|(known, _)| *known == name).map(|(_, count)| *count);
        Ok(Some(Held::Register(match (name, arguments, moved) {
            (_, [value, ..], Some(None)) => match self.argument(value)? {
                // A half register is copied into a whole one, whose other half is then undefined.
                Held::Register(halves) if halves.len() == 1 => vec![halves[0].clone(), Half::Undefined],
                other => return Ok(Some(other)),
            },
            (_, [value], Some(Some(count))) => match self.argument(value)? {
                Held::Immediate(bit)
                    if self.source.dags.width(&bit) == 1 && count * 16 == self.emitter.target.wave_size() =>
                {
                    return Ok(Some(self.emitter.in_register(&bit)));
                }
                held => self.emitter.halves(&held, count)?,
            },
            ("IMPLICIT_DEF", [], _) => vec![Half::Undefined; 4],
            ("EXTRACT_SUBREG", [whole, index], _) => {
                let (whole, span) = (self.argument(whole)?, self.span(index)?);
                self.emitter.halves(&whole, span.end as u32)?[span].into()
            }
            ("INSERT_SUBREG", [whole, part, index], _) => {
                let whole = self.argument(whole)?;
                let halves = self.emitter.halves(&whole, 4)?;
                self.inserted(halves, part, index)?
            }
            ("REG_SEQUENCE", [_, parts @ ..], _) if parts.len() % 2 == 0 => {
                parts.chunks(2).try_fold(Vec::new(), |whole, pair| self.inserted(whole, &pair[0], &pair[1]))?
            }
            _ => return Ok(None),
        })))
    }

    fn instruction(&mut self, record: &'t Record, arguments: &'t [Argument]) -> Result<Held, Unsupported> {
        if let Some(held) = self.copy(&record.name, arguments)? {
            return Ok(held);
        }
        let unknown = || Unsupported::Instruction(record.name.clone());
        let opcode = opcode_of(&record.name, self.emitter.target).ok_or_else(unknown)?;
        let mut named = operands(record, arguments, self.records).ok_or_else(unknown)?;
        let mut operands = BTreeMap::new();
        for (index, read_as) in opcode.row.sources.iter().enumerate() {
            let slots = [format!("src{index}"), format!("src{index}_modifiers")];
            let [register, beside] = slots.each_ref().map(|slot| bare_name(named.get(slot.as_str())?, self.records));
            if let Some(Binding::Register { modifiers, ty, .. }) =
                register.and_then(|name| self.source.bindings.get(name))
                && modifiers.is_some()
                && *modifiers == beside
                && (ty.bits(), ty.lanes == 2) == (read_as.width(), read_as.is_packed())
                && (ty.lanes == 2
                    || opcode.row.is(Traits::DOT_PRODUCT | Traits::SIGN_MODIFIERS)
                    || read_as.format().is_some())
            {
                let were_paired = self.are_paired;
                for (slot, argument) in slots.iter().filter_map(|slot| named.remove_entry(slot.as_str())) {
                    operands.insert(slot, self.argument(argument)?);
                }
                self.are_paired = were_paired;
            }
        }
        for (slot, argument) in named {
            operands.insert(slot, self.argument(argument)?);
        }
        let uses = record.get("Uses").defs();
        let implicit = uses.iter().find(|register| self.source.bindings.contains_key(**register));
        let implicit = implicit.map(|register| self.named(register)).transpose()?;
        Instruction { name: &record.name, opcode, operands, implicit }.emit(&mut self.emitter)
    }
}
