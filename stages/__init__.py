import gc
import sys

from alsonet.common.threads import share_the_cores

share_the_cores()  # here, because it must come before any stage's import of torch
if sys.argv[0] == "-m":  # a stage is starting, and `run` will turn it on again
    gc.disable()  # what is imported lasts, so collecting it only costs time
