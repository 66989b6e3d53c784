"""Times our operators beside PyTorch's. docs/performance.md gives the method."""
