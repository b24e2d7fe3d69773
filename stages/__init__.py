from alsonet.common.threads import share_the_cores

share_the_cores()  # here, because it must come before any stage's import of torch
