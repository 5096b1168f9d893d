//! Grows a random function from its result down, one idiom at a time.

use crate::case::{Case, Value};
use crate::idioms::{self, Idiom};
use fastrand::Rng;
use lanesmith_bits::Format;
use lanesmith_ir::{Scalar, Type};

const MOST_PARAMETERS: usize = 5;

pub fn int(width: u32) -> Type {
    Type::Scalar(Scalar::Int(width))
}

pub fn width_of(ty: &Type) -> u32 {
    ty.scalar().map_or(0, Scalar::width)
}

/// The same shape with other elements.
pub fn like(ty: &Type, scalar: Scalar) -> Type {
    if let Type::Vector(count, _) = ty { Type::Vector(*count, scalar) } else { Type::Scalar(scalar) }
}

pub fn is_buildable(ty: &Type) -> bool {
    matches!(
        ty.scalar(),
        Some(Scalar::Int(1 | 8 | 16 | 32 | 64) | Scalar::Float(Format::F16 | Format::F32 | Format::F64))
    )
}

/// As IR spells a constant of this width.
pub fn signed(value: i128, width: u32) -> i128 {
    value << (128 - width) >> (128 - width)
}

/// A value at which some field, inline constant or range ends, or one beside it.
pub fn boundary(random: &mut Rng, width: u32) -> i128 {
    let edge = [7, 8, 15, 16, 23, 24, 31, 32, 63][random.usize(..9)].min(width - 1);
    let value = match random.u32(..8) {
        0 | 1 => random.i128(-17..=65),
        2 | 3 => (1 << edge) - random.i128(0..=1),
        4 => -(1 << edge) - random.i128(-1..=1),
        5 => (1 << random.u32(..width)) + random.i128(-1..=1),
        6 => ((1 << random.u32(1..=width.min(64))) - 1) << random.u32(..width.min(60)),
        _ => random.i128(..),
    };
    signed(value, width)
}

pub struct Builder<'r> {
    pub random: &'r mut Rng,
    pub case: Case,
    theme: &'static [Idiom],
    /// How many more levels of idioms may lie below.
    depth: u32,
    /// In percent: how often an operand is an earlier value, and a parameter `inreg`.
    sharing: u32,
    uniform: u32,
}

impl<'r> Builder<'r> {
    pub fn new(random: &'r mut Rng, case: Case, depth: u32) -> Self {
        let theme = idioms::THEMES[random.usize(..idioms::THEMES.len())];
        let (sharing, uniform) = ([10, 25, 45][random.usize(..3)], [0, 0, 0, 40, 100][random.usize(..5)]);
        Self { random, case, theme, depth, sharing, uniform }
    }

    pub fn function(random: &mut Rng) -> Case {
        let depth = [2, 2, 3, 3, 3, 4][random.usize(..6)];
        let mut builder = Builder::new(random, Case::default(), depth);
        let ty = match builder.random.u32(..20) {
            0..9 => int(32),
            9..12 => int(16),
            12..15 => int(64),
            15 => int(8),
            16 => Type::Vector(2, Scalar::Int(16)),
            17 => builder.pick(&[
                Type::Vector(4, Scalar::Int(8)),
                Type::Vector(2, Scalar::Int(32)),
                Type::Vector(2, Scalar::Int(16)),
            ]),
            18 => Type::Scalar(Scalar::Float(Format::F32)),
            _ => builder.pick(&[Type::Scalar(Scalar::Float(Format::F16)), Type::Vector(2, Scalar::Float(Format::F16))]),
        };
        let text = builder.computed(&ty);
        Case { result: Some(Value { name: String::new(), ty, text }), ..builder.case }.tidied()
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// An operand of this type.
    pub fn value(&mut self, ty: &Type) -> String {
        let is_shared = self.chance(self.sharing);
        let earlier: Vec<_> =
            self.case.values().filter(|value| value.ty == *ty).map(|value| value.name.clone()).collect();
        let is_leaf = self.depth == 0 || self.chance(15);
        match !earlier.is_empty() && (is_shared || is_leaf && self.case.parameters.len() >= MOST_PARAMETERS) {
            true => self.pick(&earlier),
            false if is_leaf && width_of(ty) > 1 => self.parameter(ty),
            false => self.computed(ty),
        }
    }

    pub fn computed(&mut self, ty: &Type) -> String {
        let depth = self.depth;
        self.depth = depth.saturating_sub(1);
        let value = loop {
            let idioms = match ty.scalar() {
                Some(Scalar::Float(_)) => idioms::FLOATS,
                Some(Scalar::Int(1)) if depth == 0 => &idioms::CONDITIONS[..1],
                Some(Scalar::Int(1)) => idioms::CONDITIONS,
                _ if self.chance(75) => self.theme,
                _ => self.pick(idioms::THEMES),
            };
            if let Some(value) = self.pick(idioms)(self, ty) {
                break value;
            }
        };
        self.depth = depth;
        value
    }

    fn parameter(&mut self, ty: &Type) -> String {
        let is_narrow = matches!(ty, Type::Scalar(Scalar::Int(..32))) && self.case.prefix.is_empty();
        let extension = if is_narrow { self.pick(&["", "", "", "", "zeroext ", "signext "]) } else { "" };
        let bank = if self.chance(self.uniform) && !self.case.prefix.contains("kernel") { "inreg " } else { "" };
        let name = format!("%p{}", self.case.parameters.len());
        self.case.parameters.push(Value { name: name.clone(), ty: ty.clone(), text: format!("{extension}{bank}") });
        name
    }

    pub fn emit(&mut self, ty: &Type, text: String) -> String {
        let name = format!("%n{}", self.case.lines.len());
        self.case.lines.push(Value { name: name.clone(), ty: ty.clone(), text });
        name
    }

    /// A vector mostly has one value in all its lanes.
    pub fn constant(&mut self, ty: &Type, mut draw: impl FnMut(&mut Rng) -> i128) -> String {
        let (first, is_splat) = (draw(self.random), self.chance(70));
        let Type::Vector(count, scalar) = ty else { return signed(first, width_of(ty)).to_string() };
        let lane = |_| format!("{scalar} {}", signed(if is_splat { first } else { draw(self.random) }, scalar.width()));
        format!("<{}>", (0..*count).map(lane).collect::<Vec<_>>().join(", "))
    }

    pub fn number(&mut self, ty: &Type, value: impl Into<i128> + Copy) -> String {
        self.constant(ty, |_| value.into())
    }

    pub fn edge(&mut self, ty: &Type) -> String {
        self.constant(ty, |random| boundary(random, width_of(ty)))
    }

    pub fn value_or_edge(&mut self, ty: &Type) -> String {
        if self.chance(35) { self.edge(ty) } else { self.value(ty) }
    }

    /// One of the operations, which spaces separate.
    fn one_of<'o>(&mut self, operations: &'o str) -> &'o str {
        self.pick(&operations.split(' ').collect::<Vec<_>>())
    }

    /// One of the operations, in which `@` marks an intrinsic.
    pub fn binary(&mut self, operations: &str, ty: &Type, a: &str, b: &str) -> String {
        let operation = self.one_of(operations);
        if let Some(intrinsic) = operation.strip_prefix('@') {
            return self.call(intrinsic, ty, &[a, b]);
        }
        let flag = match operation {
            "add" | "sub" | "mul" | "shl" if self.chance(8) => self.pick(&[" nsw", " nuw"]),
            _ => "",
        };
        self.emit(ty, format!("{operation}{flag} {ty} {a}, {b}"))
    }

    pub fn cast(&mut self, operations: &str, from: &Type, value: &str, to: &Type) -> String {
        let operation = self.one_of(operations);
        if from == to { value.into() } else { self.emit(to, format!("{operation} {from} {value} to {to}")) }
    }

    pub fn compare(&mut self, predicates: &str, ty: &Type, a: &str, b: &str) -> String {
        let (predicate, kind) =
            (self.one_of(predicates), if ty.scalar().and_then(Scalar::format).is_some() { 'f' } else { 'i' });
        self.emit(&like(ty, Scalar::Int(1)), format!("{kind}cmp {predicate} {ty} {a}, {b}"))
    }

    pub fn select(&mut self, condition: &str, ty: &Type, a: &str, b: &str) -> String {
        self.emit(ty, format!("select {} {condition}, {ty} {a}, {ty} {b}", like(ty, Scalar::Int(1))))
    }

    pub fn suffix(ty: &Type) -> String {
        let count = if let Type::Vector(count, _) = ty { format!("v{count}") } else { String::new() };
        format!("{count}{}{}", if ty.scalar().and_then(Scalar::format).is_some() { 'f' } else { 'i' }, width_of(ty))
    }

    /// One of the intrinsics. A name that ends in `!` is not overloaded, and an argument may bring its own type.
    pub fn call(&mut self, names: &str, ty: &Type, arguments: &[&str]) -> String {
        let name = self.one_of(names);
        let name = name.strip_suffix('!').map_or(format!("{name}.{}", Self::suffix(ty)), str::to_owned);
        let typed =
            |argument: &&str| if argument.starts_with("i1 ") { (*argument).into() } else { format!("{ty} {argument}") };
        self.emit(
            ty,
            format!("call {ty} @llvm.{name}({})", arguments.iter().map(typed).collect::<Vec<String>>().join(", ")),
        )
    }
}
