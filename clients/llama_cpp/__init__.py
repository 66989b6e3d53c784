"""llama.cpp's CANN back end, built against Foothill with no patch."""
