//! A request to run a kernel, and the reasons to refuse one.

use lanesmith_bits::Simd;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    /// Dynamic LDS, in bytes.
    Local(u32),
}

/// What lies in the first hidden arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HiddenLayout {
    /// That which the metadata lists, as ROCm sets it.
    Metadata,
    /// The number of dimensions and the global offset, as four words, which libclc reads whatever the metadata lists.
    Libclc,
}

#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Work-items, along one to three axes.
    pub grid: Vec<u32>,
    pub group: Vec<u32>,
    /// OpenCL's global offset.
    pub offset: Vec<u64>,
    pub arguments: Vec<Argument>,
    /// `None` chooses the layout that the code reads.
    pub hidden_layout: Option<HiddenLayout>,
    pub timeout: Duration,
    /// `None` runs each lane through the model, without the fast paths.
    pub simd: Option<Simd>,
}

impl Dispatch {
    pub fn new(grid: &[u32], group: &[u32], arguments: Vec<Argument>) -> Self {
        let (grid, group, timeout) = (grid.to_vec(), group.to_vec(), Duration::from_secs(60));
        Self { grid, group, offset: Vec::new(), arguments, hidden_layout: None, timeout, simd: Some(Simd::detect()) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("a grid, a group and an offset have one to three numbers, and no size is 0")]
    Shape,
    #[error("a group of {items} work-items is too large: {limit} allows {most}")]
    GroupTooLarge { items: u64, most: u64, limit: &'static str },
    #[error("the kernel requires a group of {}", .0.iter().map(u64::to_string).collect::<Vec<_>>().join(","))]
    RequiredGroup(Vec<u64>),
    #[error("the number of arguments must be {}, not {given}: {}", wanted.len(), wanted.join(", "))]
    ArgumentCount { wanted: Vec<String>, given: usize },
    #[error("argument {index} is {wanted}, not {given}")]
    ArgumentKind { index: usize, wanted: String, given: String },
    #[error("{what} needs {bytes} bytes, and the limit is {most}")]
    TooLarge { what: &'static str, bytes: u64, most: u64 },
    /// The kernel may be right, but cannot be run.
    #[error("{0}")]
    Unsupported(String),
    #[error(transparent)]
    Descriptor(#[from] lanesmith_isa::SyntaxError),
}
