"""One way to launch, for every frontend: libcoopclient's launcher, behind a small extension in C.

kernel       what `coop.jit`, `coopclient.torch` and `coopclient.cupy` share, and the extension's loading
hooks        what the extension asks once for each type of argument
code         an artifact's code and kernels, as libcoopclient holds them
driver       the few calls of the CUDA driver that are no part of a launch
tracing      whether torch.compile is tracing
torch_graph  a launch as an op of torch.compile's
"""
