//! A range coder whose reader knows exactly which symbols a cut stream still determines.

const TOP: u32 = 1 << 24;

/// Writes a value and returns it, or ignores it and returns the one read. The syntax of a window
/// is written once against this.
pub(crate) trait Coder {
    /// One of a table's classes; `above[c]` is the odds, out of 65536, of a class above `c`.
    fn class(&mut self, above: &[u16], class: usize) -> usize;

    /// The low `count` bits of `value`, at most 16 of them.
    fn few_bits(&mut self, value: u32, count: u32) -> u32;

    /// The low `count` bits of `value`.
    fn bits(&mut self, value: u32, count: u32) -> u32 {
        match count {
            ..=16 => self.few_bits(value, count),
            _ => self.few_bits(value >> 16, count - 16) << 16 | self.few_bits(value, 16),
        }
    }
}

/// The start and width of a class. Class 0 lies on top and gets what rounding leaves over.
fn interval(range: u32, above: &[u16], class: usize) -> (u32, u32) {
    let edge = |class: usize| {
        above
            .get(class)
            .map(|&odds| (range >> 16) * u32::from(odds))
    };
    let start = edge(class).unwrap_or(0);
    let end = edge(class.wrapping_sub(1)).unwrap_or(range);
    (start, end.wrapping_sub(start))
}

/// The writer's state, which can be copied to go back to.
#[derive(Clone, Copy)]
pub(crate) struct RangeWriter {
    low: u32,
    carry: bool,
    range: u32,
    /// The first of the bytes that a carry could still change. The others are 0xff.
    held: u8,
    held_count: u32,
    /// Bytes so far, the held ones included.
    pub length: u32,
}

impl RangeWriter {
    pub const NEW: Self = Self {
        low: 0,
        carry: false,
        range: u32::MAX,
        held: 0,
        held_count: 0,
        length: 0,
    };

    /// The most bytes that one more class and [`Self::finish`] add.
    pub const CLOSING_BYTES: u32 = 4;

    #[inline(always)]
    pub fn class(&mut self, above: &[u16], class: usize, emit: &mut dyn FnMut(u8)) {
        let (start, width) = interval(self.range, above, class);
        self.narrow(start, width, emit);
    }

    pub fn bits(&mut self, value: u32, count: u32, emit: &mut dyn FnMut(u8)) {
        let width = self.range >> count;
        self.narrow(width * (value & ((1 << count) - 1)), width, emit);
    }

    /// Ends with the fewest bytes that fix every symbol whatever follows them.
    pub fn finish(&mut self, emit: &mut dyn FnMut(u8)) {
        let to_edge = |block: u32| self.low.wrapping_neg() & (block - 1);
        let (bytes, block) = match to_edge(TOP) + TOP <= self.range {
            true => (1, TOP),
            false => (2, TOP >> 8),
        };
        self.raise(to_edge(block));
        for _ in 0..bytes {
            self.shift(emit);
        }
        self.release(emit);
    }

    fn raise(&mut self, amount: u32) {
        let (low, carry) = self.low.overflowing_add(amount);
        (self.low, self.carry) = (low, self.carry | carry);
    }

    #[inline(always)]
    fn narrow(&mut self, start: u32, width: u32, emit: &mut dyn FnMut(u8)) {
        self.raise(start);
        self.range = width;
        while (1..TOP).contains(&self.range) {
            self.range <<= 8;
            self.shift(emit);
        }
    }

    #[inline(never)]
    fn shift(&mut self, emit: &mut dyn FnMut(u8)) {
        let byte = (self.low >> 24) as u8;
        if byte != 0xff || self.carry || self.held_count == 0 {
            self.release(emit);
            self.held = byte;
        }
        self.held_count += 1;
        self.length += 1;
        self.low <<= 8;
    }

    fn release(&mut self, emit: &mut dyn FnMut(u8)) {
        let carry = u8::from(core::mem::take(&mut self.carry));
        let mut byte = self.held;
        for _ in 0..core::mem::take(&mut self.held_count) {
            emit(byte.wrapping_add(carry));
            byte = 0xff;
        }
    }
}

/// The reader's state between windows.
#[derive(Clone, Copy)]
pub(crate) struct RangeState {
    /// The stream's value less the interval's start, with zeros for bytes that have not come.
    code: u32,
    range: u32,
    /// How many of the code's low bytes have not come.
    missing: u32,
}

impl RangeState {
    pub const NEW: Self = Self {
        code: 0,
        range: u32::MAX,
        missing: 4,
    };
}

pub(crate) struct RangeReader<'a> {
    pub state: RangeState,
    /// The bytes not yet taken in.
    pub rest: &'a [u8],
    /// Whether a symbol has depended on bytes that have not come. It and all after it are guesses.
    pub starved: bool,
}

impl<'a> RangeReader<'a> {
    pub fn resume(state: RangeState, rest: &'a [u8]) -> Self {
        let mut reader = Self {
            state,
            rest,
            starved: false,
        };
        reader.take_in();
        reader
    }

    fn take_in(&mut self) {
        while self.state.missing > 0
            && let Some(&byte) = self.rest.split_off_first()
        {
            self.state.missing -= 1;
            let byte = u32::from(byte) << (8 * self.state.missing);
            self.state.code = self.state.code.wrapping_add(byte);
        }
    }

    #[inline(always)]
    fn narrow(&mut self, start: u32, width: u32) {
        let state = &mut self.state;
        (state.code, state.range) = (state.code.wrapping_sub(start), width);
        let unknown = (1u64 << (8 * state.missing)) - 1;
        self.starved |= u64::from(state.code) + unknown >= width.into();
        while (1..TOP).contains(&self.state.range) {
            self.state.range <<= 8;
            self.state.code <<= 8;
            self.state.missing = (self.state.missing + 1).min(4);
            self.take_in();
        }
    }
}

impl Coder for RangeReader<'_> {
    #[inline(always)]
    fn class(&mut self, above: &[u16], _: usize) -> usize {
        let RangeState { code, range, .. } = self.state;
        let below = |&odds: &u16| (range >> 16) * u32::from(odds) <= code;
        let class = above.iter().position(below).unwrap_or(0);
        let (start, width) = interval(range, above, class);
        self.narrow(start, width);
        class
    }

    fn few_bits(&mut self, _: u32, count: u32) -> u32 {
        let width = self.state.range >> count;
        let value = (self.state.code / width.max(1)).min((1 << count) - 1);
        self.narrow(width * value, width);
        value
    }
}
