# All commitments that stand now. It is latched, and is published at each change and every second.
# If it stays away for longer, the decision node has died, and none of them stands.

std_msgs/Header header
Commitment[] commitments      # at most one for each person
EndedCommitment[] ended       # the latest 32 that ended, oldest first
uint64 run_id                 # when this decision node became active, in ns; 0 once it has stopped
