//! Between channels-last images and their patches, at stride 2 and padding 1.

use super::{
    Matrix,
    activation::{self, Output},
    threads::{self, ELEMENT_COST},
    vector::vectorised,
};
use crate::{Activation, ConvolutionSpec};

/// The patches of large images, one row for each small pixel.
pub fn gather(spec: ConvolutionSpec, images: Matrix) -> Vec<f32> {
    let layout = Layout::new(spec, images.columns);
    let length = images.values.len() / layout.image * layout.patches;
    let [all] = threads::build(
        [length],
        [layout.patches],
        length * ELEMENT_COST,
        |index, [patches]| {
            let (image, patches) = (
                &images.values[index * layout.image..],
                threads::zeroed(patches),
            );
            layout.for_each_run(
                #[inline(always)]
                |in_image, in_patches, length| {
                    patches[in_patches..][..length].copy_from_slice(&image[in_image..][..length]);
                },
            );
            [patches]
        },
    );
    all
}

/// The adjoint of [`gather`], followed by a bias and an activation.
pub fn scatter(
    spec: ConvolutionSpec,
    patches: Matrix,
    bias: &[f32],
    activation: Activation,
    training: bool,
) -> Output {
    let layout = Layout::new(spec, bias.len());
    let lengths = [
        patches.values.len() / layout.patches * layout.image,
        layout.image,
    ];
    let cost = patches.values.len() * ELEMENT_COST;
    Output::build(
        lengths,
        activation,
        training,
        cost,
        |index, [image, slopes]| {
            let patches = &patches.values[index * layout.patches..];
            let image = threads::zeroed(image);
            for pixel in image.chunks_exact_mut(bias.len()) {
                pixel
                    .iter_mut()
                    .zip(bias)
                    .for_each(|(value, bias)| *value += bias);
            }
            layout.for_each_run(
                #[inline(always)]
                |in_image, in_patches, length| {
                    let run = image[in_image..][..length].iter_mut();
                    run.zip(&patches[in_patches..])
                        .for_each(|(sum, value)| *sum += value);
                },
            );
            activation::apply(activation, image, slopes, None)
        },
    )
}

struct Layout {
    spec: ConvolutionSpec,
    channels: usize,
    /// The values in one large image.
    image: usize,
    /// The values in all its patches.
    patches: usize,
}

impl Layout {
    fn new(spec: ConvolutionSpec, channels: usize) -> Self {
        let pixels = |sides: [usize; 2]| sides[0] * sides[1];
        Self {
            spec,
            channels,
            image: pixels(spec.large) * channels,
            patches: pixels(spec.small()) * spec.kernel.pow(2) * channels,
        }
    }

    /// Visits the part of each patch's each row that lies within the image: where it starts in the
    /// image, where in the patches, and its length.
    #[inline(always)]
    fn for_each_run(&self, mut visit: impl FnMut(usize, usize, usize)) {
        let ConvolutionSpec {
            kernel,
            large: [height, width],
            ..
        } = self.spec;
        let ([small_height, small_width], channels) = (self.spec.small(), self.channels);
        // The kernel positions `k` for which `2·place + k - 1` is within `0..side`.
        let inside =
            |place: usize, side: usize| usize::from(place == 0)..kernel.min(side + 1 - 2 * place);
        vectorised(
            #[inline(always)]
            || {
                for y in 0..small_height {
                    for x in 0..small_width {
                        let across = inside(x, width);
                        for down in inside(y, height) {
                            let pixel = (2 * y + down - 1) * width + 2 * x + across.start - 1;
                            let place =
                                ((y * small_width + x) * kernel + down) * kernel + across.start;
                            visit(pixel * channels, place * channels, across.len() * channels);
                        }
                    }
                }
            },
        );
    }
}
