"""What `bench/run kernels` needs: the compilers of GPUs that are not there, and readers of their output."""
