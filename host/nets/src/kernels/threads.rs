//! Sharing a kernel's tasks between the caller and rayon's threads.
//!
//! A parallel iterator would put the caller to sleep and wake it again, which takes as long as a
//! whole layer. Here the caller works too, and waits only for tasks that a helper has begun: on
//! busy cores, where the helpers come late, it simply does everything itself.

use std::{
    mem::{MaybeUninit, transmute},
    sync::{Arc, Mutex, RwLock},
    time::{Duration, Instant},
};

/// The size of one task of an element-wise pass.
pub const ELEMENTS_PER_TASK: usize = 8192;
/// The cost of moving one element through memory, in multiply-adds.
pub const ELEMENT_COST: usize = 16;
/// This many multiply-adds take about as long as waking a thread.
const SMALLEST_SHARE: usize = 1 << 19;
/// How long the caller polls for a helper's last task before it sleeps. It does not yield meanwhile:
/// on a busy core that would hand a whole time slice to another program.
const POLLING: Duration = Duration::from_micros(100);

/// Runs every task, on several threads if their total `cost` in multiply-adds pays for it.
pub fn for_each<T: Send>(
    tasks: impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Send,
    cost: usize,
    run: impl Fn(T) + Sync,
) {
    let useful = tasks.len().min(cost / SMALLEST_SHARE);
    if useful < 2 || rayon::current_thread_index().is_some() {
        return tasks.for_each(run);
    }
    let threads = rayon::current_num_threads().min(useful);
    let tasks = Mutex::new(tasks);
    // Working from opposite ends keeps the same rows in the same core's cache from layer to layer.
    let take = |from_back: bool| {
        let mut tasks = tasks.lock().expect("taking a task does not panic");
        if from_back {
            tasks.next_back()
        } else {
            tasks.next()
        }
    };
    let work = |from_back| std::iter::from_fn(|| take(from_back)).for_each(&run);
    let help = || work(true);
    // SAFETY: helpers reach `help` only under the offer's read lock, and dropping the offer, also
    // by a panic, takes it away under the write lock before anything that it borrows ends.
    let help = unsafe { transmute::<&(dyn Fn() + Sync), Help>(&help) };
    let offer = Offer(Arc::new(RwLock::new(Some(help))));
    for _ in 1..threads {
        let shared = offer.0.clone();
        // A panic in here aborts the process, so no caller sees a half-done result.
        rayon::spawn(move || {
            if let Ok(Some(help)) = shared.try_read().as_deref() {
                help();
            }
        });
    }
    work(false);
}

type Help = &'static (dyn Fn() + Sync);

/// Work that helpers may join until this is dropped.
struct Offer(Arc<RwLock<Option<Help>>>);

impl Drop for Offer {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.try_write().is_err() && start.elapsed() < POLLING {
            std::hint::spin_loop();
        }
        *self.0.write().expect("no writer panics") = None;
    }
}

/// Builds `N` vectors of the given lengths, each cut into one part for each task. `run`
/// gets a task's number and its parts, zeroed by the thread that is about to use them.
pub fn build<const N: usize>(
    lengths: [usize; N],
    part_lengths: [usize; N],
    cost: usize,
    run: impl Fn(usize, [&mut [f32]; N]) + Sync,
) -> [Vec<f32>; N] {
    let mut vectors = lengths.map(Vec::<f32>::with_capacity);
    let mut sizes = lengths.into_iter().zip(part_lengths);
    let mut parts = vectors.each_mut().map(|vector| {
        let (length, part_length) = sizes.next().expect("one size for each vector");
        vector.spare_capacity_mut()[..length].chunks_mut(part_length.max(1))
    });
    let count = parts.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
    let next_parts = |_| parts.each_mut().map(|part| part.next().unwrap_or_default());
    let tasks: Vec<_> = (0..count).map(next_parts).collect();
    for_each(tasks.into_iter().enumerate(), cost, |(task, parts)| {
        run(task, parts.map(zeroed));
    });
    for (vector, length) in vectors.iter_mut().zip(lengths) {
        // SAFETY: the parts cover the first `length` elements, and each was zeroed.
        unsafe { vector.set_len(length) };
    }
    vectors
}

fn zeroed(part: &mut [MaybeUninit<f32>]) -> &mut [f32] {
    part.fill(MaybeUninit::new(0.0));
    // SAFETY: every element was just written.
    unsafe { part.assume_init_mut() }
}
