# A person's answer to the open Question. Late, repeated and misaddressed ones are ignored.

std_msgs/Header header
uint64 id                     # the question's
string person                 # the question's, or empty for whoever was asked
string option                 # one of the question's options, its number, or a synonym from the task
