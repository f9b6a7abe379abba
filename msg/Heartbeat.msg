# A belief node's sign of life, five times a second while it is active.

uint64 run_id                 # when its process started, in ns
string model_id               # a digest of the model file
