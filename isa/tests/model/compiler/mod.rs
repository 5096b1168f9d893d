//! The model against the code that llc writes for random functions.

mod functions;
mod hazards;
pub mod values;

use crate::tools::{label, run_for};
use lanesmith_isa::{Line, Listing, Target};

/// Functions take turns: a callable one, then shaders with two and with four scalar arguments.
fn scalar_arguments(function: usize) -> u16 {
    [0, 2, 0, 4][function % 4]
}

fn is_callable(function: usize) -> bool {
    scalar_arguments(function) == 0
}

fn compile(bodies: &[String], target: &Target, global_isel: bool) -> Vec<Vec<Line>> {
    let definition = |(index, body): (usize, &String)| {
        let inreg = |argument| if argument < scalar_arguments(index) { " inreg" } else { "" };
        let parameters: Vec<_> = (0..4).map(|argument| format!("i32{} %a{argument}", inreg(argument))).collect();
        let convention = if is_callable(index) { "" } else { "amdgpu_cs" };
        let end = "  %bits = bitcast i32 %result to float\n  ret float %bits";
        format!("define {convention} float @f{index}({}) {{\n{body}{end}\n}}\n", parameters.join(", "))
    };
    let module: String = bodies.iter().enumerate().map(definition).collect();
    let selector: &[_] = if global_isel { &["-global-isel", "-global-isel-abort=0"] } else { &[] };
    let output = run_for(target, "llc-22", selector, &module);
    let functions = Listing::read(&output.text, target).functions;
    assert_eq!(functions.len(), bodies.len(), "{}: {:.2000}", label(target), output.errors);
    let read = |program: Result<_, lanesmith_isa::SyntaxError>| {
        let line = |number: u32| output.text.lines().nth(number as usize - 1).unwrap_or("");
        // A select on a uniform condition may become a branch.
        let branches = program.as_ref().is_err_and(|error| error.message.contains("branch"));
        if branches {
            Vec::new()
        } else {
            program.unwrap_or_else(|error| panic!("{}: {error}: {}", label(target), line(error.line)))
        }
    };
    functions.into_iter().map(|function| read(function.program)).collect()
}

fn listing(program: &[Line], target: &Target) -> String {
    program.iter().map(|line| format!("\n        {}", line.statement.print(target))).collect()
}
