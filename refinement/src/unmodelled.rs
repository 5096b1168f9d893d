//! Exports, image and matrix operations, which are the same opaque operation on both sides. Each side gives one name
//! only for one operation with one set of modifiers.

use crate::assembly::register;
use itertools::Itertools;
use lanesmith_isa::{Element as MatrixElement, Features, Matrix, MatrixClass, Register, Target};

/// The dimensions in an intrinsic's name and after `SQ_RSRC_IMG_`, and whether gfx8 and gfx9 need `da`.
const DIMENSIONS: [(&str, &str, bool); 8] = [
    ("1d", "1D", false),
    ("2d", "2D", false),
    ("3d", "3D", false),
    ("cube", "CUBE", true),
    ("1darray", "1D_ARRAY", true),
    ("2darray", "2D_ARRAY", true),
    ("2dmsaa", "2D_MSAA", false),
    ("2darraymsaa", "2D_MSAA_ARRAY", true),
];

/// An instruction as its text gives it.
pub(crate) struct Written {
    pub name: String,
    /// `None` for `off`.
    pub operands: Vec<Option<Register>>,
    pub result: Option<Register>,
}

fn named(what: &str, mnemonic: &str, modifiers: impl IntoIterator<Item = String>) -> String {
    format!("the {what}\n{mnemonic} {}", modifiers.into_iter().sorted().join(" "))
}

/// `enabled` has a bit for each of the four words.
pub(crate) fn export(destination: u32, enabled: u32, [done, valid_mask]: [bool; 2], target: &Target) -> Option<String> {
    let destination = match destination {
        0..8 => format!("mrt{destination}"),
        8 => "mrtz".into(),
        9 => "null".into(),
        12..17 => format!("pos{}", destination - 12),
        20 => "prim".into(),
        32..64 => format!("param{}", destination - 32),
        _ => return None,
    };
    let flags = [(done, "done"), (valid_mask && !target.has(Features::GFX11_UP), "vm")]
        .into_iter()
        .filter(|(is_set, _)| *is_set);
    Some(named("export", &destination, flags.map(|(_, flag)| flag.into()).chain([(enabled & 15).to_string()])))
}

/// `parts` are those of the intrinsic's name after `image`. `unnormalised` is given for one with a sampler.
pub(crate) fn image(parts: &[&str], mask: u32, unnormalised: Option<bool>, target: &Target) -> Option<String> {
    let (at, &(_, dimension, is_array)) = parts
        .iter()
        .enumerate()
        .find_map(|(at, part)| Some((at, DIMENSIONS.iter().find(|(name, ..)| name == part)?)))?;
    let shape = if target.has(Features::GFX8_9) {
        is_array.then(|| "da".into())
    } else {
        Some(format!("dim:SQ_RSRC_IMG_{dimension}"))
    };
    let modifiers = [Some(format!("dmask:{mask:#x}")), shape, (unnormalised == Some(true)).then(|| "unorm".into())];
    // Without a level or derivatives, a sample reads the coordinates of inactive lanes.
    let is_by_itself = unnormalised.is_none() || parts[..at].iter().any(|part| ["l", "lz", "d", "cd"].contains(part));
    let mnemonic = format!("image_{}", parts[..at].join("_").replace("getresinfo", "get_resinfo"));
    is_by_itself.then(|| named("image operation", &mnemonic, modifiers.into_iter().flatten()))
}

/// The operands of an image operation are its descriptor, any sampler, any data and its address.
pub(crate) fn written(code: &str) -> Option<Written> {
    let words = code.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let mut words = words
        .map(|word| word.strip_prefix('[').unwrap_or(word))
        .map(|word| if word.matches(']').count() > word.matches('[').count() { &word[..word.len() - 1] } else { word });
    let mnemonic = words.next()?;
    let destination = matches!(mnemonic, "exp" | "export").then(|| words.next()).flatten();
    let (operands, modifiers): (Vec<_>, Vec<_>) = words.partition(|word| *word == "off" || register(word).is_some());
    let operands = operands.into_iter().map(register).collect_vec();
    if let Some(destination) = destination.filter(|_| operands.len() == 4) {
        let enabled: u32 = (0..).zip(&operands).map(|(bit, operand)| u32::from(operand.is_some()) << bit).sum();
        let name = named("export", destination, modifiers.into_iter().map(str::to_owned).chain([enabled.to_string()]));
        return Some(Written { name, operands, result: None });
    }
    let (mut vectors, scalars): (Vec<_>, Vec<_>) =
        operands.into_iter().flatten().partition(|register| register.is_vector());
    (mnemonic.starts_with("image_") && !vectors.is_empty()).then_some(())?;
    let result = (!mnemonic.starts_with("image_store")).then(|| vectors.remove(0));
    // Only a sampler reads `unorm`.
    let modifiers =
        modifiers.into_iter().filter(|&modifier| modifier != "unorm" || scalars.len() > 1).map(str::to_owned);
    Some(Written {
        name: named("image operation", mnemonic, modifiers),
        operands: scalars.into_iter().chain(vectors).map(Some).collect(),
        result,
    })
}

/// What tells one dense matrix operation from all others.
#[derive(Debug)]
#[expect(dead_code, reason = "the fields are read as the operation's name")]
pub(crate) struct Product {
    is_wmma: bool,
    rows: u32,
    depth: u32,
    inputs: [MatrixElement; 2],
    output: MatrixElement,
    /// Those of A, B and C.
    words: [usize; 3],
    /// `cbsz`, `abid` and `blgp`.
    lanes: [u32; 3],
    clamps: bool,
}

fn element(name: &str, signed: bool) -> Option<MatrixElement> {
    Some(match name {
        "f64" => MatrixElement::F64,
        "f32" => MatrixElement::F32,
        "xf32" => MatrixElement::Xf32,
        "f16" => MatrixElement::F16,
        "bf16" => MatrixElement::Bf16,
        "fp8" => MatrixElement::Fp8,
        "bf8" => MatrixElement::Bf8,
        _ => MatrixElement::Integer { bits: name.trim_start_matches(['i', 'u']).parse().ok()?, signed },
    })
}

impl Product {
    /// `None` if it has modifiers that no intrinsic here asks for.
    pub fn of_instruction(matrix: &Matrix) -> Option<Self> {
        let &Matrix { rows, depth, inputs, output, broadcast: (size, block), lane_pattern, clamp: clamps, .. } = matrix;
        let is_plain = matrix.indices.is_none()
            && matrix.scales.is_none()
            && matrix.half.is_none()
            && matrix.negated == [[false; 2]; 2]
            && !matrix.negates_addend
            && !matrix.takes_magnitude;
        let words = [matrix.factors[0], matrix.factors[1], matrix.destination].map(|register| register.count.into());
        is_plain.then_some(Self {
            is_wmma: matrix.class == MatrixClass::Wmma,
            rows,
            depth,
            inputs,
            output,
            words,
            lanes: [size, block, lane_pattern],
            clamps,
        })
    }

    /// From a name such as `mfma.f32.32x32x8f16`, the words of A, B and C, and the other operands.
    pub fn of_intrinsic(name: &str, words: [usize; 3], immediates: &[u32]) -> Option<Self> {
        let [kind, output, shape, rest @ ..] = &name.split('.').collect_vec()[..] else { return None };
        let (rows, _, depth) = shape.splitn(3, 'x').collect_tuple()?;
        let (depth, attached) = depth.split_at(depth.find(|c: char| !c.is_ascii_digit()).unwrap_or(depth.len()));
        let first = if attached.is_empty() { *rest.first()? } else { attached };
        let second = if matches!(first, "fp8" | "bf8") { *rest.get(1)? } else { first };
        let (signs, lanes, clamps) = match (*kind, immediates) {
            ("mfma", &[size, block, pattern]) if *output != "f64" || pattern == 0 => {
                ([true; 2], [size, block, pattern], false)
            }
            ("wmma", []) => ([true; 2], [0; 3], false),
            ("wmma", &[a, b, clamps]) => ([a != 0, b != 0], [0; 3], clamps != 0),
            _ => return None,
        };
        let (inputs, output) = ([element(first, signs[0])?, element(second, signs[1])?], element(output, true)?);
        Some(Self {
            is_wmma: *kind == "wmma",
            rows: rows.parse().ok()?,
            depth: depth.parse().ok()?,
            inputs,
            output,
            words,
            lanes,
            clamps,
        })
    }
}
