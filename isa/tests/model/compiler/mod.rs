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

fn compile_functions(bodies: &[String], target: &Target, global_isel: bool) -> Vec<Vec<Line>> {
    let definition = |(index, body): (usize, &String)| {
        let inreg = |argument| if argument < scalar_arguments(index) { " inreg" } else { "" };
        let parameters: Vec<_> = (0..4).map(|argument| format!("i32{} %a{argument}", inreg(argument))).collect();
        let convention = if is_callable(index) { "" } else { "amdgpu_cs" };
        let end = "  %bits = bitcast i32 %result to float\n  ret float %bits";
        format!("define {convention} float @f{index}({}) {{\n{body}{end}\n}}\n", parameters.join(", "))
    };
    let selector: &[_] = if global_isel { &["-global-isel", "-global-isel-abort=0"] } else { &[] };
    compile(&bodies.iter().enumerate().map(definition).collect::<Vec<_>>(), target, selector)
}

/// Each loads two arguments, stores four words, and stores through an address made from its result.
fn compile_kernels(bodies: &[String], target: &Target) -> Vec<Vec<Line>> {
    let definition = |(index, body): (usize, &String)| {
        format!(
            "define amdgpu_kernel void @f{index}(ptr addrspace(1) %data, i32 %a0, i32 %a1) {{
              %id = call i32 @llvm.amdgcn.workitem.id.x()
              %slot = getelementptr <4 x i32>, ptr addrspace(1) %data, i32 %id
              %a2 = load volatile i32, ptr addrspace(1) %slot
              %a3 = load volatile i32, ptr addrspace(1) %data
              {body}
              %wide = insertelement <4 x i32> splat (i32 1), i32 %result, i32 2
              store <4 x i32> %wide, ptr addrspace(1) %slot
              %first = call i32 @llvm.amdgcn.readfirstlane(i32 %result)
              %address = zext i32 %first to i64
              %pointer = inttoptr i64 %address to ptr addrspace(1)
              store i32 %a2, ptr addrspace(1) %pointer
              ret void
            }}\n"
        )
    };
    compile(&bodies.iter().enumerate().map(definition).collect::<Vec<_>>(), target, &[])
}

fn compile(definitions: &[String], target: &Target, flags: &[&str]) -> Vec<Vec<Line>> {
    let output = run_for(target, "llc-22", flags, &definitions.concat());
    let functions = Listing::read(&output.text, target).functions;
    assert_eq!(functions.len(), definitions.len(), "{}: {:.2000}", label(target), output.errors);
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
