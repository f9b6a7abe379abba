# Ends an episode: the next frame starts from the prior.

std_msgs/Header header
string person                 # empty for everyone
