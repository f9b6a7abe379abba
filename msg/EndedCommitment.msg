# A commitment that no longer stands, and why.

string CONFIRMED=confirmed          # the robot reported that it was right
string WRONG=wrong                  # the robot reported that it was not
string RETRACTED=retracted          # the evidence turned against it
string EPISODE_ENDED=episode_ended  # the person left, or their episode was ended
string INTERRUPTED=interrupted      # a node stopped, died or changed its model

std_msgs/Header header              # when it ended
Commitment commitment
string how                          # one of the constants above
