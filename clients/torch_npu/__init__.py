"""The torch-npu wheel, run on Foothill with no patch."""
