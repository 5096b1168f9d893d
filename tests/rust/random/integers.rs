//! Seeded straight-line functions over many integer types, with every way of passing values.

use lanesmith_bits::Sampler;
use std::fmt::Write;

#[derive(Clone, Copy, PartialEq)]
struct Type {
    lanes: u32,
    width: u32,
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.lanes == 1 { write!(out, "i{}", self.width) } else { write!(out, "<{} x i{}>", self.lanes, self.width) }
    }
}

struct Builder {
    sampler: Sampler,
    ty: Type,
    values: Vec<String>,
    body: String,
    count: u32,
}

impl Builder {
    fn emit(&mut self, instruction: String) -> String {
        self.count += 1;
        writeln!(self.body, "  %t{} = {instruction}", self.count).unwrap();
        format!("%t{}", self.count)
    }

    fn constant(&mut self, mut value: impl FnMut(&mut Sampler) -> u128) -> String {
        let (Type { lanes, width }, is_splat) = (self.ty, self.sampler.below(2) == 0);
        let first = value(&mut self.sampler);
        let elements: Vec<_> = (0..lanes)
            .map(|_| format!("i{width} {}", if is_splat { first } else { value(&mut self.sampler) }))
            .collect();
        if lanes == 1 { first.to_string() } else { format!("<{}>", elements.join(", ")) }
    }

    fn value(&mut self) -> String {
        let recent = if self.sampler.below(2) == 0 { 2 } else { self.values.len() as u32 };
        self.values[self.values.len() - 1 - self.sampler.below(recent) as usize].clone()
    }

    fn instruction(&mut self) -> String {
        let (ty, width, a, c) = (self.ty, self.ty.width, self.value(), self.value());
        let b = if self.sampler.below(3) == 0 { self.constant(|sampler| sampler.value(width)) } else { self.value() };
        let kind = self.sampler.below(12);
        let mut pick = |names: &'static str| self.sampler.pick(&names.split(' ').collect::<Vec<_>>());
        let instruction = match kind {
            0 => format!(
                "call {ty} @llvm.{}({ty} {a}, {ty} {b})",
                pick("smin smax umin umax uadd.sat usub.sat sadd.sat ssub.sat")
            ),
            1 => format!(
                "call {ty} @llvm.{}({ty} {a})",
                pick(if width % 16 == 0 { "ctpop bitreverse bswap" } else { "ctpop bitreverse" })
            ),
            2 => format!("call {ty} @llvm.{}({ty} {a}, i1 {})", pick("abs ctlz cttz"), pick("true false")),
            3 if width.is_power_of_two() => {
                format!("call {ty} @llvm.{}({ty} {a}, {ty} {c}, {ty} {b})", pick("fshl fshr"))
            }
            4 => format!("{} {ty} {a}, {b}", pick(if width <= 16 { "shl lshr ashr mul" } else { "shl lshr ashr" })),
            5 => {
                format!("{} {ty} {a}, {}", pick("shl lshr ashr"), self.constant(|sampler| sampler.below(width).into()))
            }
            6 | 7 => {
                let (predicate, logic, bool) =
                    (pick("eq ne ult ule sgt sge"), pick("and or xor none"), Type { width: 1, ..ty });
                let mut condition = self.emit(format!("icmp {predicate} {ty} {a}, {b}"));
                if logic != "none" {
                    let other = self.emit(format!("icmp slt {ty} {c}, {a}"));
                    condition = self.emit(format!("{logic} {bool} {condition}, {other}"));
                }
                if kind == 7 && width > 1 {
                    format!("sext {bool} {condition} to {ty}")
                } else {
                    format!("select {bool} {condition}, {ty} {c}, {ty} {b}")
                }
            }
            8 if width > 1 => {
                let (extend, narrow) = (pick("zext sext"), Type { width: 1 + self.sampler.below(width - 1), ..ty });
                let cut = self.emit(format!("trunc {ty} {a} to {narrow}"));
                format!("{extend} {narrow} {cut} to {ty}")
            }
            9 if ty.lanes > 1 => {
                let mask: Vec<_> = (0..ty.lanes).map(|_| format!("i32 {}", self.sampler.below(2 * ty.lanes))).collect();
                format!("shufflevector {ty} {a}, {ty} {b}, <{} x i32> <{}>", ty.lanes, mask.join(", "))
            }
            10 if ty.lanes > 1 => {
                let index = self.emit(format!("extractelement {ty} {c}, i32 0"));
                let element = self.emit(format!("extractelement {ty} {a}, i{width} {index}"));
                format!("insertelement {ty} {b}, i{width} {element}, i32 {}", self.sampler.below(ty.lanes))
            }
            _ => format!("{} {ty} {a}, {b}", pick("add sub and or xor")),
        };
        self.emit(instruction)
    }
}

pub fn function(seed: u64) -> String {
    let mut sampler = Sampler::new(seed);
    let width = sampler.pick(&[1, 5, 8, 8, 16, 16, 16, 24, 32, 32, 32, 48, 64, 64, 96, 128]);
    let ty = Type { lanes: if width > 32 { 1 } else { sampler.pick(&[1, 1, 2, 3]) }, width };
    let extensions: &[&str] = if ty.lanes == 1 && width < 32 { &["", "zeroext ", "signext "] } else { &[""] };
    let uniform = sampler.pick(&[0, 0, 1, 3]);
    let parameters: Vec<_> = (0..3)
        .map(|index| {
            format!("{ty} {}{}%p{index}", if index < uniform { "inreg " } else { "" }, sampler.pick(extensions))
        })
        .collect();
    let result = sampler.pick(extensions);
    let mut builder = Builder {
        sampler,
        ty,
        values: (0..3).map(|index| format!("%p{index}")).collect(),
        body: String::new(),
        count: 0,
    };
    for _ in 0..=builder.sampler.below(5) {
        let value = builder.instruction();
        builder.values.push(value);
    }
    format!(
        "define {result}{ty} @f{seed}({}) {{\n{}  ret {ty} %t{}\n}}\n",
        parameters.join(", "),
        builder.body,
        builder.count
    )
}
