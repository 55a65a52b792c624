//! A multilayer perceptron with Adam, on candle and on SIMD.
