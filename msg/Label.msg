# What a person truly intends, from the stamp until their next label.

std_msgs/Header header
string person                 # empty for everyone
string intent                 # empty for unlabelled
