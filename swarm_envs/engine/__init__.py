"""The compiler plumbing: SIMD values, memory layouts, and cached kernels. It knows no robots."""
