//! Runs a loop over lanes with the best vector instructions that the host has.

use pulp::{Arch, WithSimd};

/// A loop to compile once for each instruction set. `run` must be `#[inline(always)]`.
pub trait Kernel {
    type Output;
    fn run(self) -> Self::Output;
}

/// An instruction set that this host is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Arch);

impl Simd {
    pub fn detect() -> Self {
        Self(Arch::new())
    }

    /// Every instruction set of this host, the portable one first.
    pub fn available() -> Vec<Self> {
        let mut found = vec![Arch::Scalar];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        found.extend(pulp::x86::V3::try_new().map(Arch::V3).into_iter().chain(pulp::x86::V4::try_new().map(Arch::V4)));
        #[cfg(target_arch = "aarch64")]
        found.extend(pulp::aarch64::Neon::try_new().map(Arch::Neon));
        found.into_iter().map(Self).collect()
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V4(_) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V3(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => "neon",
            _ => "portable",
        }
    }

    #[inline(always)]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        self.0.dispatch(Dispatched(kernel))
    }
}

struct Dispatched<K>(K);

impl<K: Kernel> WithSimd for Dispatched<K> {
    type Output = K::Output;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> K::Output {
        self.0.run()
    }
}
