//! The queue between the encoder and the link.

use core::fmt;

use heapless::deque::DequeView;

use crate::Link;

/// Bytes that wait for the link.
pub(crate) struct Transmit<'a>(pub &'a mut DequeView<u8>);

impl Transmit<'_> {
    pub fn room(&self) -> usize {
        self.0.storage_capacity() - self.0.storage_len()
    }

    /// Takes all of `bytes`, or none.
    pub fn offer(&mut self, bytes: &[u8]) -> bool {
        bytes.len() <= self.room() && bytes.iter().all(|&byte| self.0.push_back(byte).is_ok())
    }

    /// Gives the link what it can take now.
    pub fn drain(&mut self, link: &mut impl Link) {
        let (waiting, _) = self.0.as_slices();
        if !waiting.is_empty() {
            for _ in 0..link.send(waiting) {
                self.0.pop_front();
            }
        }
    }
}

impl fmt::Write for Transmit<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.offer(text.as_bytes()).then_some(()).ok_or(fmt::Error)
    }
}
