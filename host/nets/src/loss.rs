//! The reconstruction loss.

use burn::{backend::Dispatch, tensor::Tensor};

use crate::{
    fused::{FusedOps, is_fused},
    stock,
};

/// The sum of `(prediction - target)²`, each row times its entry in `row_weights` (`[rows, 1]`).
///
/// # Panics
/// If the shapes do not agree.
pub fn squared_error(
    prediction: Tensor<2>,
    target: Tensor<2>,
    row_weights: Option<Tensor<2>>,
) -> Tensor<1> {
    let [rows, columns] = prediction.dims();
    assert_eq!(target.dims(), [rows, columns], "the target's shape");
    if let Some(weights) = &row_weights {
        assert_eq!(weights.dims(), [rows, 1], "the row weights' shape");
    }
    if !is_fused(&prediction) || row_weights.as_ref().is_some_and(Tensor::is_tracked) {
        return stock::squared_error(prediction, target, row_weights);
    }
    Tensor::from_dispatch(Dispatch::squared_error(
        prediction.into_dispatch(),
        target.into_dispatch(),
        row_weights.map(crate::values),
    ))
}
