"""PyTorch's OpInfo database, on "npu" against "cpu"."""
