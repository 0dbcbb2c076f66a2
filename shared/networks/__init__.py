"""The neural networks. They depend only on torch, so they can be tested on any GPU host."""
