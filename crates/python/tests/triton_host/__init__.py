"""The Triton plug-in, under a real Triton. No kernel is launched, so no GPU is needed."""
