"""From a folder to a model. `alsonet.train` takes every step, and each DVC stage takes one."""
