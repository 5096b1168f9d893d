//! Runs many items on all cores, with a progress bar, and hands over the results in order.

use indicatif::{ProgressBar, ProgressStyle};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// A bar that shows only on a terminal, until it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(verb: &'static str, items: usize) -> Self {
        let style = ProgressStyle::with_template("{spinner} {msg} [{bar:30}] {pos}/{len}, {elapsed}")
            .expect("the template is valid");
        let bar = ProgressBar::new(items as u64).with_style(style.progress_chars("=> ")).with_message(verb);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self(bar)
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Calls `finish` on each result as soon as all earlier items are done.
pub fn for_each_in_order<I: Sync, R: Send>(
    verb: &'static str,
    items: &[I],
    work: impl Fn(&I) -> R + Sync,
    finish: impl FnMut(R) + Send,
) {
    let progress = Progress::new(verb, items.len());
    let (started, queue) = (AtomicUsize::new(0), Mutex::new((BTreeMap::new(), 0, finish)));
    // One long job a thread: an item that waits for its own parallel work must not be handed
    // another item meanwhile, whose time would count against its limit.
    rayon::broadcast(|_| {
        loop {
            let index = started.fetch_add(1, Ordering::Relaxed);
            let Some(result) = items.get(index).map(&work) else { break };
            let (waiting, next, finish) = &mut *queue.lock().expect("a panic has already ended the run");
            waiting.insert(index, result);
            while let Some(result) = waiting.remove(next) {
                progress.0.suspend(|| finish(result));
                *next += 1;
            }
            progress.advance();
        }
    });
}
