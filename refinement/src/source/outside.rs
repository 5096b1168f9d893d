//! The instructions that reach outside the function: globals, fences, calls and inline assembly.

use super::trace::{Kind, Opaque};
use super::tracer::{Tracer, Value, words_of};
use crate::assembly::Template;
use crate::call::{self, IMPLICIT_INPUTS};
use crate::event::Piece;
use crate::stuck::Stuck;
use crate::terms::{Origin, joined, split};
use itertools::Itertools;
use lanesmith_abi::{arguments_of, results_of};
use lanesmith_bits::{Term, Word};
use lanesmith_ir::program::Assembly;
use lanesmith_ir::{Convention, Effect, Element, Frame, Function, Scalar, Step, Type};
use lanesmith_isa::{Features, Register};

impl<'p, 'f> Tracer<'p, 'f, '_> {
    pub fn effect(
        &mut self,
        effect: &Effect,
        frame: &mut Frame<'p, 'f>,
        operands: &[Value<'p>],
    ) -> Result<Value<'p>, Stuck> {
        Ok(match effect {
            &Effect::Alloca { size, alignment } => vec![Element::defined(self.allocate(size, alignment, frame)?)],
            &Effect::Address(variable) => vec![Element::defined(self.address_of(variable)?)],
            Effect::Fence(order) => {
                let model = self.model(order, None)?;
                self.release(&model, None);
                self.acquire(&model, None);
                Vec::new()
            }
            Effect::Update(update, order) => self.update(*update, order, operands)?,
            Effect::Call(callee) => self.call(callee, operands)?,
            Effect::Assembly(assembly) => self.inline_assembly(assembly, operands)?,
            Effect::Phi | Effect::Atomic(_) => unreachable!("a phi is set on its edges, and an atomic is an access"),
        })
    }

    fn address_of(&mut self, position: usize) -> Result<Term<'p>, Stuck> {
        let (variable, place) = (&self.flow.variables[position], self.flow.step(self.index).place);
        match variable.address_space {
            3 if self.flow.function.convention == Convention::Kernel => {
                Ok(self.terms.pool.constant(32, self.setting.layout.addresses[position].into()))
            }
            0 | 1 | 4 => {
                let address = self.surroundings.symbol(&variable.name);
                self.undefined_if(!(address & address.of(i128::from(variable.alignment) - 1)).is_zero());
                Ok(address)
            }
            space => Err(place
                .unsupported(format!("the address of @{}, in address space {space}, outside a kernel", variable.name))
                .into()),
        }
    }

    /// The upper word of the flat addresses of LDS or of private memory.
    pub fn aperture(&mut self, address_space: u32) -> Option<Term<'p>> {
        let base = match address_space {
            3 => Register::SHARED_BASE,
            5 => Register::PRIVATE_BASE,
            _ => return None,
        };
        self.start.machine.target().has(Features::GFX9_UP).then(|| self.start.machine.read(base.word(1)))
    }

    /// A cast between a flat pointer and one of 32 bits, whose null is all ones.
    pub fn cast_address(
        &mut self,
        step: &Step,
        pointers: &[Element<Term<'p>>],
        may_be_null: bool,
    ) -> Option<Value<'p>> {
        let (Scalar::Pointer(from), Scalar::Pointer(to)) = (step.operand_types().next()?.scalar()?, step.ty.scalar()?)
        else {
            return None;
        };
        let aperture = self.aperture(from).filter(|_| to == 0);
        let cast = |pointer: &Element<Term<'p>>| {
            let bits = match (from, to, pointer.bits) {
                (0, 3 | 5, flat) => {
                    (flat.is_zero() & flat.truth(may_be_null)).select(flat.low(32).of(-1), flat.low(32))
                }
                (.., offset) => (offset.is(-1) & offset.truth(may_be_null))
                    .select(self.terms.pool.constant(64, 0), aperture?.concat(offset)),
            };
            Some(Element { bits, ..*pointer })
        };
        (aperture.is_some() || from == 0 && matches!(to, 3 | 5)).then(|| pointers.iter().map(cast).collect())?
    }

    pub fn result_words(&self, uniform: impl Iterator<Item = bool>) -> Vec<Term<'p>> {
        let (origin, name) =
            (Origin::Carried { first: self.terms.pool.constant(32, 0) }, self.flow.step(self.index).name);
        uniform
            .enumerate()
            .map(|(word, is_uniform)| {
                self.terms.variable_from(origin, format!("word {word} of %{name}"), 32, is_uniform)
            })
            .collect()
    }

    fn call(&mut self, callee: &Function, operands: &[Value<'p>]) -> Result<Value<'p>, Stuck> {
        let (caller, target, place) =
            (&self.flow.function, *self.start.machine.target(), self.flow.step(self.index).place);
        let unsupported = |reason: &str| place.unsupported(format!("a call to @{} {reason}", callee.name));
        let is_same_mode =
            [true, false].iter().all(|&single| callee.flushes_denormals(single) == caller.flushes_denormals(single));
        if callee.convention != Convention::Ordinary
            || !matches!(caller.convention, Convention::Ordinary | Convention::Kernel)
            || !is_same_mode
        {
            return Err(unsupported("with another convention or float mode").into());
        }
        if caller.convention == Convention::Kernel && self.flow.callees_have_lds {
            return Err(unsupported("from a kernel, in a module whose other functions have variables in LDS").into());
        }
        let mut pieces = words_of(&arguments_of(callee, &target, operands)?);
        let mut word = call::explicit_registers(callee, &target)?.len() as u32;
        let lacking = unsupported("that needs an input which its caller lacks");
        for name in IMPLICIT_INPUTS {
            let Some((register, low)) = call::implicit_input(callee, name, &target) else { continue };
            let value = self.start.intrinsic(name, caller).ok_or_else(|| lacking.clone())?;
            if name == "implicitarg.ptr" {
                self.start.pass_hidden_arguments();
            }
            let bits = if register.is_vector() { value.low(10) } else { value };
            pieces.push(Piece { low: 32 * word + low, value: Element::defined(bits) });
            word += u32::from(register.count);
        }
        let scalars = callee.result.scalars();
        let layout = results_of(callee, &call::blank(self.terms.pool, &callee.result))?;
        let results = self.result_words(layout.iter().map(|_| false));
        let fields = layout
            .iter()
            .zip(&results)
            .flat_map(|(register, word)| register.fields.iter().map(move |field| (field, word)));
        let parts = fields.into_group_map_by(|(field, _)| field.scalar);
        let scalar = |(index, scalar): (usize, &Scalar)| {
            let bits =
                joined(parts[&index].iter().map(|(field, word)| word.field(field.low, field.value.bits.width())));
            Element::defined(bits.low(scalar.width()))
        };
        let value = scalars.iter().enumerate().map(scalar).collect();
        self.emit(Kind::Opaque(Opaque { name: call::name(callee), operands: pieces, results, has_effects: true }));
        Ok(value)
    }

    fn inline_assembly(&mut self, assembly: &Assembly, operands: &[Value<'p>]) -> Result<Value<'p>, Stuck> {
        let step = self.flow.step(self.index);
        let template = Template::new(assembly, &step)?;
        let (mut pieces, mut low) = (Vec::new(), 0);
        for (value, ty) in operands.iter().zip(step.operand_types()) {
            pieces.extend(Piece::of(value, low));
            low += 32 * Template::words(ty);
        }
        let results =
            self.result_words(template.outputs().flat_map(|(is_scalar, count)| (0..count).map(move |_| is_scalar)));
        let (mut value, mut rest) = (Vec::new(), &results[..]);
        for (_, ty) in step.ty.members() {
            let (words, width) =
                (rest.split_off(..Template::words(ty) as usize).unwrap_or_default(), ty.element_width());
            let halves = words.iter().flat_map(|&word| split(word, 16)).collect_vec();
            value.extend(
                halves
                    .chunks(width as usize / 16)
                    .take(Type::count(ty))
                    .map(|parts| Element::defined(joined(parts.iter().copied()))),
            );
        }
        self.emit(Kind::Opaque(Opaque {
            name: template.name,
            operands: pieces,
            results,
            has_effects: template.has_effects,
        }));
        Ok(value)
    }
}
