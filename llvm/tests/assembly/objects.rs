//! A code object must give the image that its assembly gives.

use super::open;
use lanesmith_asm::{Field, Image, Key};
use lanesmith_isa::{Operand, Statement};
use lanesmith_llvm::Assembly;
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

fn run(folder: &Path, command: &str) {
    let mut words = command.split(' ');
    assert!(
        Command::new(words.next().unwrap()).args(words).current_dir(folder).status().unwrap().success(),
        "{command}"
    );
}

/// Makes `k.o` and `k.co` of `k.s`.
fn assemble(folder: &Path, flags: &str) {
    run(folder, &format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa {flags} -filetype=obj k.s -o k.o"));
    run(folder, "ld.lld-22 -shared k.o -o k.co");
}

fn literal(statement: &Statement) -> u64 {
    let Operand::Constant(bits) = statement.instructions()[0].sources[1] else { panic!("{statement:?}") };
    bits
}

/// Walks two images side by side, and follows each address that the code computes.
struct Comparison<'a> {
    text: &'a Assembly,
    images: [&'a Image; 2],
    pending: Vec<[usize; 2]>,
    seen: HashMap<usize, usize>,
    pointers: usize,
}

impl Comparison<'_> {
    fn follow(&mut self, addresses: [u64; 2]) {
        self.pointers += 1;
        let sides = [0, 1].map(|side| (self.images[side], addresses[side]));
        if let [Ok(first), Ok(second)] =
            sides.map(|(image, address)| image.code.binary_search_by_key(&address, |placed| placed.address))
        {
            return self.pending.push([first, second]);
        }
        let bytes = sides.map(|(image, address)| {
            let section = image.data.iter().rfind(|section| section.address <= address).unwrap();
            &section.bytes[(address - section.address) as usize..]
        });
        match bytes.map(|bytes| bytes.first_chunk().map_or(0, |word| u64::from_le_bytes(*word))) {
            words if words[0] >> 32 == Image::BASE >> 32 => self.follow(words),
            _ => assert_eq!(bytes[0][..bytes[0].len().min(16)], bytes[1][..bytes[0].len().min(16)]),
        }
    }

    fn walk(&mut self) {
        while let Some(indices) = self.pending.pop() {
            if let Some(earlier) = self.seen.insert(indices[0], indices[1]) {
                assert_eq!(earlier, indices[1]);
                continue;
            }
            let code = [0, 1].map(|side| &self.images[side].code[indices[side]..]);
            let line = &self.text.file.listing.lines[code[0][0].line as usize - 1];
            if !line.is_instruction() {
                // Padding is one entry for assembly, and one for each no-op of an object.
                let end = code[1][0].address + code[0][1].address - code[0][0].address;
                self.pending
                    .push([indices[0] + 1, indices[1] + code[1].partition_point(|placed| placed.address < end)]);
                continue;
            }
            let [first, second] = code.map(|code| code[0].statement.as_ref().unwrap());
            assert_eq!(code[0][1].address - code[0][0].address, code[1][1].address - code[1][0].address, "{line}");
            // The disassembler names `null` where a scalar load has no offset.
            let named = |statement: &Statement| statement.registers().filter(|one| !one.is_null()).collect::<Vec<_>>();
            assert_eq!(named(first), named(second), "{line}");
            if let Some((_, addend)) = line.code().split_once("32@lo+") {
                // The literal counts from the address that `s_getpc_b64` gave.
                let addend: u64 = addend.parse().unwrap();
                self.follow(code.map(|code| {
                    let offset = literal(code[0].statement.as_ref().unwrap()) as i32;
                    (code[0].address + 4 - addend).wrapping_add_signed(offset.into())
                }));
            } else if !line.code().contains('@') {
                assert_eq!(first.instructions(), second.instructions(), "{line}");
            }
            assert_eq!(code[0][0].destination.is_some(), code[1][0].destination.is_some(), "{line}");
            self.pending.extend(code[0][0].destination.zip(code[1][0].destination).map(<[_; 2]>::from));
            if !["s_endpgm", "s_branch", "s_setpc"].iter().any(|end| line.code().starts_with(end)) {
                self.pending.push(indices.map(|index| index + 1));
            }
        }
    }
}

/// Compares `k.s` with its objects, and gives the number of addresses that were followed.
fn compare(folder: &Path) -> usize {
    let text = open(&folder.join("k.s"), None, "").unwrap();
    let (expected, mut pointers) = (text.image().unwrap(), 0);
    for name in ["k.o", "k.co"] {
        let image = open(&folder.join(name), None, "").unwrap().image().unwrap();
        let mut comparison = Comparison {
            text: &text,
            images: [&expected, &image],
            pending: Vec::new(),
            seen: HashMap::new(),
            pointers: 0,
        };
        assert_eq!(expected.kernels.len(), image.kernels.len());
        for wanted in &expected.kernels {
            let kernel = image.kernels.iter().find(|kernel| kernel.name == wanted.name).unwrap();
            assert_eq!(
                (kernel.target.id(), kernel.target.wave_size()),
                (wanted.target.id(), wanted.target.wave_size())
            );
            let [first, second] = [wanted, kernel].map(|kernel| kernel.descriptor.as_ref().unwrap());
            for &field in Field::ALL {
                match field {
                    Field::NextFreeVgpr | Field::NextFreeSgpr | Field::ReserveVcc | Field::ReserveFlatScratch => {
                        assert!(first.get(field) <= second.get(field), "{field:?}");
                    }
                    _ => assert_eq!(first.get(field), second.get(field), "{field:?}"),
                }
            }
            let [first, second] = [wanted, kernel].map(|kernel| {
                let metadata = kernel.metadata.as_ref().unwrap();
                let maps = metadata.arguments.iter().chain([&metadata.entries]);
                maps.flat_map(|entries| Key::ALL.iter().map(|&key| entries.get(key))).collect::<Vec<_>>()
            });
            assert_eq!(first, second);
            comparison.pending.push([wanted.entry, kernel.entry]);
        }
        comparison.walk();
        pointers = comparison.pointers;
    }
    pointers
}

fn compiled(flags: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ll"), include_str!("calls.ll")).unwrap();
    run(folder.path(), &format!("llc-22 -mtriple=amdgcn-amd-amdhsa {flags} k.ll -o k.s"));
    assemble(folder.path(), flags);
    folder
}

#[test]
fn objects_agree_with_their_assembly() {
    for flags in
        ["-mcpu=gfx900 -mattr=+xnack", "-mcpu=gfx942", "-mcpu=gfx1030 -mattr=+wavefrontsize64", "-mcpu=gfx1201"]
    {
        assert_eq!(compare(compiled(flags).path()), 6, "{flags}");
    }
}

#[test]
fn a_line_of_an_object_is_shown_by_symbol_and_address() {
    let folder = tempfile::tempdir().unwrap();
    let text =
        ".type f,@function\nf: s_nop 0\nloop: s_mov_b32 s0, gone@abs32@lo\ns_cbranch_scc0 loop\ns_call_b64 s[0:1], f\n";
    std::fs::write(folder.path().join("k.s"), text).unwrap();
    run(folder.path(), "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj k.s -o k.o");
    let assembly = open(&folder.path().join("k.o"), None, "").unwrap();
    let code = assembly.image().unwrap().code;
    assert_eq!(code[1].statement.as_ref().unwrap_err().message, "the symbol `gone` is not defined");
    assert_eq!((code[2].destination, code[3].destination), (Some(1), Some(0)));
    assert!(assembly.place(code[2].line).to_string().ends_with("k.o:f+0xc (0xc)"));
}

#[test]
fn a_bundle_gives_the_object_that_is_asked_for() {
    let folders = ["-mcpu=gfx900", "-mcpu=gfx1100"].map(compiled);
    let (folder, other) = (folders[0].path(), folders[1].path().join("k.co"));
    let targets = "hipv4-amdgcn-amd-amdhsa--gfx900,hipv4-amdgcn-amd-amdhsa--gfx1100";
    run(
        folder,
        &format!(
            "clang-offload-bundler-22 --type=bc --targets={targets} --input=k.co --input={} --output=k.hipfb",
            other.display()
        ),
    );
    let refusal = open(&folder.join("k.hipfb"), None, "").err().unwrap().to_string();
    assert!(refusal.ends_with("holds code for gfx900, gfx1100; choose one with --mcpu"), "{refusal}");
    assert_eq!(
        open(&folder.join("k.hipfb"), Some("gfx1100"), "").unwrap().image().unwrap().kernels[0].target.name(),
        "gfx1100"
    );
    let whole = std::fs::read(other).unwrap();
    std::fs::write(folder.join("short.co"), &whole[..whole.len() / 2]).unwrap();
    assert!(
        open(&folder.join("short.co"), None, "").err().unwrap().to_string().starts_with("cannot read the code object")
    );
}
