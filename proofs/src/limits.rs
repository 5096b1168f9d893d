//! How much memory this process may take, so that work stops with a reason before an allocation fails.

use std::sync::LazyLock;

/// The bytes of address space that `ulimit -v` or `ulimit -d` leaves, if either is set.
pub fn memory_limit() -> Option<usize> {
    static LIMIT: LazyLock<Option<usize>> = LazyLock::new(|| {
        let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
        let soft_limit = |line: &str| {
            let values = line.strip_prefix("Max address space").or(line.strip_prefix("Max data size"))?;
            values.split_whitespace().next()?.parse().ok()
        };
        limits.lines().filter_map(soft_limit).min()
    });
    *LIMIT
}

/// Z3's memory limit, for all threads together.
pub(crate) fn solver_megabytes() -> u32 {
    const FOR_EACH_CORE: usize = 1 << 30;
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    // Z3 looks at its total only now and then, and its tables double.
    (memory_limit().map_or(usize::MAX, |limit| limit / 5).min(CORES.max(4) * FOR_EACH_CORE) >> 20) as u32
}

/// The most terms of a query that is sampled or given to Z3. Each takes 2 KiB of samples.
pub(crate) fn max_terms() -> usize {
    const MAX: usize = 100_000;
    memory_limit().map_or(MAX, |limit| (limit / (32 << 10)).min(MAX))
}
