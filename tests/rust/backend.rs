//! `compile` on seeded random functions, and on variants of the examples.

use crate::random::{self, matrix};
use crate::support::{Folder, PROCESSORS, project};
use serde_json::Value;

/// `LANESMITH_RANDOM_FUNCTIONS` sets the number of functions for each processor.
#[test]
fn random_functions_compile_assemble_and_are_never_refuted() {
    let count: u64 = std::env::var("LANESMITH_RANDOM_FUNCTIONS").map_or(30, |count| count.parse().unwrap());
    let (folder, mut proved, mut all, mut failures) = (Folder::new(), 0, 0, String::new());
    let settings = PROCESSORS
        .map(String::from)
        .into_iter()
        .chain(["gfx1100 --mattr=-real-true16,+wavefrontsize64".into(), "gfx900 --base-only".into()]);
    for (setting, round) in settings.zip(0..) {
        let functions: Vec<_> = (round * count..(round + 1) * count).map(random::function).collect();
        folder.write("in.ll", functions.concat());
        let run = folder.run(&format!("compile in.ll --mcpu {setting} --verify --timeout 2 --json -o out.s"));
        assert_eq!(run.reports().len(), functions.len(), "{}", run.stderr);
        for (report, function) in run.reports().iter().zip(&functions) {
            if report["status"] != "proved" && report["status"] != "unknown" {
                failures += &format!("{setting}:\n{function}{report}\n");
            }
            (proved, all) = (proved + u64::from(report["status"] == "proved"), all + 1);
        }
        assert!(failures.is_empty(), "{failures}");
        folder.assemble("out.s");
    }
    println!("{proved} of {all} proved");
    assert!(proved * 100 >= all * 95, "only {proved} of {all} were proved");
}

#[test]
fn rules_that_lead_back_to_each_other_and_one_bit_arguments_leave_nothing_uncovered() {
    let folder = Folder::new();
    folder.write("in.ll", [138, 1327].map(random::integers::function).concat());
    let run = folder.run("compile in.ll --mcpu gfx950 --verify --timeout 60");
    assert_eq!(run.status, 0, "{}", run.stderr);
}

/// Proving these divisions would take too long, so their code is run on samples.
#[test]
fn divisions_of_128_bits_by_constants_give_the_right_values() {
    let (folder, mut sampler) = (Folder::new(), lanesmith_bits::Sampler::new(128));
    for (op, divisor) in [("udiv", 7), ("urem", 10i128.pow(30)), ("sdiv", -1_000_003), ("srem", i128::MAX - 4)] {
        folder.write("in.ll", format!("define i128 @f(i128 %x) {{\n%r = {op} i128 %x, {divisor}\nret i128 %r\n}}"));
        assert_eq!(folder.run("compile in.ll --mcpu gfx900 -o out.s").status, 0);
        for x in [u128::MAX, 1 << 127].into_iter().chain((0..6).map(|_| sampler.value(128))) {
            let words: Vec<_> = (0..4).map(|word| format!("v{word}={:#x}", (x >> (32 * word)) as u32)).collect();
            let registers = folder.run(&format!("run out.s --mcpu gfx900 --json --set {}", words.join(","))).report();
            let word = |word: u32| {
                u128::from_str_radix(&registers[format!("v{word}")].as_str().unwrap()[2..], 16).unwrap() << (32 * word)
            };
            let expected = match op {
                "udiv" => x / divisor as u128,
                "urem" => x % divisor as u128,
                "sdiv" => (x as i128 / divisor) as u128,
                _ => (x as i128 % divisor) as u128,
            };
            assert_eq!((0..4).map(word).sum::<u128>(), expected, "{op} of {x:#x}");
        }
    }
}

fn compiled(source: &str, options: &str) -> Vec<Value> {
    let folder = Folder::new();
    folder.write("f.ll", source);
    folder.run(&format!("compile f.ll --verify --json {options}")).reports()
}

#[test]
fn a_flag_that_adds_freedom_makes_no_code_longer_and_no_proof_fail() {
    // Fusing this multiply and add would cost an extra instruction, to put a constant in a register.
    let literals =
        "define float @literals(float %x) {\n %p = fmul float %x, 3.0\n %r = fadd float %p, 5.0\n ret float %r\n}\n";
    // The seeds that are left out give functions whose proofs take seconds, with flags or without.
    for (processor, seeds) in [("gfx900", [0, 1, 2, 4, 5, 7, 9, 10]), ("gfx1100", [11, 14, 16, 17, 18, 19, 20, 21])] {
        let functions =
            seeds.into_iter().flat_map(|seed| [random::floats::function(seed), random::integers::function(100 + seed)]);
        let variants = |(index, function): (usize, String)| {
            let freed = matrix::FREEDOMS.map(|(flags, attributes)| matrix::with_freedom(&function, flags, attributes));
            (0..).zip(freed).map(move |(variant, text)| matrix::renamed(&text, 100 * index + variant))
        };
        let source: String = functions.chain([literals.into()]).enumerate().flat_map(variants).collect();
        for reports in compiled(&source, &format!("--mcpu {processor} --timeout 300")).chunks(matrix::FREEDOMS.len()) {
            for report in reports {
                assert_eq!(report["status"], "proved", "{report}");
                assert!(
                    report["instructions"].as_u64() <= reports[0]["instructions"].as_u64(),
                    "{report}\n{}",
                    reports[0]
                );
            }
        }
    }
}

#[test]
fn a_slice_of_the_matrix_is_not_refuted() {
    let (functions, targets): (Vec<_>, _) = ((0..60).map(random::function).collect(), matrix::targets(&PROCESSORS));
    let mut reports = Vec::new();
    for (index, (processor, features)) in targets.iter().enumerate() {
        let source = matrix::module(&functions, (index, targets.len()), 1499);
        reports.extend(compiled(&source, &format!("--mcpu {processor} --mattr {features} --timeout 0.2")));
    }
    reports.iter().for_each(|report| assert_ne!(report["status"], "refuted", "{report}"));
    assert!(reports.iter().filter(|report| report["status"] == "proved").count() > 35);
}

#[test]
fn the_disassembly_of_the_printed_code_is_proved() {
    let folder = Folder::new();
    let halves = "define i32 @halves(i32 inreg %a, i32 inreg %b) {
        %high = and i32 %a, -65536\n %low = lshr i32 %b, 16\n %r = or i32 %high, %low\n ret i32 %r\n}\n";
    let uniform = |function: String| {
        let (head, body) = function.split_once('\n').unwrap();
        let is_plain = !head.contains("inreg") && !head.contains("amdgpu_");
        format!("{}\n{body}", if is_plain { head.replacen(" %", " inreg %", 1) } else { head.into() })
    };
    let functions = (0..60).map(random::function).filter(|function| !function.contains('!')).map(uniform);
    folder.write("in.ll", halves.to_owned() + &functions.collect::<String>());
    for (mcpu, mattr) in [("gfx900", ""), ("gfx1100", "+real-true16"), ("gfx1200", "+real-true16,+wavefrontsize64")] {
        let target = format!("--mcpu={mcpu} --mattr={mattr}");
        folder.run(&format!("compile in.ll {target} -o out.s")).says(0, "compiled");
        folder.assemble("out.s");
        folder.shell(&format!("llvm-objdump-22 {target} -D -j .text -j .rodata out.o >out.dis")).says(0, "");
        let reports = folder.run(&format!("verify in.ll {target} --asm out.dis --timeout 1 --json")).reports();
        let undecided: Vec<_> = reports.iter().filter(|report| report["status"] != "proved").collect();
        let is_slow = |report: &&Value| report["reason"] == "the time limit was reached";
        assert!(
            reports.len() > 30 && reports[0]["status"] == "proved" && undecided.iter().all(is_slow),
            "{undecided:#?}"
        );
    }
}

#[test]
fn the_shipped_table_reaches_most_missed_lengths_with_other_constants_and_operand_orders() {
    let folder = Folder::new();
    let constants = [
        ("%x, 6\n", "%x, 3\n"),
        ("%down, 31", "%down, 255"),
        (", 127", ", 31"),
        ("%x, 7\n", "%x, 5\n"),
        ("%x, 14", "%x, 10"),
        ("%k, 0", "%k, 9"),
        ("i32 2, i32 7, i32 0, i32 5", "i32 6, i32 1, i32 4, i32 3"),
        ("%y, 8", "%y, 16"),
    ];
    let swapped = |line: &str| {
        let commutes = ["= and ", "= or ", "= add ", "= mul ", "max.", "min.", "add.sat"]
            .iter()
            .any(|opcode| line.contains(opcode));
        let Some((left, right)) = line.split_once(", ").filter(|_| commutes) else { return line.to_owned() };
        match (left.split_once('('), left.rsplit_once(' ')) {
            (Some((head, first)), _) => format!("{head}({}, {first})", right.trim_end_matches(')')),
            (_, Some((head, first))) => format!("{head} {right}, {first}"),
            _ => line.to_owned(),
        }
    };
    for is_changed in [false, true] {
        let mut missed = Vec::new();
        for entry in std::fs::read_dir(project("examples/missed")).unwrap().flatten() {
            let text = std::fs::read_to_string(entry.path()).unwrap();
            let header = |key| text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
            let changed = constants.iter().fold(text.clone(), |text, (from, to)| text.replace(from, to));
            let changed = changed.lines().map(swapped).collect::<Vec<_>>().join("\n");
            folder.write("f.ll", if is_changed { &changed } else { &text });
            let command = format!("compile f.ll --mcpu {} --cost instructions --verify --json", header("; mcpu: "));
            let assume = text.lines().find_map(|line| line.strip_prefix("; assume: "));
            let command = command + &assume.map_or(String::new(), |names| format!(" --assume {names}"));
            let count = folder.run(&command).report()["instructions"].as_u64().unwrap();
            missed.extend((count > header("; better: ").split('|').count() as u64).then(|| entry.file_name()));
        }
        assert!(missed.len() <= 3, "{missed:?}");
    }
}
