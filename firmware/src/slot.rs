//! Hands a value from the main program to an interrupt handler.

use core::cell::Cell;

use critical_section::Mutex;

/// A static home for the [`Sampler`](crate::Sampler).
pub struct Slot<T>(Mutex<Cell<Option<T>>>);

impl<T> Slot<T> {
    /// A slot with nothing in it.
    pub const fn empty() -> Self {
        Self(Mutex::new(Cell::new(None)))
    }

    /// Fills the slot.
    pub fn put(&self, value: T) {
        critical_section::with(|section| self.0.borrow(section).set(Some(value)));
    }

    /// Lends the value, if there is one. Other interrupts stay enabled meanwhile.
    pub fn with(&self, borrow: impl FnOnce(&mut T)) {
        if let Some(mut value) = critical_section::with(|section| self.0.borrow(section).take()) {
            borrow(&mut value);
            self.put(value);
        }
    }
}
