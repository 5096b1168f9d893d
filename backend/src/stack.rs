//! Keeps recursion over long functions from overflowing the stack.

/// Runs one level of a recursion whose depth grows with the length of the function, on a new stack segment if needed.
pub(crate) fn with_enough_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}
