//! Keeps recursion over long functions from overflowing the stack.

pub(crate) fn with_enough_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}
