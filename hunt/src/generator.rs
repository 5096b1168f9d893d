//! Grows a random function from its result down, one idiom at a time.

use crate::case::{self, Case, inreg};
use fastrand::Rng;
use lanesmith_bits::Format;
use lanesmith_ir::program::{Attribute, Flags, Instruction, Opcode, Operand, Predicate};
use lanesmith_ir::{Builder, Scalar, Type};

const MAX_PARAMETERS: usize = 5;

/// Builds a value of this type. Gives `None` for a type that the idiom does not suit.
pub type Idiom = fn(&mut Generator, &Type) -> Option<Operand>;

/// The idioms to draw from. An idiom that is listed twice is drawn twice as often.
pub struct Idioms {
    /// The idioms for integers, in groups. Each function draws mostly from one group.
    pub themes: &'static [&'static [Idiom]],
    /// The idioms for `i1`. The first one ends a chain of conditions.
    pub conditions: &'static [Idiom],
    pub floats: &'static [Idiom],
}

pub fn is_buildable(ty: &Type) -> bool {
    matches!(
        ty.scalar(),
        Some(Scalar::Int(1 | 8 | 16 | 32 | 64) | Scalar::Float(Format::F16 | Format::F32 | Format::F64))
    )
}

/// A value at which some field, inline constant or range ends, or a neighbour of such a value.
pub fn boundary(random: &mut Rng, width: u32) -> i128 {
    let edge = [7, 8, 15, 16, 23, 24, 31, 32, 63][random.usize(..9)].min(width - 1);
    match random.u32(..8) {
        0 | 1 => random.i128(-17..=65),
        2 | 3 => (1 << edge) - random.i128(0..=1),
        4 => -(1 << edge) - random.i128(-1..=1),
        5 => (1 << random.u32(..width)) + random.i128(-1..=1),
        6 => ((1 << random.u32(1..=width.min(64))) - 1) << random.u32(..width.min(60)),
        _ => random.i128(..),
    }
}

pub struct Generator<'r> {
    pub random: &'r mut Rng,
    pub ir: Builder,
    idioms: &'static Idioms,
    theme: &'static [Idiom],
    /// How many more levels of idioms may lie below.
    depth: u32,
    /// The chance, in percent, that an operand is an earlier value.
    sharing: u32,
    /// The chance, in percent, that a parameter is `inreg`.
    uniform: u32,
}

impl<'r> Generator<'r> {
    pub fn new(random: &'r mut Rng, idioms: &'static Idioms, ir: Builder, depth: u32) -> Self {
        let theme = idioms.themes[random.usize(..idioms.themes.len())];
        let (sharing, uniform) = ([10, 25, 45][random.usize(..3)], [0, 0, 0, 40, 100][random.usize(..5)]);
        Self { random, ir, idioms, theme, depth, sharing, uniform }
    }

    pub fn function(random: &mut Rng, idioms: &'static Idioms) -> Case {
        let depth = [2, 2, 3, 3, 3, 4][random.usize(..6)];
        let mut generator = Generator::new(random, idioms, Builder::new("f"), depth);
        let integers = |count, width| Type::Vector(count, Scalar::Int(width));
        let ty = match generator.random.u32(..20) {
            0..9 => Type::int(32),
            9..12 => Type::int(16),
            12..15 => Type::int(64),
            15 => Type::int(8),
            16 => integers(2, 16),
            17 => generator.pick(&[integers(4, 8), integers(2, 32), integers(2, 16)]),
            18 => Type::float(Format::F32),
            _ => generator.pick(&[Type::float(Format::F16), Type::Vector(2, Scalar::Float(Format::F16))]),
        };
        let result = generator.computed(&ty);
        Case { procedure: generator.ir.finish(Some(result)), control: Default::default() }.tidied()
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// An earlier value, a new parameter or a new idiom of this type.
    pub fn value(&mut self, ty: &Type) -> Operand {
        let is_shared = self.chance(self.sharing);
        let earlier: Vec<_> = case::values(&self.ir.procedure).filter(|value| value.ty == *ty).collect();
        let is_leaf = self.depth == 0 || self.chance(15);
        match !earlier.is_empty() && (is_shared || is_leaf && self.ir.procedure.parameters.len() >= MAX_PARAMETERS) {
            true => self.pick(&earlier),
            false if is_leaf && ty.element_width() > 1 => self.parameter(ty),
            false => self.computed(ty),
        }
    }

    /// A new idiom of this type.
    pub fn computed(&mut self, ty: &Type) -> Operand {
        let depth = self.depth;
        self.depth = depth.saturating_sub(1);
        let value = loop {
            let idioms = match ty.scalar() {
                Some(Scalar::Float(_)) => self.idioms.floats,
                Some(Scalar::Int(1)) if depth == 0 => &self.idioms.conditions[..1],
                Some(Scalar::Int(1)) => self.idioms.conditions,
                _ if self.chance(75) => self.theme,
                _ => self.pick(self.idioms.themes),
            };
            if let Some(value) = self.pick(idioms)(self, ty) {
                break value;
            }
        };
        self.depth = depth;
        value
    }

    fn parameter(&mut self, ty: &Type) -> Operand {
        let can_extend = matches!(ty, Type::Scalar(Scalar::Int(..32))) && self.ir.procedure.convention.is_none();
        let extension = can_extend.then(|| self.pick(&[None, None, None, None, Some("zeroext"), Some("signext")]));
        let is_uniform = self.chance(self.uniform) && !case::is_kernel(&self.ir.procedure);
        let attributes = extension.flatten().map(Attribute::word).into_iter().chain(is_uniform.then(inreg));
        self.ir.parameter("", ty.clone(), attributes.collect())
    }

    /// A vector mostly has one value in all its lanes.
    pub fn constant(&mut self, ty: &Type, mut draw: impl FnMut(&mut Rng) -> i128) -> Operand {
        let (first, is_splat) = (draw(self.random), self.chance(70) || !ty.is_vector());
        Operand::integers(ty, |_| if is_splat { first } else { draw(self.random) })
    }

    pub fn number(&mut self, ty: &Type, value: impl Into<i128> + Copy) -> Operand {
        self.constant(ty, |_| value.into())
    }

    pub fn edge(&mut self, ty: &Type) -> Operand {
        self.constant(ty, |random| boundary(random, ty.element_width()))
    }

    pub fn value_or_edge(&mut self, ty: &Type) -> Operand {
        if self.chance(35) { self.edge(ty) } else { self.value(ty) }
    }

    /// Applies one of these opcodes.
    pub fn binary(&mut self, opcodes: &[Opcode], a: &Operand, b: &Operand) -> Operand {
        let opcode = self.pick(opcodes);
        self.with_any_flags(opcode, a, b)
    }

    /// Applies an opcode, now and then with `nsw` or `nuw`.
    pub fn with_any_flags(&mut self, opcode: Opcode, a: &Operand, b: &Operand) -> Operand {
        let can_wrap = matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl);
        let flags = if can_wrap && self.chance(8) { self.pick(&[Flags::NSW, Flags::NUW]) } else { Flags::empty() };
        self.ir.push(Instruction { flags, ..Instruction::of(opcode, vec![a.clone(), b.clone()]) })
    }

    pub fn cast(&mut self, opcodes: &[Opcode], value: &Operand, ty: &Type) -> Operand {
        let opcode = self.pick(opcodes);
        self.ir.cast(opcode, value, ty)
    }

    pub fn compare(&mut self, predicates: &[Predicate], a: &Operand, b: &Operand) -> Operand {
        let predicate = self.pick(predicates);
        self.ir.compare(predicate, a, b)
    }

    pub fn select(&mut self, condition: &Operand, a: &Operand, b: &Operand) -> Operand {
        self.ir.apply(Opcode::Select, &[condition, a, b])
    }

    /// Calls one of these intrinsics, which are overloaded on the type of their first argument.
    pub fn call(&mut self, names: &[&str], arguments: &[&Operand]) -> Operand {
        let name = self.pick(names);
        self.ir.overloaded(name, arguments)
    }
}
