//! Runs the cases that `benches/tools/piglit-cases` builds, and compares their buffers with piglit's.

use lanesmith_asm::{AssemblyFile, Image, ImageKernel, Key, Value, ValueKind};
use lanesmith_bits::{Bv, Format, Word};
use lanesmith_emulator::{Argument, Dispatch, FindingKind, HiddenLayout, Kernel, Outcome};
use lanesmith_isa::Target;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Ends the failure of a test that overruns its own buffers, which a GPU does not notice.
pub const OVERRUN: &str = "(passes with longer buffers)";

/// One file of piglit's, built in one way.
#[derive(Deserialize)]
pub struct Test {
    pub name: String,
    pub mcpu: String,
    pub build: String,
    pub asm: Option<PathBuf>,
    pub error: Option<String>,
    #[serde(default)]
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub kernel: String,
    global_size: Option<Vec<u32>>,
    local_size: Option<Vec<u32>>,
    global_offset: Option<Vec<u64>>,
    arg_in: Vec<Data>,
    arg_out: Vec<Data>,
}

#[derive(Deserialize)]
struct Data {
    index: usize,
    is_buffer: bool,
    is_null: bool,
    bytes: Vec<u8>,
    lanes: usize,
    element_size: usize,
    is_float: bool,
    tolerance: f64,
    in_ulp: bool,
}

pub struct Verdict {
    pub case: String,
    pub failure: Option<String>,
    pub warnings: Vec<String>,
}

/// Builds the tests that these options of the tool choose.
pub fn build(options: &[String]) -> Vec<Test> {
    let tool = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/tools/piglit-cases");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("piglit");
    let output = Command::new("python3").arg(tool).arg(folder).args(options).output().expect("python3 runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .map(|test| test.expect("the tool prints tests"))
        .collect()
}

impl Test {
    pub fn target(&self) -> Target {
        Target::new(&self.mcpu, "").expect("the processor is modelled").on_system("amdgcn-amd-amdhsa")
    }

    /// With `checks_fast_paths`, each case also runs without them, and must give the same bytes.
    pub fn run(&self, checks_fast_paths: bool) -> Vec<Verdict> {
        let Some(path) = &self.asm else { return Vec::new() };
        let text = std::fs::read_to_string(path).expect("the tool wrote it");
        let image = Image::load(&AssemblyFile::read(&text, &self.target()))
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut kernels = BTreeMap::new();
        let verdict = |case: &Case| {
            let mut warnings = Vec::new();
            let mut check = || {
                let described =
                    image.kernels.iter().find(|kernel| kernel.name == case.kernel).ok_or("no such kernel")?;
                let kernel = kernels.entry(&described.name).or_insert_with(|| Kernel::new(&image, described));
                let dispatch = case.dispatch(described);
                let outcome = kernel.run(&dispatch).map_err(|error| error.to_string())?;
                if checks_fast_paths
                    && kernel
                        .run(&Dispatch { simd: None, ..dispatch.clone() })
                        .is_ok_and(|slow| slow.buffers != outcome.buffers)
                {
                    return Err("the fast paths give other bytes than the model".into());
                }
                warnings
                    .extend(outcome.warnings.iter().map(|warning| format!("{} at {:?}", warning.reason, warning.at)));
                let passes_when_padded =
                    || kernel.run(&padded(&dispatch)).is_ok_and(|again| case.compare(&again).is_ok());
                case.compare(&outcome).map_err(|failure| match outcome.faults.first() {
                    Some(fault) if fault.kind == FindingKind::BadAccess && passes_when_padded() => {
                        format!("{failure} {OVERRUN}")
                    }
                    _ => failure,
                })
            };
            Verdict { case: case.name.clone(), failure: check().err(), warnings }
        };
        self.cases.iter().map(verdict).collect()
    }
}

fn padded(dispatch: &Dispatch) -> Dispatch {
    let mut longer = dispatch.clone();
    for argument in &mut longer.arguments {
        if let Argument::Buffer(bytes) = argument {
            bytes.resize(bytes.len() + 4096, 0);
        }
    }
    longer
}

impl Case {
    pub fn dispatch(&self, kernel: &ImageKernel) -> Dispatch {
        let metadata = kernel.metadata.as_ref().expect("llc writes metadata");
        let grid = self.global_size.clone().unwrap_or(vec![1]);
        // Where the test leaves the group to the driver, it is as large as it can be. Those with LDS then use one variable
        // for all work-items, and so are right only in groups of one.
        let has_lds = metadata.entries.number(Key::GroupSegmentFixedSize) != Some(0);
        let mut room =
            if has_lds { 1 } else { metadata.entries.number(Key::MaxFlatWorkgroupSize).unwrap_or(256) as u32 };
        let largest_divisor = |&size: &u32| {
            (1..=room).rfind(|divisor| size % divisor == 0).inspect(|divisor| room /= divisor).unwrap_or(1)
        };
        let group = self.local_size.clone().unwrap_or_else(|| grid.iter().map(largest_divisor).collect());
        let mut arguments = BTreeMap::new();
        // An output that no input sets starts with bytes that no test expects.
        arguments.extend(self.arg_out.iter().map(|data| (data.index, Argument::Buffer(vec![0xcd; data.bytes.len()]))));
        for data in &self.arg_in {
            let kind = metadata.arguments.get(data.index).and_then(|entries| entries.get(Key::ValueKind));
            let argument = match (data.is_buffer, data.is_null) {
                (_, true) if kind == Some(&Value::Kind(ValueKind::DynamicSharedPointer)) => {
                    Argument::Local(data.bytes.len() as u32)
                }
                (_, true) => Argument::Value(vec![0; 8]),
                (true, _) => Argument::Buffer(data.bytes.clone()),
                (false, _) => Argument::Value(data.bytes.clone()),
            };
            arguments.insert(data.index, argument);
        }
        let (offset, hidden_layout) = (self.global_offset.clone().unwrap_or_default(), Some(HiddenLayout::Libclc));
        Dispatch { offset, hidden_layout, ..Dispatch::new(&grid, &group, arguments.into_values().collect()) }
    }

    fn compare(&self, outcome: &Outcome) -> Result<(), String> {
        if let Some(fault) = outcome.faults.first() {
            return Err(format!("{} at {:?} {:?}", fault.reason, fault.at, fault.related));
        }
        for expected in self.arg_out.iter().filter(|data| !data.is_null) {
            let found = outcome.buffers.iter().flatten().find(|(index, _)| *index == expected.index);
            let (_, actual) = found.ok_or_else(|| format!("argument {} is not a buffer", expected.index))?;
            let elements = |bytes: &[u8]| -> Vec<u128> {
                let bits = |element: &[u8]| element.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
                bytes.chunks(expected.element_size).map(bits).collect()
            };
            for (at, (wanted, got)) in elements(&expected.bytes).into_iter().zip(elements(actual)).enumerate() {
                if !(expected.lanes == 3 && at % 4 == 3 || expected.accepts(wanted, got)) {
                    return Err(format!("arg{}[{at}] is {got:#x}, not {wanted:#x}", expected.index));
                }
            }
        }
        Ok(())
    }
}

impl Data {
    /// As in piglit, any NaN stands for any other, and the two zeros are equal.
    fn accepts(&self, wanted: u128, got: u128) -> bool {
        let width = 8 * self.element_size as u32;
        let Some(format) = Format::ALL.into_iter().find(|format| self.is_float && format.width() == width) else {
            return wanted.abs_diff(got) <= self.tolerance as u128;
        };
        let floats = [wanted, got].map(|bits| format.of(Bv::new(width, bits)));
        let [a, b] = floats.map(|float| f64::from_bits(float.convert(Format::F64).bits.bits() as u64));
        let [rank_a, rank_b] =
            floats.map(|float| float.magnitude().bits() as i128 * if float.bits.sign().is_set() { -1 } else { 1 });
        match () {
            _ if !a.is_finite() || !b.is_finite() => a == b || a.is_nan() && b.is_nan(),
            _ if self.in_ulp => rank_a.abs_diff(rank_b) <= self.tolerance as u128,
            _ => (a - b).abs() <= self.tolerance,
        }
    }
}
