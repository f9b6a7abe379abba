"""The COBRA filter, its kernels and its encoder."""
