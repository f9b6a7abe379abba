# A question for a person. It is published when it opens, and again, with the same id, when it closes.
# At most one is open at a time.

string OPEN=open
string NOT_UNDERSTOOD=not_understood   # `answer` named no option, and the question stays open
string ANSWERED=answered
string TIMED_OUT=timed_out
string CANCELLED=cancelled

std_msgs/Header header        # when it opened or closed
uint64 id
string person
uint32 episode

string name                   # its key in the task file; `ask` for "Which of these do you mean?"
string text
string[] options
float64 timeout               # seconds from opening until answers are ignored

string state                  # one of the constants above; put it to the person only when `open`
string answer                 # the option that was accepted, or the words that were not understood
geometry_msgs/Pose[] option_poses   # with targets: of each option but the last, `none`, in the header's frame
