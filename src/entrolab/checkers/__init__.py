"""One module per command, each with ``check(folder, claims)``.

The mathematics here is written a second time on purpose: no checker imports ``information``, and
none imports torch.
"""
