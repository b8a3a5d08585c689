//! A factor of the matrix product, as lines of words that run along the product's depth.

use std::ops::Range;

/// The lines in a panel, whose words at one depth fill a cache line.
pub const PANEL: usize = 16;

/// The left factor's lines are its rows, and the right factor's its columns. Every
/// [word](super::words) of every line can be read, and in panels also those of the
/// lines that fill the last one.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    words: &'a [f32],
    lines: usize,
    depth: usize,
    layout: Layout<'a>,
    /// Each line's step. Empty if the words are floats.
    steps: &'a [f32],
}

#[derive(Clone, Copy, Debug)]
pub enum Layout<'a> {
    /// Lines end to end, so far apart. Pairs come with their [excess](super::excess).
    Rows { stride: usize, excess: &'a [f32] },
    /// [`PANEL`] lines side by side, with these strides from panel to panel and along the depth.
    Panels { stride: usize, depth_stride: usize },
}

impl<'a> Factor<'a> {
    pub fn new(words: &'a [f32], shape: [usize; 2], layout: Layout<'a>, steps: &'a [f32]) -> Self {
        let [lines, depth] = shape;
        let factor = Self {
            words,
            lines,
            depth,
            layout,
            steps,
        };
        let readable = match layout {
            Layout::Rows { excess, .. } => {
                assert_eq!(excess.len(), steps.len());
                lines
            }
            Layout::Panels { .. } => lines.next_multiple_of(PANEL),
        };
        if let (Some(line), Some(k)) = (readable.checked_sub(1), depth.checked_sub(1)) {
            assert!(factor.offset(line) + k * factor.strides()[1] < words.len());
        }
        assert!(steps.is_empty() || steps.len() == readable);
        factor
    }

    pub fn lines(&self) -> usize {
        self.lines
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn layout(&self) -> Layout<'a> {
        self.layout
    }

    pub fn steps(&self) -> &'a [f32] {
        self.steps
    }

    /// From line to line within a panel, and along the depth.
    #[inline(always)]
    pub fn strides(&self) -> [usize; 2] {
        match self.layout {
            Layout::Rows { stride, .. } => [stride, 1],
            Layout::Panels { depth_stride, .. } => [1, depth_stride],
        }
    }

    /// From one panel's worth of lines to the next.
    #[inline(always)]
    pub fn panel_stride(&self) -> usize {
        self.offset(PANEL)
    }

    /// This stretch of each line.
    pub fn at_depth(self, depth: Range<usize>) -> Self {
        assert!(depth.start <= depth.end && depth.end <= self.depth);
        Self {
            words: (self.words.get(depth.start * self.strides()[1]..)).unwrap_or_default(),
            depth: depth.len(),
            ..self
        }
    }

    /// Where a line starts.
    #[inline(always)]
    pub fn line(&self, line: usize) -> *const f32 {
        self.words.as_ptr().wrapping_add(self.offset(line))
    }

    /// How many lines from this one on lie evenly apart.
    #[inline(always)]
    pub fn run(&self, line: usize) -> usize {
        match self.layout {
            Layout::Rows { .. } => usize::MAX,
            Layout::Panels { .. } => PANEL - line % PANEL,
        }
    }

    #[inline(always)]
    fn offset(&self, line: usize) -> usize {
        match self.layout {
            Layout::Rows { stride, .. } => line * stride,
            Layout::Panels { stride, .. } => line / PANEL * stride + line % PANEL,
        }
    }
}
