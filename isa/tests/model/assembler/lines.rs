//! Writes lines of assembly, valid or not, from the shape of an opcode and none of our operand rules.

use fastrand::Rng;
use lanesmith_isa::{Family, Features, Flag, Opcode, Row, Target, Traits, Ty};

#[rustfmt::skip]
pub const CONSTANTS: [&str; 27] = [
    "0", "1", "64", "65", "-1", "-16", "-17", "0.5", "-4.0", "1.0", "1.5", "0.15915494", "0x3c00", "0x3f80", "0x3118",
    "0x8000", "0xffff", "0xfff0", "0x10000", "0x3c003c00", "0x3f800000", "0x3ff00000", "0x80000000", "0xffffffff",
    "0x3ff0000000000000", "0xffffffff80000000", "0x123456789",
];
const PARTS: [&str; 7] = ["DWORD", "WORD_0", "WORD_1", "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3"];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Result(Ty),
    Source(Ty),
    Immediate,
    Mask,
}

#[derive(Clone)]
pub struct Draft {
    name: String,
    row: Row,
    target: Target,
    suffix: &'static str,
    operands: Vec<(Role, String)>,
    /// In the order in which the assembler wants them.
    modifiers: [String; 11],
}

fn register(letter: char, first: u32, count: u8) -> String {
    if count == 1 { format!("{letter}{first}") } else { format!("{letter}[{first}:{}]", first + u32::from(count) - 1) }
}

impl Draft {
    pub fn plain(name: &str, opcode: &Opcode, target: &Target) -> Self {
        let row = opcode.row;
        let (name, modifiers) = (name.to_owned(), Default::default());
        let mut draft = Self { name, row, target: *target, suffix: "", operands: vec![], modifiers };
        let to_scalar = row.is_scalar() || row.is(Traits::SCALAR_RESULT);
        let vcc = || (Role::Mask, if target.wave_size() == 64 { "vcc" } else { "vcc_lo" }.to_owned());
        let mut operands: Vec<_> =
            row.result.iter().map(|&ty| (Role::Result(ty), draft.register(to_scalar, 8, ty, ".l"))).collect();
        operands.extend((row.writes == Some(Flag::Mask)).then(vcc));
        for (&ty, index) in row.sources[..row.sources.len() - usize::from(row.is(Traits::TIED))].iter().zip(0..) {
            let ty = if row.small_source == Some(16) && target.has(Features::GFX12) { Ty::I16 } else { ty };
            operands.push(match row.immediate == Some(index as usize) {
                true => (Role::Immediate, "0x1234".into()),
                false => {
                    (Role::Source(ty), draft.register(to_scalar && !row.is(Traits::CROSS_LANE), 2 * index, ty, ".l"))
                }
            });
        }
        operands.extend((row.reads == Some(Flag::Mask) && !row.is(Traits::IMPLICIT_VCC)).then(vcc));
        draft.operands = operands;
        draft
    }

    fn register(&self, scalar: bool, first: u32, ty: Ty, half: &str) -> String {
        let named = !scalar && ty.width() == 16 && self.target.has(Features::TRUE16) && !self.row.is(Traits::MIXED);
        register(if scalar { 's' } else { 'v' }, first, ty.registers()) + if named { half } else { "" }
    }

    pub fn with_first_source(mut self, text: &str) -> Self {
        let first = self.operands.iter_mut().find(|(role, _)| matches!(role, Role::Source(_)));
        first.expect("it has a source").1 = text.into();
        self
    }

    pub fn with_suffix(self, suffix: &'static str) -> Self {
        Self { suffix, ..self }
    }

    /// The line in each encoding, and in the long one with each modifier alone.
    pub fn variants(&self) -> Vec<String> {
        let long = self.clone().with_suffix(if self.row.is_scalar() { "" } else { "_e64" });
        let mut lines = ["_e32", "_e64", "_sdwa"].map(|suffix| self.clone().with_suffix(suffix).text()).to_vec();
        lines.extend([" clamp", " mul:2"].map(|modifier| long.text() + modifier));
        if self.row.is_scalar() {
            return lines;
        }
        lines.extend([" clamp", " mul:2"].map(|modifier| self.clone().with_suffix("_sdwa").text() + modifier));
        let packed = self.row.family == Family::Vop3p;
        let places = self.row.sources.len() + usize::from(!packed);
        for name in &["op_sel", "op_sel_hi", "neg_lo", "neg_hi"][..if packed { 4 } else { 1 }] {
            let bits =
                |set| (0..places).map(|place| if place == set { "1" } else { "0" }).collect::<Vec<_>>().join(",");
            lines.extend((0..=places).map(|set| format!("{} {name}:[{}]", long.text(), bits(set))));
        }
        if self.row.small_source.is_some() {
            let bytes = (0..5).map(|byte| format!(" byte_sel:{byte}"));
            let parts = PARTS.map(|part| format!(" src0_sel:{part}"));
            let selections = bytes.chain(parts).chain([" op_sel:[1,1,0]".into(), " op_sel:[1,1,1]".into()]);
            lines.extend(selections.map(|selection| self.text() + &selection));
        }
        for index in (0..self.operands.len()).filter(|&index| matches!(self.operands[index].0, Role::Source(_))) {
            for (suffix, wrapper) in [("_e64", "-_"), ("_e64", "|_|"), ("_sdwa", "-_"), ("_sdwa", "sext(_)")] {
                let mut draft = self.clone().with_suffix(suffix);
                draft.operands[index].1 = wrapper.replace('_', &self.operands[index].1);
                lines.push(draft.text());
            }
        }
        lines
    }

    /// Changes one operand, or adds one modifier.
    pub fn change(&mut self, random: &mut Rng) {
        let index = random.usize(..self.operands.len());
        let modifier = !self.row.is_scalar() && random.u8(..5) < 2;
        if modifier { self.add_modifier(random) } else { self.change_operand(index, random) }
    }

    fn change_operand(&mut self, index: usize, random: &mut Rng) {
        let (role, old) = self.operands[index].clone();
        let pick = |random: &mut Rng, choices: &[&str]| choices[random.usize(..choices.len())].to_owned();
        let is_bare = !old.contains(['(', '|']) && !old.starts_with('-');
        let text = match (role, random.u8(..12)) {
            (Role::Mask, _) => {
                let masks = ["s4", "s[4:5]", "s[2:3]", "s2", "s[5:6]", "vcc", "vcc_lo", "vcc_hi", "null", "v4", "exec"];
                pick(random, &masks)
            }
            (Role::Immediate, _) | (Role::Source(_), 0..3) => pick(random, &CONSTANTS),
            (Role::Source(ty), 3..6) | (Role::Result(ty), 0..2) => {
                self.register(true, [2, 2, 4, 5, 100, 104][random.usize(..6)], ty, "")
            }
            (Role::Source(_), 6 | 7) if is_bare => {
                pick(random, &["neg(_)", "|_|", "-|_|", "abs(_)"]).replace('_', &old)
            }
            (Role::Source(_), 8) if is_bare && self.suffix == "_sdwa" => format!("sext({old})"),
            (Role::Source(ty), 9) | (Role::Result(ty), 2) => {
                let names =
                    if ty.width() == 64 { ["vcc", "exec", "null", "m0"] } else { ["vcc_lo", "exec_hi", "null", "m0"] };
                pick(random, &names)
            }
            (Role::Source(ty) | Role::Result(ty), _) => {
                let half = pick(random, &[".l", ".h", ".h", ".h", ""]);
                self.register(false, [8, 11, 127, 128, 254][random.usize(..5)], ty, &half)
            }
        };
        self.operands[index].1 = text;
    }

    fn add_modifier(&mut self, random: &mut Rng) {
        let (sources, packed) = (self.row.sources.len(), self.row.family == Family::Vop3p);
        let bits: Vec<_> = (0..sources + usize::from(!packed)).map(|_| random.u8(..2).to_string()).collect();
        let (bits, part) = (format!("[{}]", bits.join(",")), PARTS[random.usize(..7)]);
        let places: &[usize] = match self.suffix {
            "_sdwa" => &[5, 6, 7, 7, 7, 8, 9, 9, 10, 10],
            _ if packed => &[1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6],
            _ if self.row.is(Traits::TRUTH_TABLE) => &[0, 0, 1, 5],
            _ => &[1, 5, 6],
        };
        let place = places[random.usize(..places.len())];
        let (name, value) = match place {
            0 => ("bitop3", random.u16(..256).to_string()),
            1..=4 => (["op_sel", "op_sel_hi", "neg_lo", "neg_hi"][place - 1], bits),
            5 => ("clamp", String::new()),
            6 => [("mul", "2"), ("mul", "4"), ("div", "2")].map(|(name, by)| (name, by.to_owned()))[random.usize(..3)]
                .clone(),
            8 => ("dst_unused", ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"][random.usize(..3)].into()),
            7 => ("dst_sel", part.into()),
            _ => (["src0_sel", "src1_sel"][place - 9], part.into()),
        };
        self.modifiers[place] = if value.is_empty() { format!(" {name}") } else { format!(" {name}:{value}") };
    }

    pub fn text(&self) -> String {
        let operands: Vec<_> = self.operands.iter().map(|(_, text)| text.as_str()).collect();
        format!("{}{} {}{}", self.name, self.suffix, operands.join(", "), self.modifiers.concat())
    }
}

/// One half of a VOPD pair, on few registers so that banks and literals collide.
pub fn dual_half(opcode: &Opcode, target: &Target, random: &mut Rng) -> String {
    let row = &opcode.row;
    let mut operands = vec![format!("v{}", random.u8(..4))];
    for index in 0..row.sources.len() - usize::from(row.is(Traits::TIED)) {
        operands.push(match random.u8(..if index == 0 { 6 } else { 40 }) {
            _ if row.immediate == Some(index) => ["0x1234", "0x5678"][random.usize(..2)].into(),
            0 => format!("s{}", random.u8(..3)),
            1 => ["0x1234", "1.0", "7"][random.usize(..3)].into(),
            _ => format!("v{}", random.u8(..8)),
        });
    }
    format!("v_dual_{} {}", &opcode.spelling(target)[2..], operands.join(", "))
}
