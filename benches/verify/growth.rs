//! Times the proofs of kernels that repeat one piece more and more often.

use crate::command;
use std::fmt::Write;

const COUNTS: [usize; 3] = [25, 100, 400];
/// In a piece, `#` is its number and `@` the next one's. It starts in the block `%b#` with `%v#`, and with `%x#` from `%p#`.
const PIECES: [(&str, &str); 6] = [
    (
        "accesses",
        "%m# = mul i32 %v#, %x#; %v@ = xor i32 %m#, @; store i32 %v@, ptr addrspace(1) %p#; br label %b@; b@:",
    ),
    (
        "float divisions",
        "%f# = bitcast i32 %x# to float; %g# = uitofp i32 %v# to float; %q# = fdiv float %g#, %f#;
        %w# = fmul contract float %q#, %f#; %y# = fadd contract float %w#, %g#; store float %y#, ptr addrspace(1) %p#;
        %v@ = add i32 %v#, %x#; br label %b@; b@:",
    ),
    (
        "divergent branches",
        "%c# = icmp ult i32 %v#, %x#; br i1 %c#, label %t#, label %b@; t#:; %m# = mul i32 %v#, %x#;
        store i32 %m#, ptr addrspace(1) %p#; br label %b@; b@:; %v@ = phi i32 [%m#, %t#], [%v#, %b#]",
    ),
    (
        "uniform branches",
        "%u# = and i32 %n, @7; %c# = icmp eq i32 %u#, 1; br i1 %c#, label %t#, label %b@; t#:; %m# = mul i32 %v#, %x#;
        store i32 %m#, ptr addrspace(1) %p#; br label %b@; b@:; %v@ = phi i32 [%m#, %t#], [%v#, %b#]",
    ),
    (
        "early exits",
        "%c# = icmp ult i32 %v#, %x#; br i1 %c#, label %b@, label %out; b@:; %v@ = mul i32 %v#, %x#;
        store i32 %v@, ptr addrspace(1) %p#",
    ),
    (
        "divergent loops",
        "br label %l#; l#:; %k# = phi i32 [0, %b#], [%n#, %l#]; %a# = phi i32 [%v#, %b#], [%v@, %l#];
        %m# = mul i32 %a#, %x#; %v@ = xor i32 %m#, %k#; %n# = add i32 %k#, 1; %c# = icmp ult i32 %n#, %x#;
        br i1 %c#, label %l#, label %b@; b@:",
    ),
];

fn kernel(piece: &str, count: usize) -> String {
    let mut text = "define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {; b0:;
        %v0 = call i32 @llvm.amdgcn.workitem.id.x(); %row = getelementptr inbounds i32, ptr addrspace(1) %data, i32 %v0;"
        .to_owned();
    for index in 0..count {
        let load = "%p# = getelementptr inbounds [256 x i32], ptr addrspace(1) %row, i64 #; %x# = load i32, ptr addrspace(1) %p#";
        text += &format!("{load}; {piece};").replace('#', &index.to_string()).replace('@', &(index + 1).to_string());
    }
    _ = write!(text, "store i32 %v{count}, ptr addrspace(1) %row; br label %out; out:; ret void; }}");
    text.replace(';', "\n")
}

pub fn measure(processor: &str) {
    let folder = tempfile::tempdir().expect("a folder can be made");
    let (source, assembly) = (folder.path().join("k.ll"), folder.path().join("k.s"));
    for (name, piece) in PIECES {
        let times = COUNTS.map(|count| {
            std::fs::write(&source, kernel(piece, count)).expect("the kernel can be written");
            std::fs::write(&assembly, command::compile(&source, processor)).expect("its code can be written");
            let result = &command::verify(&source, &["--asm", &assembly.to_string_lossy(), "--timeout", "60"])[0];
            format!("{} instructions {} in {} s", result["instructions"], result["status"], result["seconds"])
        });
        println!("growth {processor}, {name}: {}", times.join(", "));
    }
}
