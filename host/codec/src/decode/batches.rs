//! Runs the networks on other cores, while the caller reads the next packets and writes rows.
//!
//! The caller takes a batch itself rather than wait. There is then one thread for each core, and
//! few sleep: the system would often wake a thread on a core that is in use.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use lenc_nets::{available_threads, on_one_thread};

/// With more threads than this, helpers would only wait for the caller, and take memory.
const MOST_THREADS: usize = 8;
/// The batches that may be in line, for each thread.
const LINE_PER_THREAD: usize = 3;

/// The threads that batches run on, the caller's included.
pub(super) fn threads() -> usize {
    available_threads().min(MOST_THREADS)
}

type Work = Box<dyn FnOnce() + Send>;

/// Results that come back in the order in which their work was given.
pub(super) struct Batches<T> {
    line: VecDeque<Receiver<T>>,
    /// The work that nobody has begun. The helpers end when its sender is dropped.
    sender: Sender<Work>,
    unbegun: Arc<Mutex<Receiver<Work>>>,
    helpers: usize,
}

impl<T: Send + 'static> Batches<T> {
    pub fn new() -> Self {
        let (sender, unbegun) = channel();
        Self {
            line: VecDeque::new(),
            sender,
            unbegun: Arc::new(Mutex::new(unbegun)),
            helpers: 0,
        }
    }

    /// Starts a batch. If none is in line and none will follow, it runs at once, on all cores.
    pub fn start(&mut self, more_follow: bool, work: impl FnOnce() -> T + Send + 'static) {
        if !more_follow && self.line.is_empty() {
            return self.add(work());
        }
        let (sender, result) = channel();
        self.line.push_back(result);
        // Sending fails only when the decoder was dropped, and nobody wants the result.
        let work = Box::new(move || drop(sender.send(on_one_thread(work))));
        self.sender.send(work).expect("we hold the receiver");
        if self.helpers + 1 < threads() {
            self.hire();
        }
    }

    /// Puts a result in line.
    pub fn add(&mut self, result: T) {
        let (sender, receiver) = channel();
        sender.send(result).expect("we hold the receiver");
        self.line.push_back(receiver);
    }

    /// The oldest result, if it is there. It is waited for if `all` are wanted, or the line is full.
    pub fn next(&mut self, all: bool) -> Option<T> {
        let may_leave =
            !all && self.line.len() <= LINE_PER_THREAD * (self.helpers + 1) && self.helpers > 0;
        let oldest = self.line.front()?;
        let result = loop {
            match oldest.try_recv() {
                Ok(result) => break result,
                Err(_) if may_leave => return None,
                Err(_) => match self.take_work() {
                    Some(work) => work(),
                    None => break oldest.recv().expect("a batch sends its result"),
                },
            }
        };
        self.line.pop_front();
        Some(result)
    }

    /// A helper that holds the lock is about to take whatever there is.
    fn take_work(&self) -> Option<Work> {
        self.unbegun.try_lock().ok()?.try_recv().ok()
    }

    /// Where no thread can be had, the caller does the work.
    fn hire(&mut self) {
        let unbegun = self.unbegun.clone();
        let take = move || unbegun.lock().ok()?.recv().ok();
        let helper =
            std::thread::Builder::new().spawn(|| std::iter::from_fn(take).for_each(|work| work()));
        self.helpers += usize::from(helper.is_ok());
    }
}
