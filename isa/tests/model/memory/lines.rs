//! One line for each memory and matrix instruction that LLVM's disassembler knows, found by trying every opcode number.

use crate::tools::run_for;
use lanesmith_isa::{Features, Target};
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const PROCESSORS: [(&str, &str); 11] = [
    ("gfx803", ""),
    ("gfx900", ""),
    ("gfx908", ""),
    ("gfx90a", ""),
    ("gfx942", ""),
    ("gfx950", ""),
    ("gfx1010", ""),
    ("gfx1030", ""),
    ("gfx1100", ""),
    ("gfx1200", ""),
    ("gfx1200", "+wavefrontsize64"),
];

const PREFIXES: &str = "ds_ lds_ flat_ global_ scratch_ buffer_ tbuffer_ image_ v_mfma_f v_mfma_i v_smfmac v_wmma v_swmmac \
                        v_interp s_load s_store s_buffer s_scratch s_atomic s_atc s_dcache s_gl1 s_prefetch";

/// An encoding whose operands are all registers: its words, and the lowest bit and the width of its opcode.
type Template = (&'static [u32], u32, u32);

const GFX9: [Template; 15] = [
    (&[0xc002_0100, 0], 18, 8),
    (&[0xc000_0000, 0], 18, 8),
    (&[0xd800_0000, 0], 17, 8),
    (&[0xd801_0000, 0], 17, 8),
    (&[0xdc00_0000, 0], 18, 7),
    (&[0xdc00_4000, 0], 18, 7),
    (&[0xdc00_8000, 0x7f_0000], 18, 7),
    (&[0xe000_0000, 0], 18, 7),
    (&[0xe001_0000, 0], 18, 7),
    (&[0xe800_0000, 0], 15, 4),
    (&[0xf000_0100, 0], 18, 7),
    (&[0xf000_0300, 0], 18, 7),
    (&[0xd380_0000, 0x0402_0100], 16, 7),
    (&[0xd400_0000], 16, 2),
    (&[0xd270_0000, 0x0402_0000], 16, 3),
];
const GFX10: [Template; 15] = [
    (&[0xf400_0100, 0xfa00_0000], 18, 8),
    (&[0xf400_0000, 0], 18, 8),
    (&[0xd800_0000, 0], 18, 8),
    (&[0xd802_0000, 0], 18, 8),
    (&[0xdc00_0000, 0x7d_0000], 18, 7),
    (&[0xdc00_4000, 0], 18, 7),
    (&[0xdc00_8000, 0x7d_0000], 18, 7),
    (&[0xe000_0000, 0], 18, 8),
    (&[0xe800_0000, 0], 16, 3),
    (&[0xe800_0000, 0x20_0000], 16, 3),
    (&[0xf000_0100, 0], 18, 7),
    (&[0xf000_0300, 0], 18, 7),
    (&[0xf000_0101, 0], 18, 7),
    (&[0xf000_9f01, 0], 18, 7),
    (&[0xc800_0000], 16, 2),
];
const GFX11: [Template; 15] = [
    (&[0xf400_0100, 0xf800_0000], 18, 8),
    (&[0xf400_0000, 0], 18, 8),
    (&[0xd800_0000, 0], 18, 8),
    (&[0xd802_0000, 0], 18, 8),
    (&[0xdc00_0000, 0x7c_0000], 18, 7),
    (&[0xdc01_0000, 0x7c_0000], 18, 7),
    (&[0xdc02_0000, 0x7c_0000], 18, 7),
    (&[0xe000_0000, 0], 18, 8),
    (&[0xe800_0000, 0], 15, 4),
    (&[0xf000_0100, 0], 18, 8),
    (&[0xf000_0300, 0], 18, 8),
    (&[0xf000_8f80, 0], 18, 8),
    (&[0xcc00_4000, 0x1c02_0100], 16, 7),
    (&[0xcd00_0000, 0x0402_0100], 16, 3),
    (&[0xce00_0000], 20, 1),
];
const GFX12: [Template; 12] = [
    (&[0xf400_0100, 0xf800_0000], 13, 6),
    (&[0xd800_0000, 0], 18, 8),
    (&[0xec00_007c, 0, 0], 14, 8),
    (&[0xed00_007c, 0, 0], 14, 8),
    (&[0xee00_007c, 0, 0], 14, 8),
    (&[0xc400_007c, 0x80_0000, 0], 14, 8),
    (&[0xd0c0_0000, 0, 0], 14, 8),
    (&[0xd3c0_0010, 0, 0], 14, 8),
    (&[0xe440_0000, 0, 0], 14, 8),
    (&[0xcc00_4000, 0x1c02_0100], 16, 7),
    (&[0xcd00_0000, 0x0402_0100], 16, 3),
    (&[0xce00_0000], 20, 1),
];

/// The instructions whose first word is another's, or whose operands the templates miss.
const EXTRA: [(&str, &str); 5] = [
    ("gfx1030", "image_msaa_load v0, v[4:6], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D_MSAA"),
    ("gfx1100", "image_msaa_load v[0:3], v[4:6], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D_MSAA"),
    ("gfx1200", "image_msaa_load v[0:3], [v4, v5, v6], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D_MSAA"),
    ("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[8:15], v[16:23], v[0:3], v4, v5 op_sel_hi:[0,0,0]"),
    ("gfx950", "v_mfma_scale_f32_32x32x64_f8f6f4 v[0:15], v[16:23], v[24:31], v[0:15], v32, v33 op_sel_hi:[0,0,0]"),
];

/// The size of each line that the assembler takes. For another line, whether it knows the mnemonic.
pub fn sizes(target: &Target, lines: &[String]) -> Vec<Result<u32, bool>> {
    let output = run_for(target, "llvm-mc-22", &["-show-encoding"], &(lines.join("\n") + "\n"));
    let refusal = |line: &str| {
        let (place, message) = line.split_once(": error: ")?;
        let is_unknown = message.starts_with("instruction not supported") || message.starts_with("invalid instruction");
        Some((place.split(':').nth(1)?.parse().ok()?, !is_unknown))
    };
    let refused: BTreeMap<usize, bool> = output.errors.lines().filter_map(refusal).collect();
    let mut encodings = output.text.lines().filter_map(|line| line.split_once("encoding:"));
    let size = |number| match refused.get(&number) {
        Some(&is_known) => Err(is_known),
        None => Ok(encodings.next().unwrap().1.split(',').count() as u32),
    };
    (1..=lines.len()).map(size).collect()
}

fn lines(target: &Target) -> BTreeMap<String, String> {
    let templates: &[Template] = match () {
        _ if target.has(Features::GFX8_9) => &GFX9,
        _ if target.has(Features::GFX10) => &GFX10,
        _ if target.has(Features::GFX11) => &GFX11,
        _ => &GFX12,
    };
    let mut input = String::new();
    for &(words, low, width) in templates {
        for opcode in 0..1 << width {
            let words =
                words.iter().enumerate().map(|(index, word)| if index == 0 { word | opcode << low } else { *word });
            let bytes: Vec<_> = words.flat_map(u32::to_le_bytes).map(|byte| format!("{byte:#x}")).collect();
            input += &format!("[{}]\n", bytes.join(" "));
        }
    }
    let output = run_for(target, "llvm-mc-22", &["-disassemble"], &input).text;
    let extra = EXTRA.iter().filter(|(processor, _)| *processor == target.name()).map(|(_, line)| *line);
    let name = |line: &str| line.split(' ').next().unwrap_or_default().to_owned();
    // The permutes move no memory.
    let is_wanted = |line: &&str| {
        PREFIXES.split_whitespace().any(|prefix| line.starts_with(prefix))
            && !line.contains("permute")
            && !line.contains("swizzle")
    };
    let lines = Vec::from_iter(output.lines().map(str::trim).filter(is_wanted).chain(extra).map(String::from));
    // The disassembler also prints lines that do not assemble. Of the others, the first of each name stays.
    let valid = lines.iter().zip(sizes(target, &lines)).filter(|(_, size)| size.is_ok());
    valid.rev().map(|(line, _)| (name(line), line.clone())).collect()
}

/// For each processor, a line for each mnemonic.
pub static LINES: LazyLock<Vec<(Target, BTreeMap<String, String>)>> = LazyLock::new(|| {
    let targets = PROCESSORS.iter().map(|(name, attributes)| Target::new(name, attributes).unwrap());
    targets.map(|target| (target, lines(&target))).collect()
});
