# The robot says how a commitment went, which closes it with no retraction.
# With no intent and not `wrong`, it confirms the commitment.

std_msgs/Header header
string person
uint32 episode                # 0 for that person's latest, even if it has ended
string intent                 # what they meant; empty if unknown
bool wrong
