//! Moving values into and out of tensors.

use burn::tensor::{Device, Tensor, TensorData};

/// A `[rows, columns]` tensor that takes over row-major `values`.
///
/// # Panics
/// If the number of values does not fit the shape.
pub fn tensor(values: Vec<f32>, shape: [usize; 2], device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A tensor's values, row by row. On flex they are copied only if another tensor shares them.
pub fn values(tensor: Tensor<2>) -> Vec<f32> {
    let data = tensor.without_autodiff().into_data();
    data.try_into_vec_as()
        .expect("a float tensor converts to f32")
}
