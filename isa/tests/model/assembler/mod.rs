//! The reader, the operand rules and the printer against `llvm-mc`.

mod lines;
mod wave;

use crate::tools::{Findings, label, run, run_for, seed};
use fastrand::Rng;
use lanesmith_isa::{
    Encoding, Family, Features, Instruction, Opcode, Operand, Part, Register, Statement, Target, Traits, Ty,
};
use lines::{CONSTANTS, Draft, dual_half};
use std::collections::{BTreeMap, BTreeSet};

struct Assembled {
    /// The instruction as `llvm-mc` prints it.
    echo: String,
    bytes: Vec<u8>,
}

fn assemble(lines: &[String], target: &Target) -> Vec<Result<Assembled, String>> {
    let output = run_for(target, "llvm-mc-22", &["-show-encoding"], &(lines.join("\n") + "\n"));
    let error = |line: &str| {
        let (number, rest) = line.strip_prefix("<stdin>:")?.split_once(':')?;
        Some((number.parse::<usize>().ok()?, rest.split_once("error: ")?.1.to_owned()))
    };
    let mut errors: BTreeMap<_, _> = output.errors.lines().filter_map(error).collect();
    let mut accepted = output.text.lines().filter_map(|line| line.split_once("; encoding: [")).map(|(echo, bytes)| {
        let byte = |text: &str| u8::from_str_radix(text.trim_start_matches("0x"), 16).unwrap_or(0);
        Assembled { echo: echo.trim().to_owned(), bytes: bytes.trim_end_matches(']').split(',').map(byte).collect() }
    });
    let each = |number| errors.remove(&number).map_or_else(|| Ok(accepted.next().expect("an encoding")), Err);
    let results = (1..=lines.len()).map(each).collect();
    assert!(accepted.next().is_none(), "more encodings than accepted lines");
    results
}

#[derive(Default)]
struct Comparison {
    findings: Findings,
    accepted: usize,
    rejected: usize,
    /// Lines that assemble, and that we decline to give a meaning.
    unsupported: usize,
}

impl Comparison {
    fn compare(&mut self, lines: &[String], target: &Target) {
        let mut read = Vec::new();
        let mut differ = |kind: &str, case: &str| self.findings.add(kind, format!("{}: {case}", label(target)));
        for (line, theirs) in lines.iter().zip(assemble(lines, target)) {
            match (Statement::read(line, target), theirs) {
                (Ok(ours), Ok(theirs)) if ours.cost(target).bytes as usize != theirs.bytes.len() => {
                    differ("another size", &format!("{line} is {}", theirs.echo));
                }
                (Ok(ours), Ok(theirs)) => read.push((line, ours, theirs)),
                (Ok(_), Err(why)) => differ(&format!("only llvm-mc rejects: {why}"), line),
                (Err(error), Ok(_)) if error.unsupported => self.unsupported += 1,
                (Err(error), Ok(_)) => {
                    differ(&format!("only we reject: {}", error.message.rsplit('`').next().unwrap_or("")), line);
                }
                (Err(_), Err(_)) => self.rejected += 1,
            }
        }
        self.accepted += read.len();
        let printed: Vec<_> = read.iter().map(|(_, ours, _)| ours.print(target)).collect();
        for (((line, ours, first), printed), second) in read.iter().zip(&printed).zip(assemble(&printed, target)) {
            let case = || format!("{line} is printed as {printed}, and by llvm-mc as {}", first.echo);
            let reads_back = |text: &str| Statement::read(text, target).as_ref() == Ok(ours);
            // SDWA has several spellings of one meaning, such as DWORD and WORD_0 of a 16-bit source.
            let one_spelling = ours.instructions().iter().all(|instruction| instruction.encoding != Encoding::Sdwa);
            let short_literal = |instruction: &Instruction| {
                let mut typed =
                    instruction.sources.iter().zip((0..).map(|index| instruction.form.constant_type(index)));
                typed.any(|(source, ty)| matches!(*source, Operand::Constant(bits) if ty.width() == 16 && !ty.is_inline(bits)))
            };
            let read_bytes = first.bytes.len() - if ours.instructions().iter().any(short_literal) { 2 } else { 0 };
            match second {
                Err(_) => differ("our text does not assemble", &case()),
                Ok(second) if second.bytes.len() != first.bytes.len() => differ("our text has another size", &case()),
                Ok(second) if one_spelling && second.bytes[..read_bytes] != first.bytes[..read_bytes] => {
                    differ("other bytes", &case())
                }
                Ok(_) if !reads_back(printed) => differ("our text reads differently", &case()),
                Ok(_) if !reads_back(&first.echo) => differ("their text reads differently", &case()),
                Ok(_) => {}
            }
        }
    }

    fn finish(self, at_least: usize) {
        let Self { accepted, rejected, unsupported, .. } = self;
        println!("both accept {accepted} lines and reject {rejected}; {unsupported} assemble but are unsupported");
        self.findings.assert_none();
        assert!(accepted >= at_least && rejected >= at_least && unsupported * 20 <= accepted);
    }
}

/// Each name that an opcode has on some processor, with the opcode that gives its shape on this one.
fn names(target: &Target) -> Vec<(&'static str, &'static Opcode)> {
    let (mut seen, all) = (BTreeSet::new(), Target::representatives());
    let spellings = Opcode::all().iter().flat_map(|opcode| all.iter().map(move |on| (opcode.spelling(on), opcode)));
    let distinct = spellings.filter(|(name, _)| seen.insert(*name));
    distinct.map(|(name, opcode)| (name, Opcode::spelled(name, target).unwrap_or(opcode))).collect()
}

#[test]
fn every_processor_has_the_opcodes_and_aliases_that_llvm_mc_gives_it() {
    let mut comparison = Comparison::default();
    let known = run("llvm-mc-22", &["-triple=amdgcn", "-mcpu=help"], "").errors;
    for name in Target::names().filter(|name| known.contains(&format!("  {name} "))) {
        let target = Target::new(name, "").unwrap();
        let lines: Vec<_> =
            names(&target).iter().map(|(name, opcode)| Draft::plain(name, opcode, &target).text()).collect();
        comparison.compare(&lines, &target);
    }
    comparison.finish(10_000);
}

#[test]
fn each_modifier_is_accepted_where_llvm_mc_accepts_it() {
    let mut comparison = Comparison::default();
    for target in
        Target::representatives().iter().filter(|target| target.has(Features::GFX8_9) || target.wave_size() == 32)
    {
        let mut meanings = BTreeSet::new();
        let opcodes = Opcode::all().iter().filter(|opcode| opcode.exists_on(target) && meanings.insert(opcode.meaning));
        let lines = opcodes.flat_map(|opcode| Draft::plain(opcode.spelling(target), opcode, target).variants());
        comparison.compare(&lines.collect::<Vec<_>>(), target);
    }
    comparison.finish(20_000);
}

#[test]
fn operand_forms_are_accepted_as_llvm_mc_accepts_them() {
    const LINES_PER_MEANING: usize = 16;
    let (mut comparison, mut random) = (Comparison::default(), Rng::with_seed(seed()));
    for target in Target::representatives() {
        let mut lines = Vec::new();
        for (name, opcode) in names(&target).into_iter().filter(|(name, _)| Opcode::spelled(name, &target).is_some()) {
            let suffixes: &[_] = match opcode.row.family {
                Family::Short if target.has(Features::GFX8_TO_10) => &["", "", "_e32", "_e64", "_sdwa", "_sdwa"],
                Family::Short => &["", "", "_e32", "_e64"],
                _ => &["", "", "", "", "", "", "", "", "_e32", "_e64"],
            };
            let is_one_of_many = name.contains("_cmp") && !name.contains("class");
            for _ in 0..if is_one_of_many || opcode.row.is_scalar() { LINES_PER_MEANING / 4 } else { LINES_PER_MEANING }
            {
                let mut draft =
                    Draft::plain(name, opcode, &target).with_suffix(suffixes[random.usize(..suffixes.len())]);
                (0..[1, 1, 1, 2, 2, 3][random.usize(..6)]).for_each(|_| draft.change(&mut random));
                lines.push(draft.text());
            }
        }
        comparison.compare(&lines, &target);
    }
    comparison.finish(50_000);
}

/// The backend builds instructions that no text was read for, and a half of a scalar register has no name.
#[test]
fn the_upper_half_of_a_scalar_is_selected_only_where_that_assembles() {
    let (mut findings, mut count) = (Findings::default(), 0);
    for target in Target::representatives() {
        let plain = |opcode: &'static Opcode| Draft::plain(opcode.spelling(&target), opcode, &target).text();
        let mut lines = Vec::new();
        for line in Opcode::all().iter().filter(|opcode| opcode.exists_on(&target)).map(plain) {
            let Ok(Statement::Alu(instruction)) = Statement::read(&line, &target) else { continue };
            for source in 0..instruction.sources.len() {
                let mut changed = instruction.clone();
                changed.sources[source] = Operand::Register(Register::scalar(20));
                changed.form.sources[source].part = Part::Half(1);
                lines.extend(changed.encoded(&target).map(|encoded| Statement::Alu(encoded).print(&target)));
            }
        }
        for (line, theirs) in lines.iter().zip(assemble(&lines, &target)) {
            theirs.err().into_iter().for_each(|why| findings.add(why, format!("{}: {line}", label(&target))));
        }
        count += lines.len();
    }
    findings.assert_none();
    assert!(count > 1000, "{count}");
}

#[test]
fn opcodes_on_arrays_are_accepted_as_llvm_mc_accepts_them() {
    const MODIFIERS: [&str; 9] = [
        "",
        " op_sel:[1,0]",
        " op_sel:[1,1,0]",
        " op_sel:[0,0,1]",
        " op_sel:[0,0,1,1]",
        " byte_sel:2",
        " src0_sel:BYTE_3",
        " src0_sel:WORD_1",
        " neg_lo:[0,0,1]",
    ];
    let mut findings = Findings::default();
    for target in ["gfx900", "gfx942", "gfx950", "gfx1100", "gfx1200"].map(|name| Target::new(name, "").unwrap()) {
        let mut lines = Vec::new();
        for opcode in lanesmith_isa::ElementOpcode::all() {
            let widths =
                [opcode.result_width()].into_iter().chain(opcode.sources().into_iter().map(|(width, _)| width));
            let registers =
                (0..).zip(widths).map(|(at, width)| Register::vector(40 * at).spanning(width.div_ceil(32) as u8));
            let mut operands: Vec<_> = registers.map(|register| register.to_string()).collect();
            let plain = format!("{} {}", opcode.name, operands.join(", "));
            lines.extend(MODIFIERS.map(|modifier| format!("{plain}{modifier}")));
            for last in ["s2", "2.0", "0x1234"] {
                *operands.last_mut().unwrap() = last.into();
                lines.push(format!("{} {}", opcode.name, operands.join(", ")));
            }
        }
        for (index, (line, theirs)) in lines.iter().zip(assemble(&lines, &target)).enumerate() {
            let case = format!("{}: {line}", label(&target));
            match (Statement::read(line, &target), theirs) {
                (Ok(ours), Ok(theirs)) if ours.cost(&target).bytes as usize == theirs.bytes.len() => {}
                (Ok(_), theirs) => findings.add(theirs.err().unwrap_or("another size".into()), case),
                (Err(error), Ok(_)) if !error.unsupported || index % (MODIFIERS.len() + 3) == 0 => {
                    findings.add(error.message, case)
                }
                (Err(_), _) => {}
            }
        }
    }
    findings.assert_none();
}

#[test]
fn pairs_are_accepted_as_llvm_mc_accepts_them() {
    let (mut comparison, mut random) = (Comparison::default(), Rng::with_seed(seed()));
    for target in Target::representatives().iter().filter(|target| target.has(Features::GFX11_UP)) {
        let short =
            || Opcode::all().iter().filter(|opcode| opcode.exists_on(target) && opcode.row.family == Family::Short);
        let dual: Vec<_> = short().filter(|opcode| opcode.row.is(Traits::DUAL | Traits::DUAL_SECOND)).collect();
        let mut pairs: Vec<_> = short().flat_map(|opcode| [[opcode, dual[0]], [dual[0], opcode]]).collect();
        let count = if target.wave_size() == 32 { 1500 } else { 20 };
        pairs.extend((0..count).map(|_| [(); 2].map(|()| dual[random.usize(..dual.len())])));
        let line = |pair: &[&Opcode; 2]| pair.map(|opcode| dual_half(opcode, target, &mut random)).join(" :: ");
        comparison.compare(&pairs.iter().map(line).collect::<Vec<_>>(), target);
    }
    comparison.finish(1000);
}

/// The bits that hardware reads for a source field of an instruction word, by LLVM's AMDGPUOperandSyntax.
fn decoded(field: u8, literal: u32, ty: Ty) -> u64 {
    let whole = if matches!(ty, Ty::U64 | Ty::I64 | Ty::F64) { 64 } else { 32 };
    let format = ty.format().unwrap_or([lanesmith_bits::Format::F32, lanesmith_bits::Format::F64][whole / 64]);
    let floats = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0];
    match (field, ty) {
        (128..=192, _) => u64::from(field) - 128,
        (193..=208, _) => (192 - i64::from(field)) as u64 & u64::MAX >> (64 - whole),
        (240..=247, _) => format.encode(floats[usize::from(field - 240)]) as u64,
        // One over two pi is cut short in these two formats, not rounded.
        (248, Ty::Bf16 | Ty::PackedBf16) => 0x3e22,
        (248, Ty::F64 | Ty::U64 | Ty::I64) => 0x3fc4_5f30_6dc9_c882,
        (248, _) => format.encode(0.5 / std::f64::consts::PI) as u64,
        (255, Ty::F64) => u64::from(literal) << 32,
        (255, Ty::I64) => i64::from(literal as i32) as u64,
        (255, _) => literal.into(),
        _ => panic!("source field {field} is not a constant"),
    }
}

#[test]
fn constants_have_the_bits_that_llvm_mc_encodes() {
    let (mut findings, mut compared) = (Findings::default(), 0);
    for (name, attributes) in [("gfx803", ""), ("gfx950", ""), ("gfx1030", ""), ("gfx1100", ""), ("gfx1200", "")] {
        let (target, mut meanings) = (Target::new(name, attributes).unwrap(), BTreeSet::new());
        let has_field = |opcode: &&Opcode| opcode.exists_on(&target) && opcode.row.family != Family::ScalarImmediate;
        let opcodes = Opcode::all().iter().filter(has_field).filter(|opcode| meanings.insert(opcode.meaning));
        let drafts = opcodes.map(|opcode| Draft::plain(opcode.spelling(&target), opcode, &target));
        let lines: Vec<_> =
            drafts.flat_map(|draft| CONSTANTS.map(|text| draft.clone().with_first_source(text).text())).collect();
        for (line, theirs) in lines.iter().zip(assemble(&lines, &target)) {
            let (Ok(Statement::Alu(ours)), Ok(Assembled { bytes, .. })) = (Statement::read(line, &target), theirs)
            else {
                continue;
            };
            let ty = ours.form.constant_type(0);
            let field = bytes[if ours.encoding == Encoding::Short { 0 } else { 4 }];
            let expected = decoded(field, u32::from_le_bytes(*bytes.last_chunk().unwrap()), ty);
            let read = u64::MAX >> (64 - ty.width());
            if !matches!(ours.sources[0], Operand::Constant(bits) if bits & read == expected & read) {
                findings
                    .add(format!("{ty:?}"), format!("{name}: {line} reads {expected:#x}, not {:x?}", ours.sources[0]));
            }
            compared += 1;
        }
    }
    println!("{compared} constants agree");
    findings.assert_none();
    assert!(compared > 20_000);
}
