//! The time and memory of whole processes.

use crate::LANESMITH;
use crate::support::{project, scratch};
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

const RUNS: usize = 5;

/// The median seconds and MiB of each command, which take turns.
fn measure<const N: usize>(commands: [(&str, &Path); N]) -> [[f64; 2]; N] {
    let once = |(command, file): (&str, &Path)| {
        let words = command.split(' ').map(|word| if word == "lanesmith" { LANESMITH } else { word });
        let output =
            Command::new("python3").arg(project().join("benches/tools/measure")).args(words).arg(file).output();
        let output = output.expect("python3 runs");
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        let mut figures = text.split_whitespace().map(|figure| figure.parse::<f64>().expect("it prints numbers"));
        [1.0, 1024.0].map(|unit| figures.next().expect("it prints two numbers") / unit)
    };
    let runs = [(); RUNS].map(|()| commands.map(once));
    let median = |command: usize, figure: usize| {
        let mut figures = runs.map(|run| run[command][figure]);
        figures.sort_by(f64::total_cmp);
        figures[RUNS / 2]
    };
    std::array::from_fn(|command| [0, 1].map(|figure| median(command, figure)))
}

pub fn speed(corpus: &Path) {
    for mcpu in ["gfx900", "gfx1100"] {
        let (theirs, ours) = (
            format!("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={mcpu} -o -"),
            format!("lanesmith compile --mcpu {mcpu}"),
        );
        let commands = [theirs, format!("{ours} --unchecked"), ours];
        let [llc, unchecked, checked] =
            measure(commands.each_ref().map(|command| (command.as_str(), corpus))).map(|[seconds, _]| seconds);
        println!(
            "speed {mcpu}: llc {llc:.3} s, compile {checked:.3} s ({:.1} times as fast), unchecked {unchecked:.3} s ({:.1})",
            llc / checked,
            llc / unchecked
        );
    }
}

fn copies(corpus: &str, count: usize) -> String {
    let (mut text, mut rest) = (String::new(), corpus);
    while let Some((before, after)) = rest.split_once("\ndefine ") {
        let (function, later) = after.split_once("\n}").expect("a function ends");
        text += before;
        (0..count)
            .for_each(|copy| _ = write!(text, "\ndefine {}\n}}", function.replacen('@', &format!("@c{copy}"), 1)));
        rest = later;
    }
    text + rest
}

/// Rounds of a hash over words that are loaded, with every eighth state stored.
fn long_kernel(rounds: usize) -> String {
    let mut text =
        "define amdgpu_kernel void @long(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %b0) {\n\
                    %a0 = call i32 @llvm.amdgcn.workitem.id.x()\n\
                    %from = getelementptr i32, ptr addrspace(1) %in, i32 %a0\n\
                    %to = getelementptr i32, ptr addrspace(1) %out, i32 %a0\n"
            .to_owned();
    for (now, next) in (0..rounds).zip(1..) {
        let (offset, turn, constant) = (256 * now, 1 + now % 31, (now as u32).wrapping_mul(0x9e37_79b9) as i32);
        _ = write!(
            text,
            "%p{now} = getelementptr i32, ptr addrspace(1) %from, i32 {offset}\n%w{now} = load i32, ptr addrspace(1) %p{now}\n\
             %s{now} = add i32 %a{now}, %w{now}\n%r{now} = call i32 @llvm.fshl.i32(i32 %s{now}, i32 %s{now}, i32 {turn})\n\
             %c{now} = icmp ult i32 %r{now}, %b{now}\n%m{now} = select i1 %c{now}, i32 %w{now}, i32 {constant}\n\
             %a{next} = xor i32 %r{now}, %b{now}\n%b{next} = add i32 %m{now}, %a{next}\n"
        );
        if next % 8 == 0 {
            _ = writeln!(
                text,
                "%q{now} = getelementptr i32, ptr addrspace(1) %to, i32 {offset}\nstore i32 %b{next}, ptr addrspace(1) %q{now}"
            );
        }
    }
    text + "ret void\n}\n"
}

pub fn scaling(corpus: &Path) {
    let corpus = std::fs::read_to_string(corpus).expect("it was just written");
    let inputs = [
        ("libclc once and ten times", [1, 10].map(|count| copies(&corpus, count))),
        ("a kernel of 16,000 and 160,000 instructions", [2_000, 20_000].map(long_kernel)),
    ];
    for (title, [small, large]) in inputs {
        let files = [scratch("small.ll", small), scratch("large.ll", large)];
        let [[time, memory], [more_time, more_memory]] =
            measure(files.each_ref().map(|file| ("lanesmith compile --mcpu gfx1100", file.as_path())));
        println!(
            "scaling, {title}: {time:.2} s and {more_time:.2} s ({:.1} times), {memory:.0} MiB and {more_memory:.0} MiB ({:.1} times)",
            more_time / time,
            more_memory / memory
        );
    }
}
