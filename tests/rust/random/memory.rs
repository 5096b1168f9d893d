//! Seeded kernels, shaders and functions that load, compute and store, through pointers that may overlap.

use lanesmith_bits::Sampler;
use std::fmt::Write;

/// The types that are loaded and stored, with their sizes in bytes.
const TYPES: [(&str, u32); 14] = [
    ("i8", 1),
    ("i16", 2),
    ("i32", 4),
    ("i32", 4),
    ("i64", 8),
    ("i24", 3),
    ("i128", 16),
    ("<2 x i8>", 2),
    ("<4 x i8>", 4),
    ("<2 x i16>", 4),
    ("<3 x i16>", 6),
    ("<3 x i32>", 12),
    ("<5 x i32>", 20),
    ("<2 x i64>", 16),
];

pub fn function(seed: u64) -> String {
    let mut sampler = Sampler::new(seed);
    let ((ty, size), convention) =
        (sampler.pick(&TYPES), sampler.pick(&["amdgpu_kernel ", "amdgpu_kernel ", "", "amdgpu_cs "]));
    let is_kernel = convention == "amdgpu_kernel ";
    let spaces = sampler.pick(&[[1, 1], [1, 1], [4, 1], [0, 0], [3, 1], [1, 3], [3, 3]]);
    let spaces = if convention == "amdgpu_cs " && spaces == [0, 0] { [4, 1] } else { spaces };
    let attributes: &[&str] = if is_kernel { &["", "noalias "] } else { &["", "noalias ", "inreg "] };
    let pointers =
        [0, 1].map(|index| format!("ptr addrspace({}) {}%p{index}", spaces[index], sampler.pick(attributes)));
    let (mut values, mut body) = (vec!["%x".to_owned()], String::new());
    let index = match sampler.below(3) {
        0 if is_kernel => "call i32 @llvm.amdgcn.workitem.id.x()",
        1 if is_kernel => "call i32 @llvm.amdgcn.workgroup.id.y()",
        0 => "and i32 %n, 255",
        _ => "add i32 %n, 0",
    };
    writeln!(body, "  %i = {index}").unwrap();
    let (count, is_indexed) = (2 + sampler.below(4), [0, 1].map(|_| sampler.below(2) == 0));
    for step in 0..count {
        let store = step + 1 == count || step > 0 && sampler.below(3) == 0;
        let which = if store && spaces[0] == 4 { 1 } else { sampler.pick(&[0, 1, usize::from(store)]) };
        let (pointer, volatile) =
            (format!("ptr addrspace({})", spaces[which]), if sampler.below(12) == 0 { "volatile " } else { "" });
        let alignment = sampler.pick(&[1, 2, 4, 4, 8, 16]).min(size.next_power_of_two());
        let offset = size.next_power_of_two() as i32 * sampler.pick(&[0, 0, 1, 1, 2, -1, 300, 5000]);
        let scaled = if is_indexed[which] { "%i" } else { "0" };
        writeln!(body, "  %b{step} = getelementptr {ty}, {pointer} %p{which}, i32 {scaled}").unwrap();
        writeln!(body, "  %a{step} = getelementptr i8, {pointer} %b{step}, i32 {offset}").unwrap();
        let other = values[sampler.below(values.len() as u32) as usize].clone();
        if store {
            writeln!(
                body,
                "  store {volatile}{ty} {}, {pointer} %a{step}, align {alignment}",
                values[values.len() - 1]
            )
            .unwrap();
        } else {
            writeln!(body, "  %l{step} = load {volatile}{ty}, {pointer} %a{step}, align {alignment}").unwrap();
            writeln!(body, "  %v{step} = {} {ty} %l{step}, {other}", sampler.pick(&["add", "xor", "and", "sub"]))
                .unwrap();
            values.extend(
                [format!("%l{step}"), format!("%v{step}")].into_iter().take(1 + sampler.below(4).min(1) as usize),
            );
        }
    }
    format!("define {convention}void @f{seed}({}, {ty} %x, i32 %n) {{\n{body}  ret void\n}}\n", pointers.join(", "))
}
